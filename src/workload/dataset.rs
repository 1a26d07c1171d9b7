//! Rows that outlive a run: where their keys come from, and how they are filled.

use std::time::Duration;

use scylla::serialize::row::SerializeRow;
use scylla::value::CqlValue;
use uuid::Uuid;

use super::attempt::{Answer, Attempt};
use super::catalogue::StatementId;
use super::mix::Workload;
use super::{Context, Mix};
use crate::model::{Action, Key, Pair, RequestId, RunId, name_bits};
use crate::profile::{Entry, Plan};

/// In a name's index: it is one of the dataset's, and not a fresh one.
pub const TAKEN: u64 = 1 << 63;
const TRIES: u32 = 8;

/// What takes the run's place in the keys of a dataset.
pub fn dataset_id(plan: &Plan) -> Option<RunId> {
    plan.dataset.as_ref().map(|dataset| RunId::named(&dataset.name))
}

/// Where one entry's keys begin.
#[derive(Clone, Copy)]
pub struct Prefix {
    /// By the entry's name, so that the dataset fits whatever its place in the mix.
    dataset: Option<(RunId, u16)>,
    only_taken: bool,
}

impl Prefix {
    pub fn new(plan: &Plan, entry: &Entry, populated: bool, only_taken: bool) -> Self {
        Self {
            dataset: dataset_id(plan).filter(|_| populated).map(|id| (id, name_bits(&entry.name) as u16)),
            only_taken,
        }
    }
}

impl Mix {
    /// The value of a built-in table's `key` column.
    pub(super) fn partition(&self, key: Key) -> Uuid {
        match self.prefixes.get(usize::from(key.rows)) {
            Some(Prefix { dataset: Some((id, part)), only_taken }) if !only_taken || key.index & TAKEN != 0 => {
                id.uuid(*part, key.index & !TAKEN)
            }
            _ => self.run.uuid(key.rows, key.index),
        }
    }

    /// The name under which an entry's progress is kept, if it has rows in the dataset.
    pub fn dataset_part(&self, entry: &Entry) -> Option<String> {
        let catalogue = &self.catalogues[entry.index];
        let inserts = catalogue.populate.iter().map(|statement| catalogue.statements[statement.0].cql.as_str());
        (!catalogue.populate.is_empty())
            .then(|| format!("{} {:08x}", entry.name, name_bits(&inserts.collect::<String>()) as u32))
    }
}

impl Context<'_> {
    /// Writes one key of the dataset. False if that keeps failing.
    pub async fn populate(&self, index: u64) -> bool {
        let mix = &self.worker.mix;
        let writer = dataset_id(&mix.plan).map_or(RequestId::NONE, |id| RequestId::new(id, 0, 0, index));
        if let Workload::Cql(cql) = &mix.workloads[self.entry.index] {
            return cql.populate(self, index, writer).await;
        }
        let Some(&statement) = mix.catalogues[self.entry.index].populate.first() else { return true };
        let value = |column: &str| match column {
            "key" => Some(CqlValue::Uuid(self.partition(Key { rows: self.entry.rows, index: index | TAKEN }))),
            "request" => writer.uuid().map(CqlValue::Uuid),
            _ => Some(CqlValue::Blob(self.payload().to_vec())),
        };
        let values: Vec<_> =
            self.prepared(statement).get_variable_col_specs().iter().map(|marker| value(marker.name())).collect();
        self.fill(statement, &values).await
    }

    /// With its fixed timestamp, the write can safely be sent again.
    pub(super) async fn fill(&self, statement: StatementId, values: &(dyn SerializeRow + Sync)) -> bool {
        for tries in 0..TRIES {
            let request = self.request(statement, values);
            let attempt = Attempt {
                id: self.new_request(),
                key: Key::NONE,
                action: Action::Write,
                expected: Pair::ABSENT,
                request,
            };
            if let Answer::Acknowledged(_) = self.attempt(attempt).await {
                return true;
            }
            tokio::time::sleep(Duration::from_millis(50 << tries)).await;
        }
        false
    }
}
