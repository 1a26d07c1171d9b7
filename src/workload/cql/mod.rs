//! `cql`: the user's own statements, on the user's own tables.

mod compile;
mod rows;
mod steps;
mod tracking;

use std::sync::Arc;

pub use rows::{Address, ListedKeys, TableRows, Tables, open_tables};
pub use tracking::{PairColumns, Tracked};

use self::compile::Step;
use self::tracking::Tracking;
use super::Context;
use super::catalogue::StatementId;
use super::keys::Generations;
use super::register::Register;
use super::unknowns::Unknown;
use crate::profile::OnRejection;

pub struct Cql {
    steps: Vec<Step>,
    /// The table whose keys are the operation's.
    pub main: Arc<TableRows>,
    on_rejection: OnRejection,
    /// With `keys: fresh`.
    generations: Option<Arc<Generations>>,
    tracking: Tracking,
    /// For a dataset: each table, and the statement that fills a row of it.
    populate: Vec<(Arc<TableRows>, StatementId)>,
}

impl Cql {
    pub fn register(&self) -> Option<&Register> {
        if let Tracking::Pair(register) = &self.tracking { Some(register) } else { None }
    }

    pub async fn settle(&self, context: &Context<'_>, unknown: &Unknown) {
        if let Tracking::Request(by_request) = &self.tracking {
            by_request.settle(context, unknown).await;
        }
    }
}
