//! What a worker does after the load: settle what is still unknown, then read the keys a last time.

use std::cell::Cell;
use std::time::Duration;

use futures::{StreamExt, stream};

use super::{Context, Worker};
use crate::model::{Key, Nanos, Purpose};

const AT_ONCE: usize = 32;
const AUDIT_TRIES: u32 = 4;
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

    /// Reads keys in their order until `deadline`. The checker judges what they show. False if a read kept failing.
    pub async fn audit(&self, keys: &[Key], deadline: Nanos) -> bool {
        let all_read = Cell::new(true);
        let in_time = keys.iter().enumerate().take_while(|(index, _)| *index == 0 || self.now() < deadline);
        stream::iter(in_time)
            .for_each_concurrent(AT_ONCE, async |(_, key)| {
                if !self.audit_key(*key).await {
                    all_read.set(false);
                }
            })
            .await;
        all_read.get()
    }

    async fn audit_key(&self, key: Key) -> bool {
        let owner = usize::from(key.rows);
        let Some(register) = self.mix.workloads[owner].register() else { return false };
        let context = Context::new(self, owner, 0).apart(Purpose::Audit);
        for _ in 0..AUDIT_TRIES {
            if register.read_serially(&context, key).await.is_some() {
                return true;
            }
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
        }
        false
    }
}
