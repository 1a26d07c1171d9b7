//! What a worker does beside and after the load: watch batches, settle what is still unknown, and audit.

use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};

use super::mix::Workload;
use super::{Context, Worker};
use crate::model::{Doubt, Key, Purpose, nanos};

pub(super) const AT_ONCE: usize = 32;
const READ_TRIES: u32 = 4;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(250);

impl Worker {
    pub async fn settle_the_rest(&self) {
        // By key, one after another: the first fence on a key decides all that wait for the same version.
        let mut open = self.open_unknowns();
        open.sort_by_key(|unknown| unknown.start.key);
        let keys = stream::iter(open.chunk_by(|a, b| a.start.key == b.start.key));
        keys.for_each_concurrent(AT_ONCE, async |unknowns| {
            for unknown in unknowns {
                self.mix.workloads[unknown.entry].settle(&Context::new(self, unknown.entry, 0), unknown).await;
            }
        })
        .await;
    }

    /// Reads keys in their order until the time is up. The checker judges what they show.
    pub async fn audit(&self, keys: &[Key], budget: Duration) {
        self.within(budget, keys, async |key| {
            let owner = usize::from(key.rows);
            let context = Context::new(self, owner, 0).apart(Purpose::Audit);
            if let Some(register) = self.mix.workloads[owner].register()
                && persist(|| register.read_serially(&context, *key)).await.is_none()
            {
                self.doubt(Doubt::AuditFailed);
            }
        })
        .await;
    }

    /// Reads batches and accounts beside the load. Never returns.
    pub async fn watch<T>(&self) -> T {
        join_all(self.checked().map(async |(workload, context)| match workload {
            Workload::Batch(batches) => batches.watch(&context).await,
            Workload::Transfer(transfer) => transfer.watch(&context).await,
            _ => {}
        }))
        .await;
        std::future::pending().await
    }

    /// Audits the rows that hold no pair.
    pub async fn audit_contents(&self, budget: Duration) {
        join_all(self.checked().map(async |(workload, context)| match workload {
            Workload::Batch(batches) => batches.audit(&context, budget).await,
            Workload::Transfer(transfer) => transfer.audit(&context, budget).await,
            _ => {}
        }))
        .await;
    }

    fn checked(&self) -> impl Iterator<Item = (&Workload, Context<'_>)> {
        let workloads = self.mix.workloads.iter().enumerate().filter(|_| self.mix.plan.check.is_some());
        workloads.map(|(entry, workload)| (workload, Context::new(self, entry, 0).apart(Purpose::Audit)))
    }

    pub fn doubt(&self, doubt: Doubt) {
        self.findings.borrow_mut().doubts.insert(doubt);
    }

    /// Works through `items` until the time is up, and at least on the first.
    pub(super) async fn within<'a, T>(&self, budget: Duration, items: &'a [T], work: impl AsyncFn(&'a T)) {
        let deadline = self.now() + nanos(budget);
        let in_time = items.iter().enumerate().take_while(|(index, _)| *index == 0 || self.now() < deadline);
        stream::iter(in_time).for_each_concurrent(AT_ONCE, |(_, item)| work(item)).await;
    }
}

/// Tries a read a few times.
pub(super) async fn persist<T, F: Future<Output = Option<T>>>(read: impl Fn() -> F) -> Option<T> {
    for _ in 1..READ_TRIES {
        if let Some(found) = read().await {
            return Some(found);
        }
        tokio::time::sleep(PAUSE_AFTER_ERROR).await;
    }
    read().await
}
