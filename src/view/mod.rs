//! Draws snapshots and summaries. Nothing here touches the engine.

pub mod document;
mod format;
pub mod html;
pub mod markdown;
pub mod plain;
pub mod prometheus;
pub mod report;
pub mod stress;
pub mod text;
pub mod tui;
