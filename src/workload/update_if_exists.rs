//! `update_if_exists`: `UPDATE ... IF EXISTS`, with no read before it.
//!
//! Writers do not see each other's ids here, so each adds its own to a set in the row. Now and then a key
//! moves on to a row that is still missing, in the same partition. That keeps the set small, and both
//! outcomes coming.

use std::sync::Arc;

use uuid::Uuid;

use super::Context;
use super::attempt::{Answer, Attempt};
use super::catalogue::{Catalogue, StatementId, using_ttl};
use super::keys::Generations;
use super::unknowns::{Course, Unknown};
use crate::check::earliest_expiry;
use crate::model::{Action, Figure, Key, OperationOutcome, Pair, Purpose, RequestId, Resolution, mix_bits, nanos};
use crate::profile::Entry;

const SETTLING_READS: u32 = 5;

pub struct UpdateIfExists {
    update: StatementId,
    replenish: StatementId,
    serial_read: StatementId,
    generations: Arc<Generations>,
    missing: f64,
}

impl UpdateIfExists {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, generations: Arc<Generations>, missing: f64) -> Self {
        let table = catalogue
            .table("updates", "key uuid, item bigint, payload blob, requests set<uuid>, PRIMARY KEY (key, item)");
        catalogue.populate(&format!("INSERT INTO {table} (key, item, payload) VALUES (?, 0, ?)"));
        let (ttl, row) = (using_ttl(entry.ttl), "WHERE key = ? AND item = ?");
        let update = format!("UPDATE {table}{ttl} SET payload = ?, requests = requests + ? {row} IF EXISTS");
        let insert =
            format!("INSERT INTO {table} (payload, requests, key, item) VALUES (?, ?, ?, ?) IF NOT EXISTS{ttl}");
        Self {
            update: catalogue.write("update", update),
            replenish: catalogue.write("replenish", insert),
            serial_read: catalogue.read("settle", entry.serial, format!("SELECT requests FROM {table} {row}")),
            generations,
            missing,
        }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        let key = context.choose_key();
        let generation = self.generations.current(key.index);
        // Row 0 may be a dataset's. The later ones are this run's own, so that they start out missing.
        let item = if generation == 0 { 0 } else { mix_bits(context.worker.identity.run.bits(), generation.into()) };
        let outcome = self.write(context, self.update, key, item).await;
        if outcome == OperationOutcome::Rejected {
            // In a context of its own, since its effect is not the one that the operation asked for.
            if self.write(&mut context.apart(Purpose::Load), self.replenish, key, item).await == OperationOutcome::Ok {
                context.count(Figure::Replenished, 1);
            }
        } else if context.chance(self.missing) {
            self.generations.advance(key.index, generation);
        }
        outcome
    }

    async fn write(&self, context: &mut Context<'_>, statement: StatementId, key: Key, item: u64) -> OperationOutcome {
        // There is no pair here; its version carries the row, for whoever settles the attempt.
        let expected = Pair { version: item, request: RequestId::NONE };
        loop {
            let id = context.new_request();
            let values = (context.payload(), Vec::from_iter(id.uuid()), context.partition(key), item.cast_signed());
            let request = context.request(statement, &values);
            match context.attempt(Attempt { id, key, action: Action::Conditional, expected, request }).await {
                Answer::Applied | Answer::Acknowledged(_) => return OperationOutcome::Ok,
                Answer::Rejected(_) => return OperationOutcome::Rejected,
                Answer::Failed => return OperationOutcome::Failed,
                Answer::Unknown(unknown) => match context.course(&unknown) {
                    Course::End(outcome) => return outcome,
                    Course::Resend => {}
                    Course::Settle => match self.settle(context, &unknown).await {
                        Some(Resolution::Applied) => return OperationOutcome::Ok,
                        Some(Resolution::NotApplied) => {}
                        None => return OperationOutcome::Unknown,
                    },
                },
            }
            if !context.retry().await {
                return OperationOutcome::GaveUp;
            }
        }
    }

    /// No write makes `IF EXISTS` false and keeps the evidence, so there is no fence: a request that may
    /// still be in flight is resolved only if it is seen.
    pub async fn settle(&self, context: &Context<'_>, unknown: &Unknown) -> Option<Resolution> {
        let (context, worker, start) = (context.apart(Purpose::Settling), context.worker, unknown.start);
        let values = (context.partition(start.key), start.expected.version.cast_signed());
        let deadline = worker.now() + nanos(context.entry.timeout);
        for _ in 0..SETTLING_READS {
            if unknown.resolution().is_some() || worker.now() > deadline {
                break;
            }
            let Some(rows) = context.read(start.key, context.request(self.serial_read, &values)).await else {
                continue;
            };
            let seen = rows
                .get::<Vec<Uuid>>("requests")
                .unwrap_or_default()
                .iter()
                .any(|id| Some(*id) == start.request.uuid());
            let expired = context.entry.ttl.is_some_and(|ttl| worker.now() >= earliest_expiry(start.time, nanos(ttl)));
            if seen {
                worker.resolve(start.request, Resolution::Applied);
            } else if unknown.failure.cause.is_reply() && worker.mix.reads_ordered && !expired {
                worker.resolve(start.request, Resolution::NotApplied);
            }
            break;
        }
        unknown.resolution()
    }
}
