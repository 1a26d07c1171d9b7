//! The tabs and the keys.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use crate::view::tui::app::{App, Tab};

pub fn render(frame: &mut Frame, area: Rect, app: &App) {
    let tabs = (1..).zip(Tab::ALL).map(|(key, tab)| {
        let label = Span::from(format!(" {key} {tab} "));
        if *tab == app.tab { label.reversed() } else { label }
    });
    frame.render_widget(Line::from_iter(tabs), area);
    let freeze =
        if app.is_frozen() { Span::styled("f FROZEN", app.palette.notable().reversed()) } else { "f freeze".dim() };
    frame.render_widget(Line::from(vec![" ".into(), freeze, " ? help q quit".dim()]).right_aligned(), area);
}
