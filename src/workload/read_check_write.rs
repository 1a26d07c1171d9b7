//! `read_check_write`: an update, claim or delete with a read in place of the condition.
//!
//! This is the mistake that LWTs exist to prevent. It keeps the same pair in the same tables, so the
//! checker can show what goes wrong, also beside conditional writers.

use std::sync::Arc;
use std::time::Duration;

use scylla::serialize::row::SerializeRow;

use super::attempt::{Answer, Attempt, pair_in};
use super::catalogue::{Catalogue, StatementId};
use super::claim::Claim;
use super::keys::Generations;
use super::register::{Register, SET_PAIR, Swap};
use super::{Context, cas_update, delete_if};
use crate::model::{Action, Key, OperationOutcome, Pair};
use crate::profile::{Entry, Form};

pub struct ReadCheckWrite {
    read: StatementId,
    target: Target,
    clock_behind: Duration,
}

enum Target {
    Update { register: Register, update: StatementId },
    Claim { names: Claim, insert: StatementId },
    Delete { register: Register, delete: StatementId, insert: StatementId },
}

impl ReadCheckWrite {
    pub fn new(
        catalogue: &mut Catalogue,
        entry: &Entry,
        names: Arc<Generations>,
        form: Form,
        clock_behind: Duration,
    ) -> Self {
        let (read, target) = match form {
            Form::Claim => {
                let names = Claim::new(catalogue, entry, names, 0.0);
                let (table, ttl) = (&names.table, entry.ttl.map_or(0, |ttl| ttl.as_secs()));
                let insert = format!(
                    "INSERT INTO {table} (key, request, payload) VALUES (?, ?, ?) USING TTL {ttl} AND TIMESTAMP ?"
                );
                let read = format!("SELECT request FROM {table} WHERE key = ?");
                (read, Target::Claim { insert: catalogue.write("plain insert", insert), names })
            }
            Form::Delete => {
                let table = delete_if::table(catalogue);
                let with_pair = |cql| {
                    format!("BEGIN BATCH USING TIMESTAMP ? UPDATE {table} {SET_PAIR} WHERE key = ?; {cql}; APPLY BATCH")
                };
                let delete = catalogue.write("plain delete", with_pair(delete_if::delete(&table)));
                let insert = catalogue.write("plain insert", with_pair(delete_if::insert(&table)));
                (
                    delete_if::select(&table),
                    Target::Delete { register: Register::new(catalogue, entry, &table), delete, insert },
                )
            }
            _ => {
                let table = cas_update::table(catalogue);
                let update = format!("UPDATE {table} USING TIMESTAMP ? {SET_PAIR}, payload = ? WHERE key = ?");
                let update = catalogue.write("plain update", update);
                (
                    cas_update::select(&table),
                    Target::Update { register: Register::new(catalogue, entry, &table), update },
                )
            }
        };
        Self { read: catalogue.read("read", entry.read, read), target, clock_behind }
    }

    pub fn register(&self) -> &Register {
        match &self.target {
            Target::Update { register, .. } | Target::Delete { register, .. } => register,
            Target::Claim { names, .. } => &names.register,
        }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        let Target::Claim { names, .. } = &self.target else {
            return self.check_and_write(context, context.choose_key()).await;
        };
        let name = names.open_name(context);
        let outcome = self.check_and_write(context, name).await;
        names.close(context, name);
        outcome
    }

    async fn check_and_write(&self, context: &Context<'_>, key: Key) -> OperationOutcome {
        let partition = context.partition(key);
        let Some(row) = context.read(key, context.request(self.read, &(partition,))).await else {
            return OperationOutcome::Failed;
        };
        context.think().await;

        let expected = pair_in(&row);
        let Swap { id, version, request, .. } = Swap::new(context, expected);
        let (timestamp, payload) =
            (context.worker.timestamp() - self.clock_behind.as_micros() as i64, context.payload());
        let (statement, values, outcome): (_, &(dyn SerializeRow + Sync), _) = match self.target {
            Target::Update { update, .. } => {
                (update, &(timestamp, version, request, payload, partition), OperationOutcome::Ok)
            }
            Target::Claim { .. } if expected != Pair::ABSENT => return OperationOutcome::Rejected,
            Target::Claim { insert, .. } => (insert, &(partition, request, payload, timestamp), OperationOutcome::Ok),
            Target::Delete { delete, .. } if delete_if::has_row(&row) => {
                (delete, &(timestamp, version, request, partition, partition), OperationOutcome::Ok)
            }
            Target::Delete { insert, .. } => {
                (insert, &(timestamp, version, request, partition, partition, payload), OperationOutcome::Rejected)
            }
        };
        let request = context.request(statement, values);
        match context.attempt(Attempt { id, key, action: Action::PlainWrite, expected, request }).await {
            Answer::Applied | Answer::Acknowledged(_) => outcome,
            Answer::Rejected(_) | Answer::Failed => OperationOutcome::Failed,
            Answer::Unknown(_) => OperationOutcome::Unknown,
        }
    }
}
