//! A profile with every default filled in and every rule checked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::batch::{Batch, BatchKind};
use super::contention::Keys;
use super::file::{Arrivals, Form, Guard, Jitter, LabNeeds, OnUnknown, Op, Profile, Replication, Routing};
use super::script::{Script, Step};
use super::tables::TablePlan;
use crate::cql::{Definition, Name};
use crate::model::{Fault, Level, Schedule, SerialLevel, Threshold, TransactionalMode};

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    /// Written out, this resolves to the same plan.
    pub profile: Profile,
    pub name: String,
    pub keyspace: String,
    pub replication: Option<Replication>,
    pub transactional_mode: TransactionalMode,
    pub seed: u64,
    pub warmup: Duration,
    pub length: Length,
    pub drain: Duration,
    pub interval: Duration,
    pub threads: u16,
    pub arrivals: Arrivals,
    pub groups: Vec<Group>,
    pub entries: Vec<Entry>,
    pub thresholds: Vec<Threshold>,
    pub abort_if: Vec<Threshold>,
    pub schema: Vec<Definition>,
    pub tables: BTreeMap<Name, TablePlan>,
    pub dataset: Option<Dataset>,
    pub check: Option<Check>,
    pub lab: LabNeeds,
    /// In order of time, counted from the end of the warm-up.
    pub faults: Vec<(Duration, Fault)>,
}

impl Plan {
    pub fn on_accord(&self) -> bool {
        self.transactional_mode.is_accord()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.entries
            .iter()
            .flat_map(|entry| if let Operation::Cql(script) = &entry.operation { &script.steps[..] } else { &[] })
    }

    pub fn users_tables(&self) -> BTreeSet<&Name> {
        self.steps().flat_map(Step::tables).collect()
    }

    /// The profile's own is among them only if something lies in it.
    pub fn keyspaces(&self) -> Vec<String> {
        let own = self.dataset.is_some() || self.entries.iter().any(|entry| entry.op != Op::Cql);
        let named = self.users_tables().into_iter().chain(self.schema.iter().map(|definition| &definition.name));
        named
            .map(|name| &name.keyspace)
            .chain(own.then_some(&self.keyspace))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .cloned()
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    pub name: String,
    pub rows: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Length {
    Duration(Duration),
    Operations(u64),
}

impl Length {
    pub fn duration(self) -> Option<Duration> {
        if let Self::Duration(duration) = self { Some(duration) } else { None }
    }

    pub fn operations(self) -> Option<u64> {
        if let Self::Operations(count) = self { Some(count) } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Check {
    pub keys: usize,
    pub audit: Duration,
}

/// Workers that share one rate and one concurrency: the weighted mix, or an entry with its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    /// Entries with their weights, all above zero.
    pub members: Vec<(usize, f64)>,
    /// Its mean over the measured time.
    pub rate: Option<f64>,
    pub schedule: Option<Schedule>,
    pub concurrency: u32,
    /// The concurrency was not given, but follows from rate and timeout.
    pub derived_cap: bool,
    /// Writers are numbered through all groups.
    pub first_writer: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub index: usize,
    pub name: String,
    pub op: Op,
    pub operation: Operation,
    /// The entry that owns the rows which this one uses.
    pub rows: u16,
    pub keys: Keys,
    pub serial: SerialLevel,
    pub commit: Level,
    pub read: Level,
    pub routing: Routing,
    pub dc: Option<String>,
    pub retry: Retry,
    pub timeout: Duration,
    pub on_unknown: OnUnknown,
    pub payload: usize,
    pub ttl: Option<Duration>,
    pub think: Duration,
    pub shards: u64,
    pub one_owner: bool,
}

impl Entry {
    pub fn is_conditional(&self) -> bool {
        match &self.operation {
            Operation::Cql(script) => script.steps.iter().any(Step::is_conditional),
            Operation::Read { .. } | Operation::Write | Operation::ReadCheckWrite { .. } => false,
            Operation::Batch(batch) => batch.kind == BatchKind::Conditional,
            _ => true,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operation {
    Claim {
        taken: f64,
    },
    CasUpdate,
    UpdateIfExists {
        missing: f64,
    },
    DeleteIf {
        on_column: bool,
    },
    Lease {
        renewals: u32,
        resource: Option<Guard>,
    },
    /// `serial_read` and `read`, of the rows of a `cas_update` or of a `write`.
    Read {
        versioned: bool,
    },
    Write,
    ReadCheckWrite {
        form: Form,
        clock_behind: Duration,
    },
    Batch(Batch),
    /// One transaction if `atomic`, or else two LWTs.
    Transfer {
        atomic: bool,
    },
    Cql(Script),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Retry {
    pub attempts: u32,
    pub backoff: Duration,
    pub max_backoff: Duration,
    pub jitter: Jitter,
}
