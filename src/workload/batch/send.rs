//! Sends statements as a batch or as singles, and handles each error by what it means.

use std::cell::RefCell;

use futures::future::join_all;
use scylla::statement::prepared::PreparedStatement;

use super::ledger::{Content, Fate, Ledger, Record};
use crate::cluster::{Request, Values, batch};
use crate::model::{Action, Cause, Effect, Figure, Key, OperationOutcome, Pair, RequestId};
use crate::profile::{BatchKind, OnUnknown, Operation};
use crate::workload::Context;
use crate::workload::attempt::{Answer, Attempt};
use crate::workload::catalogue::StatementId;

#[derive(Default)]
pub struct Statements<'a> {
    pub prepared: Vec<&'a PreparedStatement>,
    pub values: Vec<Values<'a>>,
    /// Bytes of payload.
    pub bytes: usize,
}

impl<'a> Statements<'a> {
    pub fn add(
        &mut self,
        context: &Context<'a>,
        statement: StatementId,
        values: impl scylla::serialize::row::SerializeRow + Sync + 'a,
    ) {
        self.prepared.push(context.prepared(statement));
        self.values.push(Box::new(values));
    }

    pub fn payload(&mut self, context: &Context<'a>) -> &'a [u8] {
        self.bytes += context.entry.payload;
        context.payload()
    }
}

pub struct Delivery {
    pub kind: BatchKind,
    pub key: Key,
    /// Whether it spans several partitions.
    pub spread: bool,
}

pub struct Delivered {
    pub outcome: OperationOutcome,
    pub fate: Fate,
}

impl<'a> Context<'a> {
    pub(super) fn ledger(&self) -> &'a RefCell<Ledger> {
        &self.worker.ledgers[self.entry.index]
    }

    /// A batch that is about to be sent. The reader gets it, if it waits for one.
    pub(super) fn open_record(&self, id: RequestId, key: Key, content: Content) -> Record {
        let record = Record { id, key, sent: self.worker.now(), replied: 0, fate: Fate::Unknown, content };
        let mut ledger = self.ledger().borrow_mut();
        if std::mem::take(&mut ledger.reader_waits) {
            ledger.for_reader = Some(record.clone());
            self.worker.batch_handed_over.notify_waiters();
        }
        record
    }

    pub(super) fn close_record(&self, record: Record, fate: Fate) {
        if let (Operation::Batch(settings), Some(_)) = (&self.entry.operation, self.worker.mix.plan.check) {
            let record = Record { replied: self.worker.now(), fate, ..record };
            self.ledger().borrow_mut().add(record, settings.partitions as usize, &mut *self.worker.random.borrow_mut());
        }
    }

    pub(in crate::workload) fn count_rows(&self, rows: usize, bytes: usize) {
        self.worker.book(self.entry.index, self.worker.now(), |tally| {
            *tally.figures.at(Figure::Rows) += rows as u64;
            *tally.figures.at(Figure::Bytes) += bytes as u64;
        });
    }

    /// `on_attempt` hears `None` before each attempt, and then its fate.
    pub(super) async fn deliver(
        &mut self,
        delivery: Delivery,
        statements: &Statements<'_>,
        on_attempt: impl Fn(Option<Fate>),
    ) -> Delivered {
        // One timestamp for every attempt, so that a resent batch cannot overwrite a later one.
        let timestamp = self.worker.timestamp();
        let mut fate = Fate::Failed;
        loop {
            on_attempt(None);
            let (latest, cause) = self.attempt_all(&delivery, statements, timestamp).await;
            on_attempt(Some(latest));
            fate = fate.max(latest);
            let outcome = match (latest, self.entry.on_unknown) {
                (Fate::Acknowledged, _) | (Fate::Logged, OnUnknown::Resolve) => Some(OperationOutcome::Ok),
                (Fate::Failed, _) if fate == Fate::Failed => Some(OperationOutcome::Failed),
                (_, OnUnknown::Fail) => Some(OperationOutcome::Failed),
                (Fate::Failed, _) => Some(OperationOutcome::Unknown),
                // No mutation has been sent yet, and the same rows can be written twice.
                (_, OnUnknown::Resolve) if cause == Some(Cause::BatchLogTimeout) => None,
                (_, OnUnknown::Retry) => None,
                (_, OnUnknown::Resolve | OnUnknown::Defer) => Some(OperationOutcome::Unknown),
            };
            match outcome {
                None if self.retry().await => {}
                None => return Delivered { outcome: OperationOutcome::Unknown, fate },
                Some(outcome) => {
                    if outcome == OperationOutcome::Ok {
                        self.count_rows(statements.values.len(), statements.bytes);
                    }
                    return Delivered { outcome, fate };
                }
            }
        }
    }

    async fn attempt_all(
        &self,
        &Delivery { kind, key, spread }: &Delivery,
        statements: &Statements<'_>,
        timestamp: i64,
    ) -> (Fate, Option<Cause>) {
        let send = async |request: Request<'_>| match self
            .attempt(Attempt { id: self.new_request(), key, action: Action::Write, expected: Pair::ABSENT, request })
            .await
        {
            Answer::Applied | Answer::Acknowledged(_) => (Fate::Acknowledged, None),
            Answer::Rejected(_) | Answer::Failed => (Fate::Failed, None),
            Answer::Unknown(unknown) if unknown.failure.effect == Effect::Decided => {
                (Fate::Logged, Some(unknown.failure.cause))
            }
            Answer::Unknown(unknown) => (Fate::Unknown, Some(unknown.failure.cause)),
        };
        if kind != BatchKind::Singles {
            let batch = batch(kind, &statements.prepared, timestamp);
            return send(Request::Batch {
                batch: &batch,
                values: &statements.values,
                piecewise: spread && kind != BatchKind::Logged,
            })
            .await;
        }
        let singles = statements.prepared.iter().zip(&statements.values).map(async |(statement, values)| {
            let mut statement = (*statement).clone();
            statement.set_timestamp(Some(timestamp));
            send(Request::Statement(&statement, values)).await.0
        });
        let together = join_all(singles).await.into_iter().reduce(|a, b| if a == b { a } else { Fate::Unknown });
        (together.unwrap_or(Fate::Failed), None)
    }
}
