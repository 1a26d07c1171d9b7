//! `lwt-stress restore`

use anyhow::Result;

use super::cluster::ClusterFlags;
use super::exit::Exit;
use super::terminal::say;
use crate::experiment::restore;

pub fn execute(cluster: &ClusterFlags) -> Result<Exit> {
    let restored = restore(&cluster.running_site()?)?;
    say(if restored {
        "Every node has its setting back."
    } else {
        "No experiment from this machine has left this cluster changed."
    });
    Ok(Exit::Done)
}
