//! The least that a loader on this driver can do: default settings, one thread, nothing recorded.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use scylla::client::session_builder::SessionBuilder;
use tokio::task::{JoinSet, LocalSet};
use uuid::Uuid;

use crate::{CLAIM, IN_FLIGHT, PAYLOAD};

pub fn run(node: &str, time: Duration) -> Result<()> {
    LocalSet::new().block_on(&lwt_stress::run::runtime()?, async {
        let session = Rc::new(SessionBuilder::new().known_node(node).build().await?);
        let (claim, end, run) = (Rc::new(session.prepare(CLAIM).await?), Instant::now() + time, rand::random::<u32>());
        let mut writers = JoinSet::new();
        for writer in 0..IN_FLIGHT {
            let (session, claim) = (session.clone(), claim.clone());
            writers.spawn_local(async move {
                for count in (0..).take_while(|_| Instant::now() < end) {
                    let key = Uuid::from_u64_pair(u64::from(run) << 32 | writer, count);
                    session.execute_unpaged(&claim, (key, key, &[7_u8; PAYLOAD][..])).await?;
                }
                Ok(())
            });
        }
        writers.join_all().await.into_iter().collect()
    })
}
