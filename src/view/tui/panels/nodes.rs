//! Each node, with its variant and the attempts that it coordinated.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::shapes::{framed, lines, tables};
use crate::view::report::grids;
use crate::view::tui::app::Scene;

pub fn render(frame: &mut Frame, area: Rect, scene: &Scene, scroll: u16) {
    let both =
        [grids::coordinators(&scene.snapshot.summary), grids::settings(scene.snapshot.record.cluster.nodes.iter())];
    lines(frame, area, framed("Nodes", scene.palette), tables(&both, area, scroll > 0), scroll);
}
