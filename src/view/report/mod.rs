//! What reports say, in no particular form.

pub mod check;
pub mod doctor;
pub mod grids;
pub mod run;
pub mod server;
