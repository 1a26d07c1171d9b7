//! What reports say, in no particular form.

mod capacity;
pub mod changes;
mod charts;
pub mod check;
pub mod doctor;
pub mod experiment;
pub mod grids;
pub mod run;
pub mod server;
mod sweep;
