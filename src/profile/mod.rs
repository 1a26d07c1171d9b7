//! YAML to a validated [`Plan`], with errors that point at the line.

mod accord;
mod batch;
mod budget;
mod built_in;
mod contention;
mod document;
mod entry;
mod error;
mod file;
mod groups;
mod locate;
mod numbers;
mod overrides;
mod plan;
mod resolve;
mod rows;
mod schedule;
mod script;
mod shorthand;
mod stages;
mod stress;
mod tables;

pub use batch::{Batch, BatchKind, Lookup, Reset, Size, SizeDistribution};
pub use built_in::{BUILT_IN, BuiltIn};
pub use contention::{Distribution, KEYS_OF_A_WRITER, Keys};
pub use document::Document;
pub use error::ProfileError;
pub use file::{Arrivals, Form, Guard, Jitter, LabNeeds, OnUnknown, Op, Profile, Replication, Routing};
pub use numbers::{Count, Number};
pub use overrides::Override;
pub use plan::{Check, Dataset, Entry, Group, Length, Operation, Plan, Retry};
pub use script::{Body, Fields, OnRejection, Script, Step};
pub use stress::{StressCommand, translate};
pub use tables::{Fill, KeySource, MOST_LISTED_KEYS, TablePlan};

pub fn json_schema() -> serde_json::Value {
    let mut schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Profile>();
    schema.insert("patternProperties".into(), serde_json::json!({"^x-": {"description": "Room for YAML anchors."}}));
    schema.to_value()
}
