//! `write`: a plain insert, the baseline for conditional ones.

use super::Context;
use super::attempt::{Answer, Attempt};
use super::catalogue::{Catalogue, StatementId, using_ttl};
use super::unknowns::Course;
use crate::cluster::Request;
use crate::model::{Action, Key, OperationOutcome, Pair};
use crate::profile::Entry;

pub fn table(catalogue: &mut Catalogue) -> String {
    let table = catalogue.table("plain", "key uuid PRIMARY KEY, payload blob");
    catalogue.populate(&format!("INSERT INTO {table} (key, payload) VALUES (?, ?)"));
    table
}

pub struct Write {
    insert: StatementId,
}

impl Write {
    pub fn new(catalogue: &mut Catalogue, entry: &Entry) -> Self {
        let insert = format!("INSERT INTO {} (key, payload) VALUES (?, ?){}", table(catalogue), using_ttl(entry.ttl));
        Self { insert: catalogue.write("write", insert) }
    }

    pub async fn operate(&self, context: &mut Context<'_>) -> OperationOutcome {
        let key = context.choose_key();
        let values = (context.partition(key), context.payload());
        context.write_plainly(key, context.request(self.insert, &values)).await
    }
}

impl Context<'_> {
    /// Without a condition there is no fence, so an unknown write is not settled.
    pub(super) async fn write_plainly(&mut self, key: Key, request: Request<'_>) -> OperationOutcome {
        loop {
            let attempt =
                Attempt { id: self.new_request(), key, action: Action::Write, expected: Pair::ABSENT, request };
            match self.attempt(attempt).await {
                Answer::Applied | Answer::Acknowledged(_) => return OperationOutcome::Ok,
                Answer::Rejected(_) | Answer::Failed => return OperationOutcome::Failed,
                Answer::Unknown(unknown) => match self.course(&unknown) {
                    Course::Settle => return OperationOutcome::Unknown,
                    Course::End(outcome) => return outcome,
                    Course::Resend if self.retry().await => {}
                    Course::Resend => return OperationOutcome::GaveUp,
                },
            }
        }
    }
}
