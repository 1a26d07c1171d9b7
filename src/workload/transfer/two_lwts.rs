//! The hazard: a transfer as a debit and then a credit.

use scylla::serialize::row::SerializeRow;

use super::OPENING_BALANCE;
use crate::model::{Action, Key, OperationOutcome, Pair};
use crate::workload::Context;
use crate::workload::attempt::{Answer, Attempt};
use crate::workload::catalogue::StatementId;

/// One half of a transfer by LWTs. It has no receipt, so an unknown attempt stays unknown.
pub async fn add(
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
