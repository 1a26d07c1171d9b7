//! One session with the cluster.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::statement::Consistency;
use uuid::Uuid;

use crate::model::nearest;
use crate::profile::Entry;

const CONNECT_LIMIT: Duration = Duration::from_secs(4);
const STEP_LIMIT: Duration = Duration::from_secs(20);

/// How to reach a cluster.
#[derive(Debug, Clone, Default)]
pub struct Contact {
    /// `HOST` or `HOST:PORT`.
    pub nodes: Vec<String>,
    pub dc: Option<String>,
    /// From the address that a node advertises to the one that reaches it.
    pub translations: HashMap<SocketAddr, SocketAddr>,
}

/// Must be used on the runtime that opened it.
pub struct Connection {
    pub(super) session: Session,
    dc: Option<String>,
}

/// The driver sets no limit on a handshake or a prepare, so a frozen node would hang them.
pub(super) async fn bounded<T, E: Into<anyhow::Error>>(step: impl Future<Output = Result<T, E>>) -> Result<T> {
    let outcome = tokio::time::timeout(STEP_LIMIT, step).await;
    outcome.map_err(|_| anyhow!("no answer within {STEP_LIMIT:?}; is a node frozen?"))?.map_err(Into::into)
}

impl Connection {
    /// Reads the layout of `keyspaces` only: the rest may be large, or hold what the driver cannot parse.
    pub async fn open(contact: &Contact, keyspaces: &[String]) -> Result<Self> {
        let administration =
            ExecutionProfile::builder().consistency(Consistency::One).request_timeout(Some(STEP_LIMIT));
        let mut builder = SessionBuilder::new()
            .known_nodes(&contact.nodes)
            .connection_timeout(CONNECT_LIMIT)
            .keyspaces_to_fetch(keyspaces)
            .default_execution_profile_handle(administration.build().into_handle());
        if !contact.translations.is_empty() {
            builder = builder.address_translator(Arc::new(contact.translations.clone()));
        }
        let session = bounded(builder.build()).await.map_err(innermost);
        let session = session.with_context(|| format!("cannot connect to {}", contact.nodes.join(", ")))?;
        let connection = Self { session, dc: contact.dc.clone() };
        connection.check_dc(contact.dc.as_deref())?;
        Ok(connection)
    }

    pub fn cluster_name(&self) -> String {
        self.session.get_cluster_state().cluster_name().to_owned()
    }

    /// The number of nodes in each data centre.
    pub fn centres(&self) -> BTreeMap<String, u64> {
        let mut centres = BTreeMap::new();
        for node in self.session.get_cluster_state().get_nodes_info() {
            *centres.entry(node.datacenter.clone().unwrap_or_default()).or_default() += 1;
        }
        centres
    }

    pub fn all_connected(&self) -> bool {
        self.session.get_cluster_state().get_nodes_info().iter().all(|node| node.is_connected())
    }

    /// The host id of a key's first replica in ring order.
    pub fn primary_replica(&self, keyspace: &str, table: &str, key: Uuid) -> Option<Uuid> {
        let state = self.session.get_cluster_state();
        let token = state.compute_token(keyspace, table, &(key,)).ok()?;
        state.replica_locator().ring().get_elem_for_token(token).map(|node| node.host_id)
    }

    pub fn dc_of<'a>(&'a self, entry: &'a Entry) -> Option<&'a str> {
        entry.dc.as_deref().or(self.dc.as_deref())
    }

    /// The driver accepts any name, and then finds no node for any request.
    pub(super) fn check_dc(&self, dc: Option<&str>) -> Result<()> {
        let centres = self.centres();
        let Some(dc) = dc.filter(|dc| !centres.contains_key(*dc)) else { return Ok(()) };
        let names: Vec<_> = centres.keys().map(String::as_str).collect();
        let guess = nearest(dc, names.iter().copied()).map(|name| format!("; did you mean `{name}`?"));
        bail!("the cluster has no data centre `{dc}`, only {}{}", names.join(", "), guess.unwrap_or_default())
    }
}

/// The driver repeats a cause in each layer of its errors.
pub(super) fn innermost(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error}")
}
