//! `transfer`: money moves between two accounts of a group, whose total must never change.
//!
//! A key is a group, and each account a partition. Beside its balance it holds a receipt for each transfer out.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rand::RngExt;
use scylla::serialize::row::SerializeRow;
use scylla::value::CqlValue;
use uuid::Uuid;

use super::Context;
use super::attempt::{Answer, Attempt};
use super::catalogue::{Catalogue, StatementId};
use super::closing::persist;
use super::keys::Generations;
use super::unknowns::{Course, Unknown};
use crate::cluster::{Request, Rows};
use crate::model::{Action, Anomaly, AnomalyKind, Doubt, Figure, Key, OperationOutcome, Pair, Purpose, Resolution};
use crate::profile::Entry;

const ACCOUNTS: u64 = 4;
const OPENING_BALANCE: i64 = 1000;
const LARGEST_AMOUNT: i64 = 50;
const READ_EVERY: Duration = Duration::from_millis(100);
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

    async fn transact(
        &self,
        context: &mut Context<'_>,
        order: Order,
        open: StatementId,
        transfer: StatementId,
    ) -> OperationOutcome {
        let Order { from, to, amount } = order;
        let group = from.index / ACCOUNTS;
        let mut is_open = self.opened.current(group) > 0;
        loop {
            let id = context.new_request();
            let (key, request) =
                (|key| CqlValue::Uuid(context.partition(key)), CqlValue::Uuid(id.uuid().unwrap_or_default()));
            let mut values = vec![key(from), key(from), request.clone()];
            if is_open {
                let amount = || CqlValue::BigInt(amount);
                values.extend([amount(), amount(), key(from), amount(), key(to)]);
            } else {
                let change = |account| amount * (i64::from(account == to) - i64::from(account == from));
                values.extend(
                    accounts(from.rows, group)
                        .flat_map(|account| [CqlValue::BigInt(OPENING_BALANCE + change(account)), key(account)]),
                );
            }
            values.extend([request.clone(), key(from), request]);
            // A transaction has no `[applied]`. It returns what its condition saw.
            let applied = |rows: &Rows| {
                let enough = rows.get::<i64>("source.balance").map_or(!is_open, |balance| is_open && balance >= amount);
                rows.has_column("receipt.writer").then(|| enough && signer(rows).is_none())
            };
            let request = Request::Compound(context.prepared(if is_open { transfer } else { open }), &values);
            let attempt = Attempt { id, key: from, action: Action::Conditional, expected: Pair::ABSENT, request };
            match context.attempt_judged(attempt, applied).await {
                Answer::Applied | Answer::Acknowledged(_) => break,
                Answer::Failed => return OperationOutcome::Failed,
                Answer::Rejected(rows) if rows.get::<i64>("source.balance").is_some() == is_open => {
                    return OperationOutcome::Rejected;
                }
                Answer::Rejected(_) => is_open = !is_open,
                Answer::Unknown(unknown) => match context.course(&unknown) {
                    Course::End(outcome) => return outcome,
                    Course::Resend => {}
                    Course::Settle => match self.settle(context, &unknown).await {
                        Some(Resolution::Applied) => break,
                        Some(Resolution::NotApplied) => {}
                        None => return OperationOutcome::Unknown,
                    },
                },
            }
            if !context.retry().await {
                return OperationOutcome::GaveUp;
            }
        }
        self.note_open(context, group);
        OperationOutcome::Ok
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

    /// Signs the transfer's receipt if nobody has, so that a request still in flight can never apply.
    pub async fn settle(&self, context: &Context<'_>, unknown: &Unknown) -> Option<Resolution> {
        let Way::Transaction { fence, .. } = self.way else { return None };
        let (context, start) = (context.apart(Purpose::Settling), unknown.start);
        let transfer = if start.action == Action::Fence { start.expected.request } else { start.request };
        let (partition, mut tried) = (context.partition(start.key), vec![start.request]);
        for _ in 0..3 {
            let id = context.new_request();
            let values = (partition, transfer.uuid(), id.uuid(), partition, transfer.uuid());
            let request = Request::Compound(context.prepared(fence), &values);
            let attempt = Attempt {
                id,
                key: start.key,
                action: Action::Fence,
                expected: Pair { version: 0, request: transfer },
                request,
            };
            let winner = match context
                .attempt_judged(attempt, |rows| rows.has_column("receipt.writer").then(|| signer(rows).is_none()))
                .await
            {
                Answer::Applied => id,
                Answer::Rejected(rows) => signer(&rows).into(),
                _ => {
                    tried.push(id);
                    continue;
                }
            };
            for request in tried {
                context
                    .worker
                    .resolve(request, if request == winner { Resolution::Applied } else { Resolution::NotApplied });
            }
            break;
        }
        unknown.resolution()
    }

    /// Reads groups beside the load, and adds to no operation's time.
    pub async fn watch(&self, context: &Context<'_>) {
        while context.worker.now() < context.worker.timetable.load_end() {
            tokio::time::sleep(READ_EVERY).await;
            let group = self.latest.load(Ordering::Relaxed);
            if group != u64::MAX
                && let Some(sound) = self.examine(context, group).await
            {
                context.count(Figure::GroupReads, 1);
                context.count(Figure::DriftingReads, (!sound).into());
            }
        }
    }

    pub async fn audit(&self, context: &Context<'_>, budget: Duration) {
        // Whichever thread comes first reads them all.
        let groups = std::mem::take(&mut *self.listed.lock().unwrap_or_else(PoisonError::into_inner));
        let worker = context.worker;
        worker.findings.borrow_mut().groups += groups.len() as u64;
        let read = async |group: &u64| match persist(|| self.examine(context, *group)).await {
            Some(_) => worker.findings.borrow_mut().groups_audited += 1,
            None => worker.doubt(Doubt::AuditFailed),
        };
        worker.within(budget, &groups, read).await;
    }

    /// Whether the group's balances are as promised. `None` if a read failed.
    async fn examine(&self, context: &Context<'_>, group: u64) -> Option<bool> {
        let keys: Vec<_> = accounts(context.entry.rows, group).collect();
        let partitions: Vec<_> = keys.iter().map(|key| context.partition(*key)).collect();
        let balances: Vec<Option<i64>> = match self.way {
            Way::Transaction { read, .. } => {
                let rows = context.inspect(read, &partitions).await?;
                (0..ACCOUNTS).map(|account| rows.get(&format!("a{account}.balance"))).collect()
            }
            Way::TwoLwts { read, .. } => {
                let of_account = async |key: &Uuid| {
                    Some(context.inspect(read, &(key,)).await?.get("balance").or(Some(OPENING_BALANCE)))
                };
                futures::future::join_all(partitions.iter().map(of_account)).await.into_iter().collect::<Option<_>>()?
            }
        };
        let (total, promised) = (
            balances.iter().flatten().map(|balance| i128::from(*balance)).sum::<i128>(),
            i128::from(OPENING_BALANCE) * i128::from(ACCOUNTS),
        );
        let kind = if total != promised {
            AnomalyKind::TotalChanged
        } else if balances.iter().flatten().any(|balance| *balance < 0) {
            AnomalyKind::NegativeBalance
        } else {
            return Some(true);
        };
        let shown: Vec<_> =
            balances.iter().map(|balance| balance.map_or("none".into(), |balance| balance.to_string())).collect();
        let seconds = context.worker.now() as f64 / 1e9;
        let detail = format!(
            "At {seconds:.4} s, this account and the next three held {}: {total} of {promised}.",
            shown.join(", ")
        );
        context.worker.findings.borrow_mut().add(Anomaly {
            kind,
            key: keys[0],
            row: None,
            steps: Vec::new(),
            detail: Some(detail),
        });
        Some(false)
    }
}

fn signer(rows: &Rows) -> Option<Uuid> {
    rows.get("receipt.writer")
}

/// One half of a transfer by LWTs. It has no receipt, so an unknown attempt stays unknown.
async fn add(
    context: &mut Context<'_>,
    key: Key,
    amount: i64,
    read: StatementId,
    update: StatementId,
) -> OperationOutcome {
    let partition = context.partition(key);
    let Some(mut rows) = context.inspect(read, &(partition,)).await else { return OperationOutcome::Failed };
    context.next_step();
    loop {
        let before = rows.get::<i64>("balance");
        let after = before.unwrap_or(OPENING_BALANCE).saturating_add(amount);
        if after < 0 {
            return OperationOutcome::Rejected;
        }
        let values: &(dyn SerializeRow + Sync) = &(after, partition, before);
        let (id, request) = (context.new_request(), context.request(update, values));
        match context.attempt(Attempt { id, key, action: Action::Conditional, expected: Pair::ABSENT, request }).await {
            Answer::Applied | Answer::Acknowledged(_) => return OperationOutcome::Ok,
            Answer::Rejected(shown) if context.retry_rejected().await => rows = shown,
            Answer::Rejected(_) => return OperationOutcome::GaveUp,
            Answer::Failed => return OperationOutcome::Failed,
            Answer::Unknown(_) => return OperationOutcome::Unknown,
        }
    }
}
