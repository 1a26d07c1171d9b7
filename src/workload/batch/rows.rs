//! New rows in one partition or many, in one table or several.
//!
//! Each batch has rows of its own, so no later one hides what it did, and no two share a timestamp on a cell.

use super::ledger::Content;
use super::send::{Delivery, Statements};
use super::{Found, audit_level, layout};
use crate::model::{Key, OperationOutcome, RequestId};
use crate::profile::{Batch, Entry};
use crate::workload::Context;
use crate::workload::catalogue::{Catalogue, StatementId, using_ttl};

const FIRST_TABLE: &str = "batches_1";

pub struct Rows {
    /// For each table: its insert, and its read.
    tables: Vec<(StatementId, StatementId)>,
}

impl Rows {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, tables: u32) -> Self {
        let declare = |number| {
            let columns = "key uuid, request uuid, item int, payload blob, PRIMARY KEY (key, request, item)";
            let table = catalogue.table(&format!("batches_{number}"), columns);
            let insert = format!(
                "INSERT INTO {table} (key, request, item, payload) VALUES (?, ?, ?, ?){}",
                using_ttl(entry.ttl)
            );
            let read = format!("SELECT item FROM {table} WHERE key = ? AND request = ?");
            (catalogue.write("each row", insert), catalogue.read("audit", audit_level(entry.commit), read))
        };
        Self { tables: (1..=tables).map(declare).collect() }
    }

    pub async fn write(&self, context: &mut Context<'_>, settings: &Batch) -> OperationOutcome {
        let (id, (size, partitions)) = (context.new_request(), layout::draw(context, settings, FIRST_TABLE));
        let key_at =
            |place: usize| Key { rows: context.entry.rows, index: partitions[place % partitions.len()].into() };
        let mut statements = Statements::default();
        for item in 0..size {
            for (insert, _) in &self.tables {
                let values = (
                    context.partition(key_at(item as usize)),
                    id.uuid(),
                    item.cast_signed(),
                    statements.payload(context),
                );
                statements.add(context, *insert, values);
            }
        }
        let delivery = Delivery { kind: settings.kind, key: key_at(0), spread: partitions.len() > 1 };
        let record = context.open_record(id, delivery.key, Content::Rows { partitions, size });
        let delivered = context.deliver(delivery, &statements, drop).await;
        context.close_record(record, delivered.fate);
        delivered.outcome
    }

    pub async fn read(
        &self,
        context: &Context<'_>,
        id: RequestId,
        partitions: &[u32],
        size: u32,
        part: usize,
    ) -> Option<Found> {
        let (place, (_, read)) = (part % partitions.len(), self.tables[part / partitions.len()]);
        let key = Key { rows: context.entry.rows, index: partitions[place].into() };
        let rows = context.inspect(read, &(context.partition(key), id.uuid())).await?;
        Some(Found { rows: rows.count(), of: layout::rows_at(size, partitions.len(), place) })
    }
}
