//! How to reach a cluster: flags, over a cluster file, over a cqlshrc.

mod cqlshrc;
mod file;
mod flags;
mod password;

pub use file::ClusterFile;
pub use flags::ClusterFlags;
pub use password::Password;
