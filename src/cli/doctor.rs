//! `lwt-stress doctor`

use anyhow::Result;

use super::cluster::ClusterFlags;
use super::exit::Exit;
use super::terminal::say;
use crate::run::examine;
use crate::view::{report, text};

pub fn execute(cluster: &ClusterFlags) -> Result<Exit> {
    say(text::render(&report::doctor::document(&examine(&cluster.running_site()?)?)));
    Ok(Exit::Done)
}
