//! The keys and the words.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Clear;

use super::shapes::{framed, lines};
use crate::view::tui::Palette;

const HELP: &[(&str, &str)] = &[
    ("Tab, arrows, 1-9", "change the tab; up and down scroll"),
    ("f, Space", "freeze the screen; the run goes on"),
    ("q, Ctrl-C", "end the run and keep its results; twice to hurry"),
    ("?, Esc", "close this help"),
    ("", ""),
    ("CASWrite latency", "one conditional attempt, from send to reply"),
    ("response time", "one operation with its retries, from when it was due"),
    ("goodput", "operations a second that ended ok"),
    ("rejected", "the condition was false"),
    ("failed", "certainly no effect"),
    ("unknown", "an error that may hide a write; resolved later"),
    ("contention retry", "a new attempt after a rejection"),
    ("lag", "how late the loader itself began an operation"),
    ("now, run", "the last interval; all since the warm-up"),
];

pub fn render(frame: &mut Frame, area: Rect, palette: Palette) {
    let area = area.centered(Length(74), Length(HELP.len() as u16 + 2));
    let rows = HELP.iter().map(|(word, meaning)| Line::from(vec![format!(" {word:<18}").bold(), (*meaning).into()]));
    frame.render_widget(Clear, area);
    lines(frame, area, framed("Help", palette), rows.collect(), 0);
}
