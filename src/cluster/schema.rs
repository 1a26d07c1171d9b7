//! Creates the keyspace and tables that are missing, and checks those that are there.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use scylla::cluster::metadata::Strategy;

use super::Connection;
use super::connection::innermost;
use super::ownership::MARK;
use crate::cql::{Name, Object, identifier};
use crate::model::{Level, TransactionalMode};
use crate::profile::{Entry, Replication};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableDefinition {
    pub name: String,
    pub columns: &'static str,
    pub mode: TransactionalMode,
}

impl TableDefinition {
    /// One of the tool's own small tables.
    pub fn plain(name: &str, columns: &'static str) -> Self {
        Self { name: name.into(), columns, mode: TransactionalMode::Off }
    }

    pub fn cql(&self, keyspace: &str) -> String {
        let name = qualified(keyspace, &self.name);
        let mode =
            if self.mode.is_accord() { format!(" AND transactional_mode = '{}'", self.mode) } else { String::new() };
        format!("CREATE TABLE IF NOT EXISTS {name} ({}) WITH comment = '{MARK}'{mode}", self.columns)
    }
}

/// For tables with the tool's own plain names.
pub fn qualified(keyspace: &str, table: &str) -> String {
    format!("{}.{table}", identifier(keyspace))
}

/// A keyspace's replicas in each data centre. SimpleStrategy has one count, under no name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replicas(BTreeMap<String, u64>);

impl fmt::Display for Replicas {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each =
            self.0.iter().map(|(dc, count)| format!("{}: {count}", if dc.is_empty() { "SimpleStrategy" } else { dc }));
        formatter.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}

impl Connection {
    /// The replicas that the keyspace has, or is to get.
    pub fn plan_keyspace(&self, keyspace: &str, asked: Option<&Replication>) -> Result<Replicas> {
        let centres = self.centres();
        let mut wanted: BTreeMap<_, _> = match asked {
            None => centres.iter().map(|(dc, nodes)| (dc.clone(), (*nodes).min(3))).collect(),
            Some(Replication::Word(each)) => centres.keys().map(|dc| (dc.clone(), each.0)).collect(),
            Some(Replication::Full(each)) => each.iter().map(|(dc, count)| (dc.clone(), count.0)).collect(),
        };
        wanted.retain(|_, count| *count > 0);
        for (dc, count) in &wanted {
            self.check_dc(Some(dc))?;
            ensure!(
                *count <= centres[dc],
                "`replication` asks for {count} replicas in {dc}, which has {} nodes",
                centres[dc]
            );
        }

        let Some(found) = self.replicas(keyspace) else { return Ok(Replicas(wanted)) };
        let alike = found.0 == wanted || centres.len() == 1 && found.0.values().eq(wanted.values());
        ensure!(
            asked.is_none() || alike,
            "the keyspace {keyspace} has the replication {{{found}}}, and the profile asks for {{{}}}. \
             Nothing was changed; `--set keyspace=NAME` uses another keyspace",
            Replicas(wanted)
        );
        Ok(found)
    }

    /// Looks first, since a role without the right to create is refused even with IF NOT EXISTS.
    pub async fn ensure_keyspace(&self, keyspace: &str, replicas: &Replicas, options: Option<&str>) -> Result<()> {
        if self.replicas(keyspace).is_some() {
            return Ok(());
        }
        let centres: String =
            replicas.0.iter().map(|(dc, count)| format!(", '{}': {count}", dc.replace('\'', "''"))).collect();
        let usual = format!("replication = {{'class': 'NetworkTopologyStrategy'{centres}}}");
        let created =
            self.define(&format!("CREATE KEYSPACE {} WITH {}", identifier(keyspace), options.unwrap_or(&usual))).await;
        created.with_context(|| {
            format!("cannot create the keyspace {keyspace}; `--set keyspace=NAME` uses one that exists")
        })?;
        self.register(Object::Keyspace, &Name { keyspace: keyspace.into(), name: keyspace.into() }).await
    }

    pub fn replicas(&self, keyspace: &str) -> Option<Replicas> {
        let counts = match &self.session.get_cluster_state().get_keyspace(keyspace)?.strategy {
            Strategy::SimpleStrategy { replication_factor } => vec![(String::new(), *replication_factor)],
            Strategy::NetworkTopologyStrategy { datacenter_repfactors } => {
                datacenter_repfactors.clone().into_iter().collect()
            }
            _ => Vec::new(),
        };
        Some(Replicas(
            counts.into_iter().filter(|(_, count)| *count > 0).map(|(dc, count)| (dc, count as u64)).collect(),
        ))
    }

    /// Refuses levels that could never be met, or whose data centre would be a guess.
    pub fn check_levels(&self, entry: &Entry, levels: impl Iterator<Item = Level>, replicas: &Replicas) -> Result<()> {
        let (centres, dc, name) = (self.centres(), self.dc_of(entry), &entry.name);
        self.check_dc(dc)?;
        for level in levels {
            if level.is_local() && dc.is_none() && centres.len() > 1 {
                let centres = centres.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                bail!("`{name}` uses {level} on a cluster of several data centres; name one with --dc ({centres})");
            }
            let counted =
                replicas.0.iter().filter(|(at, _)| at.is_empty() || !level.is_local() || dc.is_none_or(|dc| dc == *at));
            let (mut promised, mut placed) = (0, 0);
            for (at, count) in counted {
                let nodes = if at.is_empty() { centres.values().sum() } else { centres.get(at).copied().unwrap_or(0) };
                (promised, placed) = (promised + count, placed + nodes.min(*count));
            }
            let needed = match level {
                Level::Any | Level::One | Level::LocalOne => 1,
                Level::Two => 2,
                Level::Three => 3,
                Level::All => promised,
                _ => promised / 2 + 1,
            };
            ensure!(
                placed >= needed,
                "`{name}` uses {level}, which needs {needed} replicas, and the replication {{{replicas}}} gives it {placed}"
            );
        }
        Ok(())
    }

    pub async fn ensure_tables(&self, keyspace: &str, tables: &[TableDefinition]) -> Result<()> {
        let existing = self.inventory(keyspace).await?;
        for table in tables {
            match existing.is_ours(&table.name) {
                Some(true) => {}
                Some(false) => bail!(
                    "the table {keyspace}.{} was not created by lwt-stress, so it is left alone; \
                     `--set keyspace=NAME` uses another keyspace",
                    table.name
                ),
                None => self
                    .define(&table.cql(keyspace))
                    .await
                    .with_context(|| format!("cannot create {keyspace}.{}", table.name))?,
            }
        }
        Ok(())
    }

    /// Runs DDL, and waits until the nodes agree on it.
    pub async fn define(&self, cql: &str) -> Result<()> {
        self.session.query_unpaged(cql, ()).await.map(drop).map_err(|error| innermost(error.into()))
    }
}
