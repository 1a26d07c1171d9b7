//! Connects, routes, reads node facts, and turns every reply of the driver into an outcome.

mod classify;
mod connection;
mod facts;
mod routing;
mod rows;
mod schema;
mod statement;

pub use classify::{Failure, Shape, classify, classify_warning};
pub use connection::{Connection, Contact};
pub use routing::take_coordinator;
pub use rows::Rows;
pub use schema::{Replicas, TableDefinition, identifier, keyspace_cql, qualified};
pub use statement::{Request, StatementSpec, Values, batch};
