//! Chooses each request's coordinator.
//!
//! The driver cannot tell an LWT from another write on Cassandra, and its errors do not name the
//! coordinator. This policy picks exactly one node and remembers it, which solves both.

use std::cell::Cell;

use rand::RngExt;
use scylla::cluster::{ClusterState, NodeRef};
use scylla::policies::load_balancing::{FallbackPlan, LoadBalancingPolicy, RoutingInfo};
use scylla::routing::Shard;
use smallvec::SmallVec;
use uuid::Uuid;

use crate::profile::Routing;

thread_local! {
    static PICKED: Cell<Option<Uuid>> = const { Cell::new(None) };
}

/// The host id of this thread's latest pick. A request picks when it is first polled.
pub fn take_coordinator() -> Option<Uuid> {
    PICKED.take()
}

#[derive(Debug)]
pub struct Router {
    pub routing: Routing,
    pub dc: Option<String>,
}

impl Router {
    fn replica<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> Option<NodeRef<'a>> {
        let table = request.table?;
        let strategy = &cluster.get_keyspace(table.ks_name())?.strategy;
        let replicas =
            || Some(cluster.replica_locator().replicas_for_token(request.token?, strategy, self.dc.as_deref(), table));
        match self.routing {
            Routing::Any => None,
            Routing::Primary => {
                replicas()?.into_replicas_ordered().into_iter().map(|(node, _)| node).find(|node| node.is_connected())
            }
            Routing::Replica => random_connected(replicas()?.into_iter().map(|(node, _)| node)),
        }
    }

    fn any_node<'a>(&'a self, cluster: &'a ClusterState) -> Option<NodeRef<'a>> {
        let nodes = match &self.dc {
            Some(dc) => cluster.replica_locator().unique_nodes_in_datacenter_ring(dc)?,
            None => cluster.replica_locator().unique_nodes_in_global_ring(),
        };
        random_connected(nodes.iter())
    }
}

/// Uniform among the connected nodes, so that a dead node's share does not fall on its neighbour.
fn random_connected<'a>(nodes: impl Iterator<Item = NodeRef<'a>>) -> Option<NodeRef<'a>> {
    let mut nodes: SmallVec<[_; 8]> = nodes.collect();
    while !nodes.is_empty() {
        let place = if nodes.len() > 1 { rand::rng().random_range(0..nodes.len()) } else { 0 };
        let node = nodes.swap_remove(place);
        if node.is_connected() {
            return Some(node);
        }
    }
    None
}

impl LoadBalancingPolicy for Router {
    fn pick<'a>(&'a self, request: &'a RoutingInfo, cluster: &'a ClusterState) -> Option<(NodeRef<'a>, Option<Shard>)> {
        let node = self.replica(request, cluster).or_else(|| self.any_node(cluster));
        PICKED.set(node.map(|node| node.host_id));
        node.map(|node| (node, Some(0)))
    }

    fn fallback<'a>(&'a self, _: &'a RoutingInfo, _: &'a ClusterState) -> FallbackPlan<'a> {
        Box::new(std::iter::empty())
    }

    fn name(&self) -> String {
        format!("lwt-stress {}", self.routing)
    }
}
