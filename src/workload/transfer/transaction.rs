//! A transfer as one transaction, and how an unknown one is settled.

use scylla::value::CqlValue;
use uuid::Uuid;

use super::{ACCOUNTS, OPENING_BALANCE, Order, Transfer, Way, accounts};
use crate::cluster::{Request, Rows};
use crate::model::{Action, OperationOutcome, Pair, Purpose, Resolution};
use crate::workload::Context;
use crate::workload::attempt::{Answer, Attempt};
use crate::workload::catalogue::StatementId;
use crate::workload::unknowns::{Course, Unknown};

impl Transfer {
    pub(super) async fn transact(
        &self,
        context: &mut Context<'_>,
        order: Order,
        open: StatementId,
        transfer: StatementId,
    ) -> OperationOutcome {
        let Order { from, to, amount } = order;
        let group = from.index / ACCOUNTS;
        let mut is_open = self.opened.current(group) > 0;
        loop {
            let id = context.new_request();
            let (key, request) =
                (|key| CqlValue::Uuid(context.partition(key)), CqlValue::Uuid(id.uuid().unwrap_or_default()));
            let mut values = vec![key(from), key(from), request.clone()];
            if is_open {
                let amount = || CqlValue::BigInt(amount);
                values.extend([amount(), amount(), key(from), amount(), key(to)]);
            } else {
                let change = |account| amount * (i64::from(account == to) - i64::from(account == from));
                values.extend(
                    accounts(from.rows, group)
                        .flat_map(|account| [CqlValue::BigInt(OPENING_BALANCE + change(account)), key(account)]),
                );
            }
            values.extend([request.clone(), key(from), request]);
            // A transaction has no `[applied]`. It returns what its condition saw.
            let applied = |rows: &Rows| {
                let enough = rows.get::<i64>("source.balance").map_or(!is_open, |balance| is_open && balance >= amount);
                rows.has_column("receipt.writer").then(|| enough && signer(rows).is_none())
            };
            let request = Request::Compound(context.prepared(if is_open { transfer } else { open }), &values);
            let attempt = Attempt { id, key: from, action: Action::Conditional, expected: Pair::ABSENT, request };
            match context.attempt_judged(attempt, applied).await {
                Answer::Applied | Answer::Acknowledged(_) => break,
                Answer::Failed => return OperationOutcome::Failed,
                Answer::Rejected(rows) if rows.get::<i64>("source.balance").is_some() == is_open => {
                    return OperationOutcome::Rejected;
                }
                Answer::Rejected(_) => is_open = !is_open,
                Answer::Unknown(unknown) => match context.course(&unknown) {
                    Course::End(outcome) => return outcome,
                    Course::Resend => {}
                    Course::Settle => match self.settle(context, &unknown).await {
                        Some(Resolution::Applied) => break,
                        Some(Resolution::NotApplied) => {}
                        None => return OperationOutcome::Unknown,
                    },
                },
            }
            if !context.retry().await {
                return OperationOutcome::GaveUp;
            }
        }
        self.note_open(context, group);
        OperationOutcome::Ok
    }

    /// Signs the transfer's receipt if nobody has, so that a request still in flight can never apply.
    pub async fn settle(&self, context: &Context<'_>, unknown: &Unknown) -> Option<Resolution> {
        let Way::Transaction { fence, .. } = self.way else { return None };
        let (context, start) = (context.apart(Purpose::Settling), unknown.start);
        let transfer = if start.action == Action::Fence { start.expected.request } else { start.request };
        let (partition, mut tried) = (context.partition(start.key), vec![start.request]);
        for _ in 0..3 {
            let id = context.new_request();
            let values = (partition, transfer.uuid(), id.uuid(), partition, transfer.uuid());
            let request = Request::Compound(context.prepared(fence), &values);
            let attempt = Attempt {
                id,
                key: start.key,
                action: Action::Fence,
                expected: Pair { version: 0, request: transfer },
                request,
            };
            let winner = match context
                .attempt_judged(attempt, |rows| rows.has_column("receipt.writer").then(|| signer(rows).is_none()))
                .await
            {
                Answer::Applied => id,
                Answer::Rejected(rows) => signer(&rows).into(),
                _ => {
                    tried.push(id);
                    continue;
                }
            };
            for request in tried {
                context
                    .worker
                    .resolve(request, if request == winner { Resolution::Applied } else { Resolution::NotApplied });
            }
            break;
        }
        unknown.resolution()
    }
}

fn signer(rows: &Rows) -> Option<Uuid> {
    rows.get("receipt.writer")
}
