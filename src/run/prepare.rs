//! Gets the cluster ready for a mix, and learns what it promises.

use anyhow::Result;

use super::Site;
use crate::check::Rules;
use crate::cluster::Connection;
use crate::model::{NodeFacts, PaxosVariant, RunId};
use crate::profile::Plan;
use crate::results::ClusterRecord;
use crate::workload::Mix;

pub async fn prepare(mix: &Mix, site: &Site) -> Result<(Connection, ClusterRecord)> {
    let plan = &mix.plan;
    let connection = Connection::open(&site.contact, &mix.keyspaces()).await?;
    let replicas = connection.plan_keyspace(&plan.keyspace, plan.replication.as_ref())?;
    for (entry, catalogue) in plan.entries.iter().zip(&mix.catalogues) {
        let serial = entry.is_conditional().then(|| entry.serial.into());
        connection.check_levels(entry, catalogue.statements.iter().map(|spec| spec.level).chain(serial), &replicas)?;
    }
    connection.ensure_keyspace(&plan.keyspace, &replicas).await?;
    connection.ensure_tables(&plan.keyspace, &mix.tables()).await?;
    let cluster = ClusterRecord {
        name: connection.cluster_name(),
        keyspace: plan.keyspace.clone(),
        replication: replicas.to_string(),
        lab: site.lab.as_ref().map(|lab| lab.shape().clone()),
        nodes: connection.node_facts().await,
        metrics_error: None,
    };
    Ok((connection, cluster))
}

/// Whether every variant that may serve the run makes `promise`. A hidden one may be weakened, so it makes none.
pub fn all_promise(plan: &Plan, nodes: &[NodeFacts], promise: fn(PaxosVariant) -> bool) -> bool {
    let scheduled = plan.faults.iter().filter_map(|(_, fault)| fault.paxos_variant);
    let known = nodes.iter().filter_map(|node| node.paxos_variant);
    !nodes.iter().any(|node| node.settings_refused) && known.chain(scheduled).all(promise)
}

pub fn rules(mix: &Mix, run: RunId, nodes: &[NodeFacts]) -> Rules {
    Rules {
        run,
        loader: 0,
        alone: true,
        judge: mix.plan.check.is_some() && mix.is_checkable(),
        reads_ordered: mix.reads_ordered,
        rejections_ordered: all_promise(&mix.plan, nodes, PaxosVariant::orders_rejections),
        most_keys: mix.plan.check.map_or(0, |check| check.keys),
        rows: mix.rows.clone(),
    }
}
