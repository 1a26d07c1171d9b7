//! `cas_update`: read a row, then write it on condition that nobody else has.

use super::Context;
use super::attempt::{Attempt, pair_in};
use super::catalogue::{Catalogue, StatementId, using_ttl};
use super::register::{IF_PAIR, Register, SET_PAIR, Swap, Written};
use crate::model::{Action, Key, OperationOutcome, Pair};
use crate::profile::Entry;

pub fn table(catalogue: &mut Catalogue) -> String {
    let table = catalogue.table("registers", "key uuid PRIMARY KEY, version bigint, request uuid, payload blob");
    catalogue.populate(&format!("INSERT INTO {table} (key, version, request, payload) VALUES (?, 1, ?, ?)"));
    table
}

pub fn select(table: &str) -> String {
    format!("SELECT version, request, payload FROM {table} WHERE key = ?")
}

pub struct CasUpdate {
    pub register: Register,
    read: StatementId,
    update: StatementId,
}

impl CasUpdate {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry) -> Self {
        let table = table(catalogue);
        let read = catalogue.read("read", entry.read, select(&table));
        let update = match entry.ttl {
            None => format!("UPDATE {table} SET payload = ?, version = ?, request = ? WHERE key = ? {IF_PAIR}"),
            // A TTL covers all that its statement writes, and the version must never expire.
            ttl => format!(
                "BEGIN BATCH UPDATE {table}{} SET payload = ? WHERE key = ?; \
                 UPDATE {table} {SET_PAIR} WHERE key = ? {IF_PAIR}; APPLY BATCH",
                using_ttl(ttl)
            ),
        };
        Self { read, update: catalogue.write("update", update), register: Register::new(catalogue, entry, &table) }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        let key = context.choose_key();
        let Some(mut seen) = self.read(context, key).await else { return OperationOutcome::Failed };
        context.think().await;
        loop {
            let again = match self.update(context, key, seen).await {
                Written::Applied => return OperationOutcome::Ok,
                Written::Ended(outcome) => return outcome,
                Written::Rejected(rows) => {
                    seen = pair_in(&rows);
                    context.retry_rejected().await
                }
                Written::Ignored => context.retry().await,
                Written::Lost | Written::Fenced if context.retry().await => {
                    let Some(fresh) = self.read(context, key).await else { return OperationOutcome::Failed };
                    seen = fresh;
                    true
                }
                Written::Lost | Written::Fenced => false,
            };
            if !again {
                return OperationOutcome::GaveUp;
            }
        }
    }

    async fn read(&self, context: &Context<'_>, key: Key) -> Option<Pair> {
        let values = (context.partition(key),);
        context.read(key, context.request(self.read, &values)).await.as_ref().map(pair_in)
    }

    async fn update(&self, context: &mut Context<'_>, key: Key, expected: Pair) -> Written {
        let Swap { id, version, request, old_version, old_request } = Swap::new(context, expected);
        let (partition, payload) = (context.partition(key), context.payload());
        let single = (payload, version, request, partition, old_version, old_request);
        let batch = (payload, partition, version, request, partition, old_version, old_request);
        let request = context.request(self.update, if context.entry.ttl.is_none() { &single } else { &batch });
        self.register.write(context, Attempt { id, key, action: Action::Swap, expected, request }).await
    }
}
