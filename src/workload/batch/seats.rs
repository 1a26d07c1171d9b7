//! Conditional batches: reserve the next seats of one show, all or none.
//!
//! The show's pair and its count of seats sold are static. Each seat has a condition of its own, and the
//! booking's row has none.

use uuid::Uuid;

use super::ledger::{Content, Fate, Record};
use super::send::Statements;
use super::{Found, draw_size};
use crate::cluster::{Request, Rows, batch};
use crate::model::{Action, Key, OperationOutcome, Pair};
use crate::profile::{BatchKind, Entry, Size};
use crate::workload::Context;
use crate::workload::attempt::{Attempt, pair_in};
use crate::workload::catalogue::{Catalogue, StatementId};
use crate::workload::register::{IF_PAIR, Register, SET_PAIR, Swap, Written};

pub struct Seats {
    pub register: Register,
    read: StatementId,
    show: StatementId,
    seat: StatementId,
    booking: StatementId,
    watch: StatementId,
    audit: StatementId,
}

#[derive(Clone, Copy)]
struct Show {
    pair: Pair,
    sold: Option<i64>,
}

impl Show {
    fn new(rows: &Rows) -> Self {
        Self { pair: pair_in(rows), sold: rows.get("sold") }
    }
}

impl Seats {
    /// There is no TTL: a seat that expired would look like a batch in part.
    pub fn new(catalogue: &mut Catalogue, entry: &Entry) -> Self {
        let columns = "key uuid, seat bigint, booking boolean, version bigint static, request uuid static, sold bigint static, \
                       holder uuid, payload blob, PRIMARY KEY (key, seat, booking)";
        let table = catalogue.table("seats", columns);
        let seat = format!(
            "UPDATE {table} SET holder = ?, payload = ? WHERE key = ? AND seat = ? AND booking = false IF holder = null"
        );
        let holders = format!("SELECT holder FROM {table} WHERE key = ? AND seat >= ? AND seat < ?");
        Self {
            read: catalogue.read(
                "read",
                entry.read,
                format!("SELECT DISTINCT key, version, request, sold FROM {table} WHERE key = ?"),
            ),
            show: catalogue
                .write("the show", format!("UPDATE {table} {SET_PAIR}, sold = ? WHERE key = ? {IF_PAIR} AND sold = ?")),
            seat: catalogue.write("each seat", seat),
            booking: catalogue.write(
                "the booking",
                format!("INSERT INTO {table} (holder, key, seat, booking) VALUES (?, ?, ?, true)"),
            ),
            watch: catalogue.read("concurrent reader", entry.read, holders.clone()),
            audit: catalogue.read("audit", entry.serial, holders),
            register: Register::new(catalogue, entry, &table),
        }
    }

    pub async fn reserve(&self, context: &mut Context<'_>, size: Size) -> OperationOutcome {
        let (key, size) = (context.choose_key(), draw_size(size, &mut *context.worker.random.borrow_mut()));
        let mut seen = None;
        loop {
            let show = match seen {
                Some(show) => show,
                None => match context.read(key, context.request(self.read, &(context.partition(key),))).await {
                    Some(rows) => Show::new(&rows),
                    None => return OperationOutcome::Failed,
                },
            };
            let again;
            (seen, again) = match self.book(context, key, show, size).await {
                Written::Applied => {
                    context.count_rows(size as usize + 1, size as usize * context.entry.payload);
                    return OperationOutcome::Ok;
                }
                Written::Ended(outcome) => return outcome,
                Written::Rejected(rows) => (Some(Show::new(&rows)), context.retry_rejected().await),
                Written::Ignored => (Some(show), context.retry().await),
                Written::Lost | Written::Fenced => (None, context.retry().await),
            };
            if !again {
                return OperationOutcome::GaveUp;
            }
        }
    }

    async fn book(&self, context: &mut Context<'_>, key: Key, show: Show, size: u32) -> Written {
        let Swap { id, version, request, old_version, old_request } = Swap::new(context, show.pair);
        let (partition, first) = (context.partition(key), show.sold.unwrap_or(0));
        let (mut statements, sold) = (Statements::default(), first.saturating_add(size.into()));
        statements.add(context, self.show, (version, request, sold, partition, old_version, old_request, show.sold));
        (first..sold)
            .for_each(|seat| statements.add(context, self.seat, (request, context.payload(), partition, seat)));
        statements.add(context, self.booking, (request, partition, first));

        let batch = batch(BatchKind::Conditional, &statements.prepared, context.worker.timestamp());
        let request = Request::Batch { batch: &batch, values: &statements.values, piecewise: false };
        let record = context.open_record(id, key, Content::Seats { first, size });
        let written =
            self.register.write(context, Attempt { id, key, action: Action::Swap, expected: show.pair, request }).await;
        let fate = match written {
            Written::Applied => Fate::Acknowledged,
            Written::Rejected(_) => Fate::Failed,
            _ => Fate::Unknown,
        };
        context.close_record(record, fate);
        written
    }

    pub async fn read(
        &self,
        context: &Context<'_>,
        record: &Record,
        first: i64,
        size: u32,
        finally: bool,
    ) -> Option<Found> {
        let values = (context.partition(record.key), first, first.saturating_add(size.into()));
        let rows = context.inspect(if finally { self.audit } else { self.watch }, &values).await?;
        let held = rows.column::<Uuid>("holder").filter(|holder| *holder == record.id.uuid());
        Some(Found { rows: held.count(), of: size as usize + 1 })
    }
}
