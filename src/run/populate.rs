//! Fills a dataset with plain writes, and keeps its progress in the cluster, so that any machine can resume it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use futures::{StreamExt, stream};

use super::prepare::{Prepared, prepare};
use super::{Site, runtime};
use crate::cluster::{Connection, TableDefinition, qualified};
use crate::model::{Interrupt, RunId};
use crate::profile::{Dataset, Entry, Plan};
use crate::stats::Timetable;
use crate::workload::{Context, Identity, Mix, Worker};

const PROGRESS: &str = "lwt_stress_datasets";
const IN_FLIGHT: usize = 256;
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// One entry's part of a dataset.
struct Part<'a> {
    connection: &'a Connection,
    keyspace: &'a str,
    dataset: &'a Dataset,
    entry: &'a Entry,
    /// Changes with its tables, so that an entry that became another op starts again.
    name: String,
}

fn parts<'a>(mix: &'a Mix, connection: &'a Connection) -> impl Iterator<Item = Part<'a>> {
    let plan = &mix.plan;
    plan.entries.iter().filter_map(move |entry| {
        Some(Part {
            connection,
            keyspace: &plan.keyspace,
            dataset: plan.dataset.as_ref()?,
            entry,
            name: mix.dataset_part(entry)?,
        })
    })
}

impl Part<'_> {
    /// Every row below this index is written.
    async fn done(&self) -> Result<u64> {
        if self.connection.inventory(self.keyspace).await?.is_ours(PROGRESS).is_none() {
            return Ok(0);
        }
        let select = format!("SELECT done FROM {} WHERE dataset = ? AND part = ?", qualified(self.keyspace, PROGRESS));
        Ok(self
            .connection
            .query_own(&select, (&self.dataset.name, &self.name))
            .await?
            .get::<i64>("done")
            .map_or(0, i64::cast_unsigned))
    }

    async fn save(&self, done: u64) -> Result<()> {
        let insert =
            format!("INSERT INTO {} (dataset, part, done) VALUES (?, ?, ?)", qualified(self.keyspace, PROGRESS));
        self.connection.query_own(&insert, (&self.dataset.name, &self.name, done.cast_signed())).await.map(drop)
    }
}

/// A run on half a dataset would measure misses, and call them a large table.
pub async fn check_populated(mix: &Mix, connection: &Connection) -> Result<()> {
    for part in parts(mix, connection) {
        let (done, Dataset { name, rows }) = (part.done().await?, part.dataset);
        ensure!(
            done >= *rows,
            "the dataset `{name}` has {done} of {rows} rows for `{}`; `lwt-stress populate` with this profile fills it",
            part.entry.name
        );
    }
    Ok(())
}

/// `progress` hears an entry's name, its rows so far, and how many of them were there before.
pub fn populate(
    plan: Plan,
    site: &Site,
    interrupt: &Interrupt,
    progress: &mut dyn FnMut(&str, u64, u64),
) -> Result<()> {
    runtime()?.block_on(async {
        let run = RunId::from_bits(rand::random());
        let Prepared { connection, mix, cluster } = prepare(plan, run, site).await?;
        ensure!(
            parts(&mix, &connection).next().is_some(),
            "no entry of this profile has rows that a dataset could fill"
        );
        let table =
            TableDefinition::plain(PROGRESS, "dataset text, part text, done bigint, PRIMARY KEY (dataset, part)");
        connection.ensure_tables(&mix.plan.keyspace, &[table]).await?;
        // Its clock never starts, so it books everything into one interval and its memory stays flat.
        let (mix, identity) = (Arc::new(mix), Identity { run, loader: 0, loaders: 1, thread: 0, threads: 1 });
        let worker =
            Worker::connect(identity, mix.clone(), &site.contact, cluster.nodes, Timetable::new(0, None, 1)).await?;

        for part in parts(&mix, &connection) {
            let (context, before) = (Context::new(&worker, part.entry.index, 0), part.done().await?);
            let (mut done, mut saved_at) = (before, Instant::now());
            let mut writes =
                stream::iter(before..part.dataset.rows).map(|index| context.populate(index)).buffered(IN_FLIGHT);
            let mut failed = false;
            progress(&part.entry.name, done, before);
            while let Some(written) = writes.next().await.filter(|_| !interrupt.is_raised()) {
                failed = !written;
                if failed {
                    break;
                }
                done += 1;
                if saved_at.elapsed() > SAVE_EVERY {
                    part.save(done).await?;
                    progress(&part.entry.name, done, before);
                    saved_at = Instant::now();
                }
            }
            let cause = worker.recorder.borrow_mut().at(0).messages.values().next().cloned();
            let saved = part.save(done).await;
            progress(&part.entry.name, done, before);
            if failed {
                bail!("a write kept failing: {}. The same command goes on from here", cause.unwrap_or_default());
            }
            saved?;
            interrupt.check().context("the dataset is not whole yet, and the same command goes on from here")?;
        }
        Ok(())
    })
}
