//! `lease`: acquire, renew and release.
//!
//! Only the holder's cell has a TTL. The version never expires, so the one that an acquire makes is a
//! fencing token that never goes back.

use uuid::Uuid;

use super::Context;
use super::attempt::{Attempt, pair_in};
use super::catalogue::{Catalogue, StatementId, using_ttl};
use super::register::{IF_PAIR, Register, SET_PAIR, Swap, Written};
use crate::check::RowRules;
use crate::cluster::Rows;
use crate::model::{Action, Figure, Key, OperationOutcome, Pair, nanos};
use crate::profile::{Entry, Guard};

/// Sets a lease's resource apart from the lease, among the same rows.
const RESOURCE: u64 = 1 << 32;

pub struct Lease {
    pub register: Register,
    read: StatementId,
    hold: StatementId,
    release: StatementId,
    renewals: u32,
    resource: Option<(Guard, StatementId)>,
}

impl Lease {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, renewals: u32, resource: Option<Guard>) -> Self {
        let table = catalogue
            .table("leases", "key uuid PRIMARY KEY, version bigint, request uuid, holder uuid, fencing_token bigint");
        catalogue.populate(&format!("INSERT INTO {table} (key, version, request) VALUES (?, 1, ?)"));
        let read = format!("SELECT version, request, fencing_token FROM {table} WHERE key = ?");
        let hold = format!(
            "BEGIN BATCH UPDATE {table} {SET_PAIR} WHERE key = ? {IF_PAIR} AND holder = ?; \
             UPDATE {table}{} SET holder = ? WHERE key = ?; APPLY BATCH",
            using_ttl(entry.ttl)
        );
        let release = format!("UPDATE {table} {SET_PAIR}, holder = null WHERE key = ? {IF_PAIR} AND holder = ?");
        let write = format!("UPDATE {table} {SET_PAIR}, fencing_token = ? WHERE key = ? {IF_PAIR}");
        let lease = Self {
            read: catalogue.read("read", entry.read, read),
            hold: catalogue.write("acquire and renew", hold),
            release: catalogue.write("release", release),
            renewals,
            resource: resource.map(|guard| (guard, catalogue.write("write the resource", write))),
            register: Register::new(catalogue, entry, &table),
        };
        catalogue.rules = Some(RowRules { lease_ttl_ns: entry.ttl.map(nanos), ..RowRules::default() });
        lease
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        self.cycle(context).await.err().unwrap_or(OperationOutcome::Ok)
    }

    async fn cycle(&self, context: &mut Context<'_>) -> Result<(), OperationOutcome> {
        let (key, me) = (context.choose_key(), context.new_request().uuid());
        let free = pair_in(&self.read(context, key).await?);
        let mut held = self.step(context, key, Action::Acquire, free, me).await?;
        let token = held.version;
        context.think().await;
        if let Some((guard, statement)) = self.resource {
            self.write_resource(context, Key { index: key.index | RESOURCE, ..key }, token, guard, statement).await?;
        }
        for _ in 0..self.renewals {
            held = self.step(context, key, Action::Renew, held, me).await?;
            context.think().await;
        }
        self.step(context, key, Action::Release, held, me).await.map(drop)
    }

    async fn read(&self, context: &Context<'_>, key: Key) -> Result<Rows, OperationOutcome> {
        context.read(key, context.request(self.read, &(context.partition(key),))).await.ok_or(OperationOutcome::Failed)
    }

    /// Returns the pair that the step wrote.
    async fn step(
        &self,
        context: &mut Context<'_>,
        key: Key,
        action: Action,
        mut expected: Pair,
        me: Option<Uuid>,
    ) -> Result<Pair, OperationOutcome> {
        let (partition, holder) = (context.partition(key), me.filter(|_| action != Action::Acquire));
        context.next_step();
        loop {
            let Swap { id, version, request, old_version, old_request } = Swap::new(context, expected);
            let hold = (version, request, partition, old_version, old_request, holder, me, partition);
            let release = (version, request, partition, old_version, old_request, holder);
            let request = match action {
                Action::Release => context.request(self.release, &release),
                _ => context.request(self.hold, &hold),
            };
            let again = match self.register.write(context, Attempt { id, key, action, expected, request }).await {
                Written::Applied => return Ok(expected.next(id)),
                Written::Ended(outcome) => return Err(outcome),
                Written::Rejected(rows) if rows.get::<Uuid>("holder") != holder => {
                    if holder.is_some() {
                        context.count(Figure::LeasesLost, 1);
                    }
                    return Err(OperationOutcome::Rejected);
                }
                Written::Rejected(rows) => {
                    expected = pair_in(&rows);
                    context.retry_rejected().await
                }
                Written::Ignored => context.retry().await,
                Written::Lost | Written::Fenced if context.retry().await => {
                    expected = pair_in(&self.read(context, key).await?);
                    true
                }
                Written::Lost | Written::Fenced => false,
            };
            if !again {
                return Err(OperationOutcome::GaveUp);
            }
        }
    }

    /// The resource keeps the token of its last writer. A fenced one refuses a lower token.
    async fn write_resource(
        &self,
        context: &mut Context<'_>,
        key: Key,
        token: u64,
        guard: Guard,
        statement: StatementId,
    ) -> Result<(), OperationOutcome> {
        context.next_step();
        loop {
            let row = self.read(context, key).await?;
            let overtaken = row.get::<i64>("fencing_token").is_some_and(|last| last > token.cast_signed());
            if overtaken && guard == Guard::Fenced {
                context.count(Figure::FencedOffWrites, 1);
                return Err(OperationOutcome::Rejected);
            }
            let expected = pair_in(&row);
            let Swap { id, version, request, old_version, old_request } = Swap::new(context, expected);
            let values = (version, request, token.cast_signed(), context.partition(key), old_version, old_request);
            let attempt =
                Attempt { id, key, action: Action::Swap, expected, request: context.request(statement, &values) };
            let again = match self.register.write(context, attempt).await {
                Written::Applied => {
                    context.count(Figure::ZombieWrites, overtaken.into());
                    return Ok(());
                }
                Written::Ended(outcome) => return Err(outcome),
                Written::Rejected(_) => context.retry_rejected().await,
                Written::Ignored | Written::Lost | Written::Fenced => context.retry().await,
            };
            if !again {
                return Err(OperationOutcome::GaveUp);
            }
        }
    }
}
