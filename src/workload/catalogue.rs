//! What an entry needs from the cluster, declared without one, so that `validate` can print it.

use std::time::Duration;

use crate::check::RowRules;
use crate::cluster::{StatementSpec, TableDefinition, qualified};
use crate::model::Level;
use crate::profile::Entry;

/// A statement's place among those of its entry.
#[derive(Debug, Clone, Copy)]
pub struct StatementId(pub(super) usize);

pub struct Catalogue {
    keyspace: String,
    commit: Level,
    pub tables: Vec<TableDefinition>,
    pub statements: Vec<StatementSpec>,
    /// Set where the entry's rows hold a pair.
    pub rules: Option<RowRules>,
}

impl Catalogue {
    pub(super) fn new(keyspace: &str, entry: &Entry) -> Self {
        Self {
            keyspace: keyspace.to_owned(),
            commit: entry.commit,
            tables: Vec::new(),
            statements: Vec::new(),
            rules: None,
        }
    }

    /// Returns the table's name for use in statements.
    pub(super) fn table(&mut self, name: &str, columns: &'static str) -> String {
        self.tables.push(TableDefinition { name: name.to_owned(), columns });
        qualified(&self.keyspace, name)
    }

    pub(super) fn read(&mut self, label: &'static str, level: impl Into<Level>, cql: String) -> StatementId {
        self.statements.push(StatementSpec { label, cql, level: level.into() });
        StatementId(self.statements.len() - 1)
    }

    pub(super) fn write(&mut self, label: &'static str, cql: String) -> StatementId {
        self.read(label, self.commit, cql)
    }
}

pub(super) fn using_ttl(ttl: Option<Duration>) -> String {
    ttl.map_or_else(String::new, |ttl| format!(" USING TTL {}", ttl.as_secs()))
}
