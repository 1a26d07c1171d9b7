//! Throughput and goodput over time, under the target rate.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::shapes::{Series, chart};
use crate::view::tui::app::Scene;

pub fn render(frame: &mut Frame, area: Rect, scene: &Scene) {
    let series = [
        Series { name: "throughput", style: scene.palette.accent(), value: |point| Some(point.throughput) },
        Series { name: "goodput", style: scene.palette.good(), value: |point| Some(point.goodput) },
    ];
    chart(
        frame,
        area,
        scene,
        "Operations a second",
        &series,
        scene.snapshot.record.target_rate_at(scene.snapshot.latest.start_s),
    );
}
