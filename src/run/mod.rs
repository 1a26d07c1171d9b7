//! One whole run: prepare, warm up, measure, drain, settle, audit and write.

mod checking;
mod collector;
mod conduct;
mod cpu;
mod faults;
mod load_thread;
mod monitor;
mod prepare;
mod site;

pub use conduct::{Observer, Options, run};
pub use site::Site;

/// A runtime for the calling thread alone.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
