//! One whole run: prepare, warm up, measure, drain, settle, audit and write.

mod brake;
mod checking;
mod collector;
mod conduct;
mod courier;
mod cpu;
mod doctor;
mod faults;
mod key_file;
mod load_thread;
mod meeting;
mod monitor;
mod populate;
mod prepare;
mod site;

pub use conduct::{Observer, Options, run};
pub use courier::{download, upload};
pub use doctor::{examine, node_facts};
pub use meeting::Team;
pub use populate::populate;
pub use prepare::{create_schema, defined_tables, users_tables};
pub use site::Site;

/// A runtime for the calling thread alone.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
