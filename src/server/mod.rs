//! The nodes' own metrics and settings, over HTTP.

mod jolokia;

pub use jolokia::{Jolokia, Request};
