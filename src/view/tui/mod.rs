//! The live screen. It draws snapshots on a thread of its own, and only when something has changed.

mod app;
mod palette;
mod panels;
mod screen;
mod terminal;

pub use app::{App, Tab};
pub use palette::Palette;
pub use screen::draw;
pub use terminal::Tui;
