//! Reads groups, during the load and after it, and holds their balances against the promise.

use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::Duration;

use uuid::Uuid;

use super::{ACCOUNTS, OPENING_BALANCE, Transfer, Way, accounts};
use crate::model::{Anomaly, AnomalyKind, Doubt, Figure};
use crate::workload::Context;
use crate::workload::closing::persist;

const READ_EVERY: Duration = Duration::from_millis(100);

impl Transfer {
    /// Reads groups beside the load, and adds to no operation's time.
    pub async fn watch(&self, context: &Context<'_>) {
        while context.worker.now() < context.worker.timetable.load_end() {
            tokio::time::sleep(READ_EVERY).await;
            let group = self.latest.load(Ordering::Relaxed);
            if group != u64::MAX
                && let Some(sound) = self.examine(context, group).await
            {
                context.count(Figure::GroupReads, 1);
                context.count(Figure::DriftingReads, (!sound).into());
            }
        }
    }

    pub async fn audit(&self, context: &Context<'_>, budget: Duration) {
        // Whichever thread comes first reads them all.
        let groups = std::mem::take(&mut *self.listed.lock().unwrap_or_else(PoisonError::into_inner));
        let worker = context.worker;
        worker.findings.borrow_mut().groups += groups.len() as u64;
        let read = async |group: &u64| match persist(|| self.examine(context, *group)).await {
            Some(_) => worker.findings.borrow_mut().groups_audited += 1,
            None => worker.doubt(Doubt::AuditFailed),
        };
        worker.within(budget, &groups, read).await;
    }

    /// Whether the group's balances are as promised. `None` if a read failed.
    async fn examine(&self, context: &Context<'_>, group: u64) -> Option<bool> {
        let keys: Vec<_> = accounts(context.entry.rows, group).collect();
        let partitions: Vec<_> = keys.iter().map(|key| context.partition(*key)).collect();
        let balances: Vec<Option<i64>> = match self.way {
            Way::Transaction { read, .. } => {
                let rows = context.inspect(read, &partitions).await?;
                (0..ACCOUNTS).map(|account| rows.get(&format!("a{account}.balance"))).collect()
            }
            Way::TwoLwts { read, .. } => {
                let of_account = async |key: &Uuid| {
                    Some(context.inspect(read, &(key,)).await?.get("balance").or(Some(OPENING_BALANCE)))
                };
                futures::future::join_all(partitions.iter().map(of_account)).await.into_iter().collect::<Option<_>>()?
            }
        };
        let (total, promised) = (
            balances.iter().flatten().map(|balance| i128::from(*balance)).sum::<i128>(),
            i128::from(OPENING_BALANCE) * i128::from(ACCOUNTS),
        );
        let kind = if total != promised {
            AnomalyKind::TotalChanged
        } else if balances.iter().flatten().any(|balance| *balance < 0) {
            AnomalyKind::NegativeBalance
        } else {
            return Some(true);
        };
        let shown: Vec<_> =
            balances.iter().map(|balance| balance.map_or("none".into(), |balance| balance.to_string())).collect();
        let seconds = context.worker.now() as f64 / 1e9;
        let detail = format!(
            "At {seconds:.4} s, this account and the next three held {}: {total} of {promised}.",
            shown.join(", ")
        );
        context.worker.findings.borrow_mut().add(Anomaly {
            kind,
            key: keys[0],
            row: None,
            steps: Vec::new(),
            detail: Some(detail),
        });
        Some(false)
    }
}
