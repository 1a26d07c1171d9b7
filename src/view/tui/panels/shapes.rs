//! Frames, tables, bars and charts.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Block, BorderType, Chart, Dataset, GraphType, Paragraph};

use crate::results::Point;
use crate::view::document::Grid;
use crate::view::format::{count, number, percent};
use crate::view::text::grid_lines_within;
use crate::view::tui::Palette;
use crate::view::tui::app::Scene;

pub fn framed(title: &str, palette: Palette) -> Block<'static> {
    let title = Span::styled(format!(" {title} "), palette.accent().bold().not_dim());
    Block::bordered().border_type(BorderType::Rounded).border_style(palette.quiet()).title(title)
}

pub fn lines(frame: &mut Frame, area: Rect, block: Block, lines: Vec<Line>, scroll: u16) {
    let hidden = (lines.len() as u16).saturating_sub(area.height.saturating_sub(2));
    frame.render_widget(Paragraph::new(lines).block(block).scroll((scroll.min(hidden), 0)), area);
}

pub fn table(grid: &Grid, area: Rect) -> Vec<Line<'static>> {
    let styled = |(row, text): (usize, String)| if row == 0 { Line::from(text).bold() } else { Line::from(text) };
    grid_lines_within(grid, area.width.saturating_sub(2).into()).into_iter().enumerate().map(styled).collect()
}

/// One under another. Unless the panel scrolls, a later one shows only if there is room for all of it.
pub fn tables(grids: &[Grid], area: Rect, scrolls: bool) -> Vec<Line<'static>> {
    let mut lines: Vec<Line> = Vec::new();
    for grid in grids.iter().filter(|grid| !grid.rows.is_empty()) {
        if !lines.is_empty() {
            if !scrolls && lines.len() + grid.rows.len() + 4 > area.height.into() {
                break;
            }
            lines.push(Line::default());
        }
        lines.extend(table(grid, area));
    }
    lines
}

/// A label, a count and its share, then a bar in the width that is left.
pub fn bars(rows: &[(&str, u64, Style)], whole: u64, area: Rect) -> Vec<Line<'static>> {
    let label_width = rows.iter().map(|(label, ..)| label.len()).max().unwrap_or(0);
    let count_width = rows.iter().map(|(_, part, _)| count(*part).len()).max().unwrap_or(0);
    let bar = |&(label, part, style): &(&str, u64, Style)| {
        let text = format!("{label:<label_width$} {:>count_width$} {:>6} ", count(part), percent(part, whole));
        let room = usize::from(area.width).saturating_sub(2 + text.len());
        let eighths = (8.0 * room as f64 * part as f64 / whole.max(1) as f64).ceil() as usize;
        let rest = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        Line::from(vec![text.into(), Span::styled("█".repeat(eighths / 8) + rest, style)])
    };
    rows.iter().map(bar).collect()
}

pub struct Series {
    pub name: &'static str,
    pub style: Style,
    pub value: fn(&Point) -> Option<f64>,
}

/// Over time, with a mark at each fault. The legend gives each line's latest value.
pub fn chart(frame: &mut Frame, area: Rect, scene: &Scene, title: &str, series: &[Series], target: Option<f64>) {
    let palette = scene.palette;
    let along =
        |series: &Series| scene.points.iter().filter_map(|point| Some((point.end_s, (series.value)(point)?))).collect();
    let points: Vec<Vec<(f64, f64)>> = series.iter().map(along).collect();
    let first = scene.points.front().map_or(0.0, |point| point.end_s);
    let last = scene.points.back().map_or(0.0, |point| point.end_s).max(first + 10.0);
    let top = round_up(points.iter().flatten().map(|(_, value)| *value).chain(target).fold(0.0, f64::max));

    let faults =
        scene.snapshot.summary.faults.iter().map(|timed| timed.at_ns as f64 / 1e9).map(|at| [(at, 0.0), (at, top)]);
    let marks: Vec<_> = faults.chain(target.map(|rate| [(first, rate), (last, rate)])).collect();
    let line = |points, style| {
        Dataset::default().data(points).style(style).graph_type(GraphType::Line).marker(Marker::Braille)
    };
    let mut datasets: Vec<_> = marks.iter().map(|mark| line(&mark[..], palette.quiet())).collect();
    datasets.extend(series.iter().zip(&points).map(|(series, points)| line(points, series.style)));

    let latest = |series: &Series| number(scene.points.back().and_then(series.value));
    let legend = series
        .iter()
        .rev()
        .map(|series| Span::styled(format!(" {} {} ", series.name, latest(series)), series.style.not_dim()));
    let chart = Chart::new(datasets)
        .block(framed(title, palette).title_bottom(Line::from_iter(legend).right_aligned()))
        .x_axis(
            Axis::default()
                .bounds([first, last])
                .labels([first, last].map(|at| format!("{at:.0}s")))
                .style(palette.quiet()),
        )
        .y_axis(Axis::default().bounds([0.0, top]).labels([0.0, top / 2.0, top].map(number)).style(palette.quiet()));
    frame.render_widget(chart, area);
}

/// To a round figure, so that the axis seldom moves.
fn round_up(value: f64) -> f64 {
    let power = 10_f64.powf(value.max(0.1).log10().floor());
    [1.0, 2.0, 3.0, 4.0, 6.0, 8.0]
        .map(|step| step * power)
        .into_iter()
        .find(|top| *top >= value)
        .unwrap_or(10.0 * power)
}
