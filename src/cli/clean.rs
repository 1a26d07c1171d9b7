//! `lwt-stress clean`

use anyhow::{Context, Result};
use clap::Args;

use super::cluster::ClusterFlags;
use super::exit::Exit;
use super::terminal::say;
use crate::cluster::Connection;
use crate::cql::fold_name;
use crate::run::runtime;

#[derive(Args)]
pub struct Command {
    /// The keyspace to clean
    #[arg(long, value_name = "NAME", default_value = "lwt_stress")]
    keyspace: String,
    /// Only print the statements
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub fn execute(command: &Command) -> Result<Exit> {
    let (site, keyspace) = (command.cluster.running_site()?, fold_name(&command.keyspace));
    runtime()?.block_on(async {
        let connection = Connection::open(&site.contact, &[]).await?;
        let (statements, kept) = connection.removal(&keyspace).await?;
        if statements.is_empty() {
            say(format_args!("lwt-stress has created nothing in {keyspace}."));
        }
        for statement in statements {
            if !command.dry_run {
                connection.define(&statement).await.with_context(|| format!("cannot {statement}"))?;
            }
            say(format_args!("{statement};"));
        }
        if !kept.is_empty() {
            say(format_args!("Left alone, since lwt-stress did not create them: {}.", kept.join(", ")));
        }
        let others: Vec<_> =
            connection.marked_keyspaces().await?.into_iter().filter(|other| *other != keyspace).collect();
        if !others.is_empty() {
            say(format_args!("It also has tables in {}; --keyspace cleans those.", others.join(", ")));
        }
        Ok(Exit::Done)
    })
}
