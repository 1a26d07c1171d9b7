//! `transfer`: money moves between two accounts of a group, whose total must never change.
//!
//! A key is a group, and each account a partition. Beside its balance it holds a receipt for each transfer out.

mod audit;
mod transaction;
mod two_lwts;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rand::RngExt;

use self::two_lwts::add;
use super::Context;
use super::catalogue::{Catalogue, StatementId};
use super::keys::Generations;
use crate::model::{Key, OperationOutcome};
use crate::profile::Entry;

const ACCOUNTS: u64 = 4;
const OPENING_BALANCE: i64 = 1000;
const LARGEST_AMOUNT: i64 = 50;
/// The row of a partition that holds the balance.
const ACCOUNT_ROW: &str = "key = ? AND request = 00000000-0000-0000-0000-000000000000";

pub struct Transfer {
    way: Way,
    /// Above zero once a group is known to be open.
    opened: Arc<Generations>,
    /// The groups that the audit may read.
    listed: Mutex<Vec<u64>>,
    /// The group that was last used, which the reader looks at next.
    latest: AtomicU64,
}

#[derive(Clone, Copy)]
enum Way {
    /// A group's first transfer also opens its accounts, so that it is one transaction like any other.
    Transaction { open: StatementId, transfer: StatementId, fence: StatementId, read: StatementId },
    /// An account without a balance has the opening one.
    TwoLwts { read: StatementId, update: StatementId },
}

#[derive(Clone, Copy)]
struct Order {
    from: Key,
    to: Key,
    amount: i64,
}

fn accounts(rows: u16, group: u64) -> impl Iterator<Item = Key> {
    (0..ACCOUNTS).map(move |account| Key { rows, index: group * ACCOUNTS + account })
}

impl Transfer {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, opened: Arc<Generations>, atomic: bool) -> Self {
        let table = catalogue
            .table("balances", "key uuid, request uuid, balance bigint, writer uuid, PRIMARY KEY (key, request)");
        let balance = format!("SELECT balance FROM {table} WHERE {ACCOUNT_ROW}");
        let set = |assignment: &str| format!("UPDATE {table} SET balance {assignment} ? WHERE {ACCOUNT_ROW}");
        let receipt = format!("LET receipt = (SELECT writer FROM {table} WHERE key = ? AND request = ?);");
        let sign = format!("UPDATE {table} SET writer = ? WHERE key = ? AND request = ?;");
        let look = format!(
            "BEGIN TRANSACTION LET source = ({balance}); {receipt} SELECT source.balance, receipt.writer; IF receipt IS NULL"
        );
        let end = "END IF COMMIT TRANSACTION";
        let way = if atomic {
            let fill = format!("{}; ", set("=")).repeat(ACCOUNTS as usize);
            let lets: String = (0..ACCOUNTS).map(|account| format!("LET a{account} = ({balance}); ")).collect();
            let all: Vec<_> = (0..ACCOUNTS).map(|account| format!("a{account}.balance")).collect();
            Way::Transaction {
                open: catalogue.write("open", format!("{look} AND source IS NULL THEN {fill}{sign} {end}")),
                transfer: catalogue.write(
                    "transfer",
                    format!("{look} AND source.balance >= ? THEN {}; {}; {sign} {end}", set("-="), set("+=")),
                ),
                fence: catalogue.write(
                    "fence",
                    format!("BEGIN TRANSACTION {receipt} SELECT receipt.writer; IF receipt IS NULL THEN {sign} {end}"),
                ),
                read: catalogue.read(
                    "audit",
                    entry.serial,
                    format!("BEGIN TRANSACTION {lets}SELECT {}; COMMIT TRANSACTION", all.join(", ")),
                ),
            }
        } else {
            Way::TwoLwts {
                read: catalogue.read("read and audit", entry.serial, balance),
                update: catalogue.write("debit and credit", format!("{} IF balance = ?", set("="))),
            }
        };
        Self { way, opened, listed: Mutex::default(), latest: u64::MAX.into() }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        let Key { rows, index: group } = context.choose_key();
        let order = {
            let random = &mut *context.worker.random.borrow_mut();
            let (from, step) = (random.random_range(0..ACCOUNTS), random.random_range(1..ACCOUNTS));
            let [from, to] =
                [from, (from + step) % ACCOUNTS].map(|account| Key { rows, index: group * ACCOUNTS + account });
            Order { from, to, amount: random.random_range(1..=LARGEST_AMOUNT) }
        };
        match self.way {
            Way::Transaction { open, transfer, .. } => self.transact(context, order, open, transfer).await,
            Way::TwoLwts { read, update } => {
                self.note_open(context, group);
                match add(context, order.from, -order.amount, read, update).await {
                    OperationOutcome::Ok => add(context, order.to, order.amount, read, update).await,
                    outcome => outcome,
                }
            }
        }
    }

    fn note_open(&self, context: &Context, group: u64) {
        if self.opened.current(group) == 0 {
            self.opened.advance(group, 0);
            let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
            if context.worker.mix.plan.check.is_some_and(|check| listed.len() < check.keys) {
                listed.push(group);
            }
        }
        self.latest.store(group, Ordering::Relaxed);
    }
}
