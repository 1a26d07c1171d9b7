//! `batch`: every kind and size, and whether each kept its promise.

mod audit;
mod counters;
mod layout;
mod ledger;
mod lookup;
mod rows;
mod seats;
mod send;

pub use layout::draw_size;
pub use ledger::Ledger;

use self::counters::Counters;
use self::ledger::{Content, Record};
use self::lookup::LookupTables;
use self::rows::Rows;
use self::seats::Seats;
use super::Context;
use super::catalogue::Catalogue;
use super::register::Register;
use crate::model::{Level, OperationOutcome};
use crate::profile::{Batch, BatchKind, Entry};

pub struct Batches {
    settings: Batch,
    form: Form,
}

enum Form {
    Rows(Rows),
    Lookup(LookupTables),
    Counters(Counters),
    Seats(Seats),
}

/// What a read found of one part of a batch. A part lies in one table and partition, so it is isolated.
#[derive(Debug, Clone, Copy)]
struct Found {
    rows: usize,
    of: usize,
}

impl Batches {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, settings: Batch) -> Self {
        let form = match (settings.kind, settings.lookup) {
            (BatchKind::Counter, _) => Form::Counters(Counters::new(catalogue, entry)),
            (BatchKind::Conditional, _) => Form::Seats(Seats::new(catalogue, entry)),
            (_, Some(lookup)) => Form::Lookup(LookupTables::new(catalogue, entry, lookup)),
            (_, None) => Form::Rows(Rows::new(catalogue, entry, settings.tables)),
        };
        Self { settings, form }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        match &self.form {
            Form::Rows(rows) => rows.write(context, &self.settings).await,
            Form::Lookup(tables) => tables.write(context, self.settings.kind).await,
            Form::Counters(counters) => counters.add(context, &self.settings).await,
            Form::Seats(seats) => seats.reserve(context, self.settings.size).await,
        }
    }

    pub fn register(&self) -> Option<&Register> {
        if let Form::Seats(seats) = &self.form { Some(&seats.register) } else { None }
    }

    fn parts(&self, record: &Record) -> usize {
        match &record.content {
            Content::Rows { partitions, .. } => partitions.len() * self.settings.tables as usize,
            Content::User { change, .. } => change.parts(),
            Content::Seats { .. } => 1,
        }
    }

    /// `None` if the read failed.
    async fn read_part(&self, context: &Context<'_>, record: &Record, part: usize, finally: bool) -> Option<Found> {
        match (&self.form, &record.content) {
            (Form::Rows(rows), Content::Rows { partitions, size }) => {
                rows.read(context, record.id, partitions, *size, part).await
            }
            (Form::Lookup(tables), Content::User { user, change }) => tables.read(context, *user, *change, part).await,
            (Form::Seats(seats), Content::Seats { first, size }) => {
                seats.read(context, record, *first, *size, finally).await
            }
            _ => None,
        }
    }
}

/// The lowest level at which a read must see every acknowledged write.
fn audit_level(commit: Level) -> Level {
    match commit {
        Level::Quorum | Level::EachQuorum | Level::All => Level::Quorum,
        Level::LocalQuorum => Level::LocalQuorum,
        _ => Level::All,
    }
}
