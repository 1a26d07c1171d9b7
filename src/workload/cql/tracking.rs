//! What a table's request and version columns make possible: resolving unknowns, and the checker.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, bail, ensure};
use scylla::value::CqlValue;

use super::compile::{Binding, Bound, Source, Step, listed};
use super::rows::TableRows;
use crate::check::RowRules;
use crate::cluster::Rows;
use crate::cql::{Clause, Column, add_to, identifier, request_from, request_value, whole_number};
use crate::model::{Key, Pair, Purpose, RequestId, Resolution, nanos};
use crate::profile::{Entry, Fill};
use crate::workload::Context;
use crate::workload::catalogue::{Catalogue, StatementId};
use crate::workload::register::{Fence, Register};
use crate::workload::unknowns::Unknown;

const SETTLING_READS: u32 = 5;
const SIGHTINGS_OF_A_THREAD: usize = 1 << 14;

pub enum Tracking {
    None,
    Request(ByRequest),
    Pair(Register),
}

/// The names under which a user's table keeps the pair.
#[derive(Debug, Clone)]
pub struct PairColumns {
    pub version: String,
    pub request: String,
}

impl PairColumns {
    /// `None` if the reply has a row, but not both columns.
    pub fn pair_in(&self, rows: &Rows) -> Option<Pair> {
        let both = rows.has_column(&self.version) && rows.has_column(&self.request);
        (both || rows.shows_no_row())
            .then(|| Self::pair(rows.get(&self.version).as_ref(), rows.get(&self.request).as_ref()))
    }

    /// A row that starts at version 0 counts as absent, whoever made it.
    pub fn pair(version: Option<&CqlValue>, request: Option<&CqlValue>) -> Pair {
        match version.and_then(whole_number) {
            Some(version @ 1..) => Pair { version: version.cast_unsigned(), request: request_from(request) },
            _ => Pair::ABSENT,
        }
    }
}

/// A table with both columns, as a [`Register`] needs it.
pub struct Tracked {
    pub rows: Arc<TableRows>,
    version: Column,
    request: Column,
}

impl Tracked {
    /// An absent row has a null version, and one that the application has just made may have 0.
    pub fn fence_values(&self, key: Key, expected: Pair, id: RequestId) -> Vec<Option<CqlValue>> {
        let version = |number: u64| add_to(&self.version.kind, None, number.cast_signed());
        let new = [version(expected.next(id).version), request_value(&self.request.kind, id)];
        let old = [version(expected.version), version(expected.version).filter(|_| expected.version > 0)];
        new.into_iter().chain(self.rows.key_values(key)).chain(old).collect()
    }
}

impl Tracking {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, rows: &Arc<TableRows>, steps: &[Step]) -> Result<Self> {
        for (index, step) in steps.iter().enumerate() {
            step.statements.iter().try_for_each(|bound| check_write(step, bound, &steps[..index], rows))?;
        }
        let Some(request) = rows.request_column.clone() else { return Ok(Self::None) };
        let (table, key, request_name) =
            (rows.name.cql(), listed(rows.tracked_key(), " AND ", |name| name + " = ?"), identifier(&request.name));
        let Some(version) = rows.version_column.clone() else {
            let read = catalogue.read(
                "settle",
                entry.serial,
                format!("SELECT {request_name} FROM {table} WHERE {key} LIMIT 1"),
            );
            let mut writes = steps
                .iter()
                .flat_map(|step| &step.statements)
                .filter(|bound| bound.parsed.writes && *bound.parsed.table(0) == rows.name);
            let sees_request = |bound: &Bound| bound.parsed.if_not_exists || has(bound, Clause::Condition, &request, 0);
            rows.sightings.every_writer_looks.fetch_and(writes.all(sees_request), Ordering::Relaxed);
            return Ok(Self::Request(ByRequest { rows: rows.clone(), column: request.name, read }));
        };
        ensure!(
            version.is_static == request.is_static,
            "the version and request columns must both be static, or neither"
        );

        let version_name = identifier(&version.name);
        let read = catalogue.read(
            "settle and audit",
            entry.serial,
            format!("SELECT {version_name}, {request_name} FROM {table} WHERE {key} LIMIT 1"),
        );
        let fence = catalogue.write(
            "fence",
            format!(
                "UPDATE {table} SET {version_name} = ?, {request_name} = ? WHERE {key} IF {version_name} IN (?, ?)"
            ),
        );
        // A row that was there before may expire at any moment.
        let ttl = rows.table.default_ttl_s;
        let pair_ttl_ns = (ttl > 0).then_some(if rows.source.is_listed() || catalogue.has_dataset() {
            0
        } else {
            ttl * 1_000_000_000
        });
        catalogue.rules = Some(RowRules { inherited: true, pair_ttl_ns, ..RowRules::default() });
        catalogue.pair_columns = Some(PairColumns { version: version.name.clone(), request: request.name.clone() });
        Ok(Self::Pair(Register::with(
            read,
            Fence::Users(fence, Box::new(Tracked { rows: rows.clone(), version, request })),
        )))
    }
}

/// Whether a marker in the clause gives the column what was read of it, plus `add`.
fn has(bound: &Bound, clause: Clause, column: &Column, add: i64) -> bool {
    let wanted = Source::Given(Fill::Read { column: column.name.clone(), add, next_of: Vec::new() });
    bound.bindings.iter().any(|binding| stands_for(binding, clause, column) && binding.source == wanted)
}

fn stands_for(binding: &Binding, clause: Clause, column: &Column) -> bool {
    binding.marker.clause == clause && binding.marker.column.as_ref() == Some(&column.name)
}

/// A write that breaks the contract would make the checker, or a resolution, wrong. So it is refused.
fn check_write(step: &Step, bound: &Bound, earlier: &[Step], main: &Arc<TableRows>) -> Result<()> {
    let tracked = bound.bindings.iter().map(|binding| &binding.table).find(|rows| rows.request_column.is_some());
    let Some((rows, Some(request))) = tracked.filter(|_| bound.parsed.writes).map(|rows| (rows, &rows.request_column))
    else {
        return Ok(());
    };
    let (name, column) = (&rows.name, &request.name);
    let any = |test: &dyn Fn(&Bound) -> bool| step.statements.iter().any(test);
    ensure!(
        step.conditional && Arc::ptr_eq(rows, main),
        "{name} has a request column, so each write to it must be conditional, on the operation's first such table"
    );
    ensure!(
        step.settings.select.is_none(),
        "{name} has a request column, so a write to it has one row, and no `select`"
    );
    ensure!(
        !bound.parsed.deletes && !bound.parsed.expires,
        "a DELETE or a TTL would erase `{column}` of {name}, by which writes are known"
    );
    let sets_request = |bound: &Bound| {
        bound.bindings.iter().any(|binding| {
            stands_for(binding, Clause::Assignment, request) && binding.source == Source::Given(Fill::RequestId)
        })
    };
    ensure!(any(&sets_request), "each write to {name} must set its request column: add `{column} = :{column}`");
    let key_is_own =
        |key: &Column| bound.bindings.iter().any(|binding| binding.source == Source::Column(key.name.clone()));
    if let Some(key) = rows.tracked_key().find(|key| !key_is_own(key)) {
        bail!("{name} has a request column, so `{}` needs a marker with its default value", key.name);
    }

    let Some(version) = &rows.version_column else { return Ok(()) };
    let number = &version.name;
    ensure!(
        any(&|bound| has(bound, Clause::Assignment, version, 1)),
        "each write to {name} must raise its version: add `{number} = :next_{number}`"
    );
    let reads_both = earlier.iter().flat_map(|step| &step.statements).any(|read| shows_pair(read, rows));
    ensure!(
        if any(&|bound| bound.parsed.if_not_exists) {
            !reads_both
        } else {
            reads_both && any(&|bound| has(bound, Clause::Condition, version, 0))
        },
        "each write to {name} must either be IF NOT EXISTS, or follow a step that selects `{number}` and `{column}` by the whole key, and have `IF {number} = :{number}`"
    );
    Ok(())
}

/// Whether a read gives the pair of the operation's own row.
pub fn shows_pair(read: &Bound, rows: &TableRows) -> bool {
    let selects = |column: &Option<Column>| column.as_ref().is_some_and(|column| read.parsed.selects(&column.name));
    let named = |key: &Column| read.bindings.iter().any(|binding| binding.source == Source::Column(key.name.clone()));
    let by_key_alone = read.parsed.where_clause().matches('=').count() == rows.tracked_key().count()
        && !read.parsed.where_clause().contains(['<', '>']);
    *read.parsed.table(0) == rows.name
        && selects(&rows.version_column)
        && selects(&rows.request_column)
        && rows.tracked_key().all(named)
        && by_key_alone
}

/// The latest of this loader's requests that any reply has shown, for a table without a version.
pub struct Sightings {
    /// One past the sequence, in a ring for each thread.
    cells: Vec<AtomicU64>,
    /// No write can replace a request without a reply having shown it first.
    every_writer_looks: std::sync::atomic::AtomicBool,
}

impl Sightings {
    pub fn new(threads: u16) -> Self {
        Self {
            cells: (0..usize::from(threads) * SIGHTINGS_OF_A_THREAD).map(|_| 0.into()).collect(),
            every_writer_looks: true.into(),
        }
    }

    fn cell(&self, id: RequestId) -> Option<&AtomicU64> {
        self.cells
            .get(usize::from(id.thread()) * SIGHTINGS_OF_A_THREAD + id.sequence() as usize % SIGHTINGS_OF_A_THREAD)
    }

    /// `None` once a later request has taken its cell.
    fn has_seen(&self, id: RequestId) -> Option<bool> {
        let held = self.cell(id)?.load(Ordering::SeqCst);
        (held <= id.sequence() + 1).then_some(held == id.sequence() + 1)
    }
}

pub struct ByRequest {
    rows: Arc<TableRows>,
    pub column: String,
    read: StatementId,
}

impl ByRequest {
    pub fn note(&self, context: &Context, rows: &Rows) -> RequestId {
        let (id, identity) = (request_from(rows.get(&self.column).as_ref()), context.worker.identity);
        if let Some(cell) =
            self.rows.sightings.cell(id).filter(|_| (id.run(), id.loader()) == (identity.run, identity.loader))
        {
            cell.fetch_max(id.sequence() + 1, Ordering::SeqCst);
        }
        id
    }

    /// Without a version there is no fence, and a request that nobody saw may have been written over.
    pub async fn settle(&self, context: &Context<'_>, unknown: &Unknown) -> Option<Resolution> {
        let (context, worker, start, sightings) =
            (context.apart(Purpose::Settling), context.worker, unknown.start, &self.rows.sightings);
        let (values, deadline) = (self.rows.key_values(start.key), worker.now() + nanos(context.entry.timeout));
        for _ in 0..SETTLING_READS {
            if unknown.resolution().is_some() || worker.now() > deadline {
                break;
            }
            let Some(rows) = context.inspect(self.read, &values).await else { continue };
            let (shown, seen) = (self.note(&context, &rows), sightings.has_seen(start.request));
            let untouched = shown == start.expected.request;
            let watched =
                seen.is_some() && sightings.every_writer_looks.load(Ordering::Relaxed) && worker.identity.loaders == 1;
            if shown == start.request || seen == Some(true) {
                worker.resolve(start.request, Resolution::Applied);
            } else if (untouched || watched)
                && unknown.failure.cause.is_reply()
                && worker.mix.reads_ordered
                && self.rows.table.default_ttl_s == 0
            {
                worker.resolve(start.request, Resolution::NotApplied);
            }
            break;
        }
        unknown.resolution()
    }
}
