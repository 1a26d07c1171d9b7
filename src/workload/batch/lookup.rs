//! Users by id and by email, kept in step. Half of all new users later change their email.

use super::ledger::{Content, Fate};
use super::send::{Delivery, Statements};
use super::{Found, audit_level};
use crate::model::{Key, OperationOutcome, RequestId};
use crate::profile::{BatchKind, Entry, Lookup, Reset};
use crate::workload::Context;
use crate::workload::catalogue::{Catalogue, StatementId, using_ttl};

/// The last thing done to a user, which is what the audit looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Create,
    Move,
    /// The email is "changed" to itself.
    Reset,
}

impl Change {
    /// The row by id, the new row by email, and the deletion of the old one. A reset changes nothing that shows.
    pub fn parts(self) -> usize {
        match self {
            Self::Create => 2,
            Self::Move => 3,
            Self::Reset => 1,
        }
    }
}

pub struct LookupTables {
    settings: Lookup,
    by_id: StatementId,
    by_email: StatementId,
    delete: StatementId,
    /// The delete and the insert, each with a timestamp of its own.
    stamped: Option<(StatementId, StatementId)>,
    read_by_id: StatementId,
    read_by_email: StatementId,
}

fn email(user: RequestId, moved: bool) -> String {
    format!("{}@{}.example", user.uuid().unwrap_or_default().simple(), if moved { "new" } else { "old" })
}

impl LookupTables {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry, settings: Lookup) -> Self {
        let ids = catalogue.table("users_by_id", "id uuid PRIMARY KEY, email text, payload blob");
        let emails = catalogue.table("users_by_email", "email text PRIMARY KEY, id uuid, payload blob");
        let (ttl, level) = (using_ttl(entry.ttl), audit_level(entry.commit));
        let insert = |table| format!("INSERT INTO {table} (id, email, payload) VALUES (?, ?, ?){ttl}");
        let stamp = if entry.ttl.is_some() { "AND" } else { "USING" };
        Self {
            settings,
            by_id: catalogue.write("by id", insert(&ids)),
            delete: catalogue.write("the old email", format!("DELETE FROM {emails} WHERE email = ?")),
            by_email: catalogue.write("the new email", insert(&emails)),
            stamped: (settings.reset == Reset::Timestamps).then(|| {
                let delete =
                    catalogue.write("reset", format!("DELETE FROM {emails} USING TIMESTAMP ? WHERE email = ?"));
                (delete, catalogue.write("reset", format!("{} {stamp} TIMESTAMP ?", insert(&emails))))
            }),
            read_by_id: catalogue.read("audit", level, format!("SELECT email FROM {ids} WHERE id = ?")),
            read_by_email: catalogue.read("audit", level, format!("SELECT id FROM {emails} WHERE email = ?")),
        }
    }

    pub async fn write(&self, context: &mut Context<'_>, kind: BatchKind) -> OperationOutcome {
        let (id, mover) = (context.new_request(), context.ledger().borrow_mut().movers.pop());
        let (user, change) = match mover {
            None => (id, Change::Create),
            Some(user) if context.chance(self.settings.same_email) => (user, Change::Reset),
            Some(user) => (user, Change::Move),
        };
        let (old, new) = (email(user, false), email(user, change == Change::Move));
        let mut statements = Statements::default();
        let row = (user.uuid(), new.clone(), statements.payload(context));
        statements.add(context, self.by_id, row);
        let payload = statements.payload(context);
        if let (Change::Reset, Some((delete, insert))) = (change, self.stamped) {
            statements.add(context, delete, (context.worker.timestamp(), old));
            statements.add(context, insert, (user.uuid(), new, payload, context.worker.timestamp()));
        } else {
            if change == Change::Move || change == Change::Reset && self.settings.reset == Reset::DeleteInsert {
                statements.add(context, self.delete, (old,));
            }
            statements.add(context, self.by_email, (user.uuid(), new, payload));
        }

        let key = Key { rows: context.entry.rows, index: user.local() };
        let record = context.open_record(id, key, Content::User { user, change });
        let delivered = context.deliver(Delivery { kind, key, spread: true }, &statements, drop).await;
        // A batch that the reader holds must stay the user's last, or the move would look like its undoing.
        let watched = context.ledger().borrow().for_reader.as_ref().is_some_and(|held| held.id == id);
        if change == Change::Create && delivered.fate == Fate::Acknowledged && !watched && context.chance(0.5) {
            context.ledger().borrow_mut().movers.push(user);
        } else {
            context.close_record(record, delivered.fate);
        }
        delivered.outcome
    }

    pub async fn read(&self, context: &Context<'_>, user: RequestId, change: Change, part: usize) -> Option<Found> {
        let has_row =
            async |moved| Some(context.inspect(self.read_by_email, &(email(user, moved),)).await?.count() > 0);
        let moved = change == Change::Move;
        let done = match part {
            0 => has_row(moved).await?,
            1 => context.inspect(self.read_by_id, &(user.uuid(),)).await?.get("email") == Some(email(user, moved)),
            _ => !has_row(false).await?,
        };
        Some(Found { rows: done.into(), of: 1 })
    }
}
