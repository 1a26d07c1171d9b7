//! The nodes' own metrics and settings, over HTTP.

mod beans;
mod exporter;
mod http;
mod jolokia;
mod management;
mod reading;

pub use jolokia::{Jolokia, Request};
pub use management::{Access, Endpoint, Management, Pattern, Source};
pub use reading::Reading;
