//! The flags of every command that connects.

use std::net::SocketAddr;

use anyhow::Result;
use clap::Args;

use super::terminal::with_progress;
use crate::cluster::Contact;
use crate::model::Interrupt;
use crate::profile::LabNeeds;
use crate::run::Site;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// Nodes to contact first [default: the lab, which is started if none runs]
    #[arg(long, value_name = "HOST[:PORT],...", value_delimiter = ',', value_parser = node)]
    nodes: Vec<String>,
    /// The data centre whose nodes coordinate
    #[arg(long, value_name = "NAME")]
    dc: Option<String>,
    /// Reach a node at another address than it advertises, as behind a port-forward
    #[arg(long, value_name = "ADVERTISED:PORT=REACHED:PORT,...", value_delimiter = ',', value_parser = translation)]
    translate: Vec<(SocketAddr, SocketAddr)>,
}

fn translation(text: &str) -> Result<(SocketAddr, SocketAddr), &'static str> {
    let addresses = text.split_once('=').and_then(|(from, to)| from.trim().parse().ok().zip(to.trim().parse().ok()));
    addresses.ok_or("write it as in 10.0.0.5:9042=127.0.0.1:19042")
}

/// An empty one, as from an unset shell variable, must not fall back to the lab.
fn node(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|node| !node.is_empty()).ok_or("a node's name is empty")
}

impl ClusterFlags {
    pub fn site(&self, needs: &LabNeeds, interrupt: &Interrupt) -> Result<Site> {
        let contact = Contact {
            nodes: self.nodes.clone(),
            dc: self.dc.clone(),
            translations: self.translate.iter().copied().collect(),
        };
        with_progress(|progress| Site::choose(contact, None, needs, interrupt, progress))
    }
}
