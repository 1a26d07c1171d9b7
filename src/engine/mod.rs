//! When to send: the pacer, the loops and the drain. It knows nothing of CQL.

mod alarm;
mod closed_loop;
mod lane;
mod load;
mod open_loop;
mod pacer;

pub use lane::Quota;
pub use load::drive;
