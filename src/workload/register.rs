//! A row that holds a pair: how it is written, and how an unknown write to it is settled.

use std::time::Duration;

use scylla::serialize::row::SerializeRow;

use super::Context;
use super::attempt::{Answer, Attempt};
use super::catalogue::{Catalogue, StatementId};
use super::cql::Tracked;
use super::unknowns::{Course, Unknown};
use crate::check::RowRules;
use crate::cluster::Rows;
use crate::model::{Action, Key, OperationOutcome, Pair, Purpose, RequestId, Resolution, nanos};
use crate::profile::Entry;

/// On a hot key the reads that settle a timeout can time out too.
const SETTLING_ROUNDS: u32 = 10;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(25);

/// The start of a statement that replaces a pair, and its condition. An absent row matches two nulls.
pub const SET_PAIR: &str = "SET version = ?, request = ?";
pub const IF_PAIR: &str = "IF version = ? AND request = ?";

pub struct Register {
    serial_read: StatementId,
    fence: Fence,
}

pub enum Fence {
    /// Replaces the pair and leaves the data.
    Pair(StatementId),
    /// A name has no second version, so its fence is the same claim under a new id.
    Claim(StatementId),
    /// On a user's table.
    Users(StatementId, Box<Tracked>),
}

/// How a write to a register ended, after `on_unknown` has had its say.
pub enum Written {
    Applied,
    Rejected(Rows),
    /// Its own fence took the version.
    Fenced,
    /// It was unknown, and did not apply.
    Lost,
    /// It was unknown, and the application sends it again regardless.
    Ignored,
    Ended(OperationOutcome),
}

/// The values of one write that [`SET_PAIR`] and [`IF_PAIR`] bind.
pub struct Swap {
    pub id: RequestId,
    pub version: i64,
    pub request: Option<uuid::Uuid>,
    pub old_version: Option<i64>,
    pub old_request: Option<uuid::Uuid>,
}

impl Swap {
    pub fn new(context: &Context, expected: Pair) -> Self {
        let id = context.new_request();
        Self {
            id,
            version: expected.next(id).version.cast_signed(),
            request: id.uuid(),
            old_version: (expected.version > 0).then_some(expected.version.cast_signed()),
            old_request: expected.request.uuid(),
        }
    }
}

impl Register {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, table: &str) -> Self {
        catalogue.rules = Some(RowRules::default());
        let read = format!("SELECT version, request FROM {table} WHERE key = ? LIMIT 1");
        let serial_read = catalogue.read("settle and audit", entry.serial, read);
        let fence = catalogue.write("fence", format!("UPDATE {table} {SET_PAIR} WHERE key = ? {IF_PAIR}"));
        Self { serial_read, fence: Fence::Pair(fence) }
    }

    pub fn with(serial_read: StatementId, fence: Fence) -> Self {
        Self { serial_read, fence }
    }

    pub async fn write(&self, context: &mut Context<'_>, attempt: Attempt<'_>) -> Written {
        let unknown = match context.attempt(attempt).await {
            Answer::Applied | Answer::Acknowledged(_) => return Written::Applied,
            Answer::Rejected(rows) => return Written::Rejected(rows),
            Answer::Failed => return Written::Ended(OperationOutcome::Failed),
            Answer::Unknown(unknown) => unknown,
        };
        match context.course(&unknown) {
            // Boxed, since it is rare and would double the size of every operation's future.
            Course::Settle => {
                let written = Box::pin(self.settle(context, &unknown)).await;
                if matches!(written, Written::Lost) {
                    context.disregard(&unknown);
                }
                written
            }
            Course::Resend => Written::Ignored,
            Course::End(outcome) => Written::Ended(outcome),
        }
    }

    pub async fn read_serially(&self, context: &Context<'_>, key: Key) -> Option<Pair> {
        let (built_in, users);
        let values: &(dyn SerializeRow + Sync) = match &self.fence {
            Fence::Users(_, table) => {
                users = table.rows.key_values(key);
                &users
            }
            _ => {
                built_in = (context.partition(key),);
                &built_in
            }
        };
        context.pair_in(&context.read(key, context.request(self.serial_read, values)).await?)
    }

    /// Finds out who owns the version that `unknown` was to make.
    pub async fn settle(&self, context: &Context<'_>, unknown: &Unknown) -> Written {
        let (context, worker, start) = (context.apart(Purpose::Settling), context.worker, unknown.start);
        let deadline = worker.now() + nanos(context.entry.timeout);
        let wanted = start.expected.next(start.request);
        // A node that has answered is done with the request, and an ordered read finishes or buries what it left.
        let read_is_final = unknown.failure.cause.is_reply() && worker.mix.reads_ordered && !worker.mix.on_accord;
        let mut fences = Vec::new();

        for _ in 0..SETTLING_ROUNDS {
            // After a fence of its own, it also has to learn whether that one won.
            let decided = unknown.resolution().is_some() && fences.is_empty();
            if decided || worker.now() > deadline || !worker.mix.still_shows(&start, worker.now()) {
                break;
            }
            let shown = match self.read_serially(&context, start.key).await {
                Some(shown) if shown.version < wanted.version && !read_is_final => {
                    self.fence(&context, start.key, start.expected, &mut fences).await
                }
                shown => shown,
            };
            match shown {
                Some(shown) if shown == wanted => {
                    worker.resolve(start.request, Resolution::Applied);
                    break;
                }
                Some(shown) if shown.version == wanted.version => {
                    worker.resolve(start.request, Resolution::NotApplied);
                    if fences.contains(&shown.request) {
                        return Written::Fenced;
                    }
                    break;
                }
                // The row has moved on, and only the rival that wrote over it saw whose it was.
                Some(shown) if shown.version > wanted.version => {
                    unknown.wait_for_checker().await;
                    break;
                }
                Some(_) if read_is_final => unknown.presume(Resolution::NotApplied),
                _ => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
            }
        }
        match unknown.resolution() {
            Some(Resolution::Applied) => Written::Applied,
            Some(Resolution::NotApplied) => Written::Lost,
            None => Written::Ended(OperationOutcome::Unknown),
        }
    }

    /// Tries for the same version, so that a request still in flight can never apply. Returns what the row then holds.
    async fn fence(
        &self,
        context: &Context<'_>,
        key: Key,
        expected: Pair,
        fences: &mut Vec<RequestId>,
    ) -> Option<Pair> {
        let (swap, partition) = (Swap::new(context, expected), context.partition(key));
        fences.push(swap.id);
        let of_pair = (swap.version, swap.request, partition, swap.old_version, swap.old_request);
        let of_claim = (partition, swap.request, context.payload());
        let of_users;
        let request = match &self.fence {
            Fence::Pair(statement) => context.request(*statement, &of_pair),
            Fence::Claim(statement) => context.request(*statement, &of_claim),
            Fence::Users(statement, table) => {
                of_users = table.fence_values(key, expected, swap.id);
                context.request(*statement, &of_users)
            }
        };
        match context.attempt(Attempt { id: swap.id, key, action: Action::Fence, expected, request }).await {
            Answer::Applied => Some(expected.next(swap.id)),
            Answer::Rejected(rows) => context.pair_in(&rows),
            _ => None,
        }
    }
}
