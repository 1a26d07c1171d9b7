//! Counter batches. A counter cannot tell who added to it, so the audit holds it against sums.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::ledger::Fate;
use super::send::{Delivery, Statements};
use super::{audit_level, layout};
use crate::model::{Anomaly, AnomalyKind, Figure, Key, OperationOutcome};
use crate::profile::{Batch, BatchKind, Entry};
use crate::workload::Context;
use crate::workload::catalogue::{Catalogue, StatementId};

const TABLE: &str = "counters";
/// The first keys are followed, which under a skewed distribution are also the busiest.
const FOLLOWED: usize = 16_384;

/// What all threads have added to one key.
#[derive(Default)]
struct Sums {
    acknowledged: AtomicU64,
    /// Once for each operation that may have had an effect.
    intended: AtomicU64,
    /// Once for each such attempt.
    attempted: AtomicU64,
}

pub struct Counters {
    add: StatementId,
    read: StatementId,
    sums: Vec<Sums>,
}

impl Counters {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry) -> Self {
        let table = catalogue.table(TABLE, "key uuid, item int, total counter, PRIMARY KEY (key, item)");
        Self {
            add: catalogue
                .write("each row", format!("UPDATE {table} SET total = total + 1 WHERE key = ? AND item = ?")),
            read: catalogue.read(
                "audit",
                audit_level(entry.commit),
                format!("SELECT total FROM {table} WHERE key = ?"),
            ),
            sums: (0..FOLLOWED).map(|_| Sums::default()).collect(),
        }
    }

    pub async fn add(&self, context: &mut Context<'_>, settings: &Batch) -> OperationOutcome {
        let (size, partitions) = layout::draw(context, settings, TABLE);
        let key_at =
            |place: usize| Key { rows: context.entry.rows, index: partitions[place % partitions.len()].into() };
        let mut statements = Statements::default();
        for row in 0..size as usize {
            statements.add(context, self.add, (context.partition(key_at(row)), (row / partitions.len()) as i32));
        }
        let change = |sum: fn(&Sums) -> &AtomicU64, step: fn(&AtomicU64, u64, std::sync::atomic::Ordering) -> u64| {
            for (place, index) in partitions.iter().enumerate() {
                if let Some(sums) = self.sums.get(*index as usize) {
                    step(sum(sums), layout::rows_at(size, partitions.len(), place) as u64, Relaxed);
                }
            }
        };
        // Added before sending and taken back on a failure, so that what the drain cuts off still counts.
        change(|sums| &sums.intended, AtomicU64::fetch_add);
        let on_attempt = |fate| match fate {
            None => change(|sums| &sums.attempted, AtomicU64::fetch_add),
            Some(Fate::Failed) => change(|sums| &sums.attempted, AtomicU64::fetch_sub),
            Some(Fate::Acknowledged) => change(|sums| &sums.acknowledged, AtomicU64::fetch_add),
            Some(Fate::Unknown | Fate::Logged) => {}
        };
        let delivery = Delivery { kind: BatchKind::Counter, key: key_at(0), spread: partitions.len() > 1 };
        let delivered = context.deliver(delivery, &statements, on_attempt).await;
        if delivered.fate == Fate::Failed {
            change(|sums| &sums.intended, AtomicU64::fetch_sub);
        }
        delivered.outcome
    }

    pub fn touched(&self) -> impl Iterator<Item = usize> {
        (0..FOLLOWED).filter(|index| self.sums[*index].attempted.load(Relaxed) > 0)
    }

    /// `None` if the read failed.
    pub async fn audit(&self, context: &Context<'_>, index: usize) -> Option<Result<(), Anomaly>> {
        let key = Key { rows: context.entry.rows, index: index as u64 };
        let rows = context.inspect(self.read, &(context.partition(key),)).await?;
        let value = rows
            .column::<scylla::value::Counter>("total")
            .flatten()
            .fold(0_i64, |sum, counter| sum.saturating_add(counter.0));
        let Sums { acknowledged, intended, attempted } = &self.sums[index];
        let [least, meant, most] = [acknowledged, intended, attempted].map(|sum| sum.load(Relaxed).cast_signed());
        context.count(Figure::Overcounted, value.saturating_sub(meant).max(0).cast_unsigned());
        Some(if (least..=most).contains(&value) {
            Ok(())
        } else {
            let detail = format!("Its counters add up to {value}; {least} were acknowledged and {most} attempted.");
            Err(Anomaly {
                kind: AnomalyKind::CounterOutOfRange,
                key,
                row: None,
                steps: Vec::new(),
                detail: Some(detail),
            })
        })
    }
}
