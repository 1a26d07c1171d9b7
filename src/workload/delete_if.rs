//! `delete_if`: delete a row on a condition, and put it back when it is found missing.
//!
//! A delete would erase the pair with the row, so the pair lives in static columns and moves in the same batch.

use super::Context;
use super::attempt::{Attempt, pair_in};
use super::catalogue::{Catalogue, StatementId, using_ttl};
use super::register::{IF_PAIR, Register, SET_PAIR, Swap, Written};
use crate::cluster::Rows;
use crate::model::{Action, Figure, Key, OperationOutcome, Pair};
use crate::profile::Entry;

pub fn table(catalogue: &mut Catalogue) -> String {
    let columns = "key uuid, item int, version bigint static, request uuid static, state text, payload blob, \
                   PRIMARY KEY (key, item)";
    let table = catalogue.table("deletes", columns);
    catalogue.populate(&format!(
        "INSERT INTO {table} (key, item, version, request, state, payload) VALUES (?, 0, 1, ?, 'ready', ?)"
    ));
    table
}

/// Of the whole partition: with the clustering key named, a missing row would hide the static columns.
pub fn select(table: &str) -> String {
    format!("SELECT version, request, state FROM {table} WHERE key = ?")
}

pub fn insert(table: &str) -> String {
    format!("INSERT INTO {table} (key, item, state, payload) VALUES (?, 0, 'ready', ?)")
}

pub fn delete(table: &str) -> String {
    format!("DELETE FROM {table} WHERE key = ? AND item = 0")
}

pub fn has_row(rows: &Rows) -> bool {
    rows.get::<&str>("state").is_some()
}

pub struct DeleteIf {
    pub register: Register,
    read: StatementId,
    delete: StatementId,
    replenish: StatementId,
}

impl DeleteIf {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, on_column: bool) -> Self {
        let table = table(catalogue);
        let with_pair =
            |cql| format!("BEGIN BATCH UPDATE {table} {SET_PAIR} WHERE key = ? {IF_PAIR}; {cql}; APPLY BATCH");
        let condition = if on_column { "IF state = 'ready'" } else { "IF EXISTS" };
        let replenish = format!("{} IF NOT EXISTS{}", insert(&table), using_ttl(entry.ttl));
        Self {
            read: catalogue.read("read", entry.read, select(&table)),
            delete: catalogue.write("delete", with_pair(format!("{} {condition}", delete(&table)))),
            replenish: catalogue.write("replenish", with_pair(replenish)),
            register: Register::new(catalogue, entry, &table),
        }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        let key = context.choose_key();
        let partition = (context.partition(key),);
        let mut seen = None;
        loop {
            let expected = match seen {
                Some(pair) => pair,
                None => {
                    let row = context.read(key, context.request(self.read, &partition)).await;
                    let Some(row) = row else { return OperationOutcome::Failed };
                    context.think().await;
                    pair_in(&row)
                }
            };
            let Swap { id, version, request, old_version, old_request } = Swap::new(context, expected);
            let values = (version, request, partition.0, old_version, old_request, partition.0);
            let request = context.request(self.delete, &values);
            let attempt = Attempt { id, key, action: Action::GuardedSwap, expected, request };
            let again;
            (seen, again) = match self.register.write(context, attempt).await {
                Written::Applied => return OperationOutcome::Ok,
                Written::Ended(outcome) => return outcome,
                Written::Rejected(rows) if has_row(&rows) => (Some(pair_in(&rows)), context.retry_rejected().await),
                Written::Rejected(rows) => {
                    self.replenish(context, key, pair_in(&rows)).await;
                    return OperationOutcome::Rejected;
                }
                Written::Ignored => (Some(expected), context.retry().await),
                Written::Lost | Written::Fenced => (None, context.retry().await),
            };
            if !again {
                return OperationOutcome::GaveUp;
            }
        }
    }

    /// One try is enough: if it loses, a rival has put the row back, or the next operation will.
    async fn replenish(&self, context: &Context<'_>, key: Key, expected: Pair) {
        let Swap { id, version, request, old_version, old_request } = Swap::new(context, expected);
        let partition = context.partition(key);
        let values = (version, request, partition, old_version, old_request, partition, context.payload());
        let request = context.request(self.replenish, &values);
        let attempt = Attempt { id, key, action: Action::GuardedSwap, expected, request };
        // In a context of its own, since its effect is not the one that the operation asked for.
        if let Written::Applied = self.register.write(&mut context.apart(context.purpose), attempt).await {
            context.count(Figure::Replenished, 1);
        }
    }
}
