//! The parts of the `lwt-stress` command. `docs/architecture.md` shows how they fit.

pub mod cli;
pub mod lab;
pub mod model;
pub mod server;
