//! `serial_read` and `read`: one row, through Paxos or not.

use super::catalogue::{Catalogue, StatementId};
use super::{Context, cas_update, write};
use crate::model::{Figure, OperationOutcome};
use crate::profile::Entry;

pub struct Read {
    select: StatementId,
}

impl Read {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, versioned: bool) -> Self {
        let select = if versioned {
            cas_update::select(&cas_update::table(catalogue))
        } else {
            format!("SELECT payload FROM {} WHERE key = ?", write::table(catalogue))
        };
        Self { select: catalogue.read("read", entry.read, select) }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        let key = context.choose_key();
        let values = (context.partition(key),);
        let Some(rows) = context.read(key, context.request(self.select, &values)).await else {
            return OperationOutcome::Failed;
        };
        if rows.count() == 0 {
            context.count(Figure::EmptyReads, 1);
        }
        OperationOutcome::Ok
    }
}
