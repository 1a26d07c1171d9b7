//! `claim`: take a name with `INSERT ... IF NOT EXISTS`.

use std::sync::Arc;

use rand::RngExt;
use smallvec::SmallVec;

use super::Context;
use super::attempt::{Attempt, pair_in};
use super::catalogue::{Catalogue, StatementId, using_ttl};
use super::dataset::TAKEN;
use super::keys::Generations;
use super::register::{Fence, Register, Written};
use crate::check::RowRules;
use crate::model::{Action, Key, OperationOutcome, Pair, nanos};
use crate::profile::Entry;

pub struct Claim {
    pub register: Register,
    pub table: String,
    insert: StatementId,
    generations: Arc<Generations>,
    /// The share of claims that go for a name of the dataset.
    taken: f64,
}

impl Claim {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, generations: Arc<Generations>, taken: f64) -> Self {
        let table = catalogue.table("claims", "key uuid PRIMARY KEY, request uuid, payload blob");
        catalogue.populate(&format!("INSERT INTO {table} (key, request, payload) VALUES (?, ?, ?)"));
        let ttl = using_ttl(entry.ttl);
        let insert = format!("INSERT INTO {table} (key, request, payload) VALUES (?, ?, ?) IF NOT EXISTS{ttl}");
        let insert = catalogue.write("claim and fence", insert);
        let read =
            catalogue.read("settle and audit", entry.serial, format!("SELECT request FROM {table} WHERE key = ?"));
        catalogue.rules =
            Some(RowRules { written_once: true, pair_ttl_ns: entry.ttl.map(nanos), ..RowRules::default() });
        Self { register: Register::with(read, Fence::Claim(insert)), table, insert, generations, taken }
    }

    pub fn open_name(&self, context: &Context) -> Key {
        let slot = context.choose_key();
        Key { index: self.generations.open_name(slot.index, context.worker.identity), ..slot }
    }

    pub fn close(&self, context: &Context, name: Key) {
        self.generations.close_name(name.index, context.worker.identity);
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        if let Some(dataset) = context.worker.mix.plan.dataset.as_ref().filter(|_| context.chance(self.taken)) {
            let index = TAKEN | context.worker.random.borrow_mut().random_range(0..dataset.rows);
            return self.claim(context, Key { rows: context.entry.rows, index }).await;
        }
        let name = self.open_name(context);
        let outcome = self.claim(context, name).await;
        self.close(context, name);
        outcome
    }

    async fn claim(&self, context: &mut Context<'_>, key: Key) -> OperationOutcome {
        let mut lost = SmallVec::<[_; 1]>::new();
        loop {
            let id = context.new_request();
            let values = (context.partition(key), id.uuid(), context.payload());
            let request = context.request(self.insert, &values);
            let attempt = Attempt { id, key, action: Action::Swap, expected: Pair::ABSENT, request };
            match self.register.write(context, attempt).await {
                Written::Applied | Written::Fenced => return OperationOutcome::Ok,
                Written::Rejected(rows) if lost.contains(&pair_in(&rows).request) => return OperationOutcome::Ok,
                Written::Rejected(_) => return OperationOutcome::Rejected,
                Written::Ended(outcome) => return outcome,
                Written::Lost => lost.push(id),
                Written::Ignored => {}
            }
            if !context.retry().await {
                return OperationOutcome::GaveUp;
            }
        }
    }
}
