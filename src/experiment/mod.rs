//! Many runs that answer one question.

mod ab;
mod bench;
mod capacity;
mod journal;
mod search;
mod server_settings;
mod sweep;
mod variation;

pub use ab::Ab;
pub use bench::{Bench, Braked, Progress};
pub use capacity::Capacity;
pub use journal::{left_changed, restore};
pub use server_settings::Switching;
pub use sweep::Sweep;
pub use variation::{BadDesign, Profiles, Variation};
