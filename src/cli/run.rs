//! `lwt-stress run`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::cluster::ClusterFlags;
use super::exit::Exit;
use super::profile_flags::ProfileFlags;
use super::publish;
use super::signals::catch_interrupts;
use super::terminal::{say, warn};
use crate::model::Interrupt;
use crate::results::{RunRecord, Snapshot, check_free, default_folder};
use crate::run::{self, Observer, Options};
use crate::view::plain;
use crate::view::prometheus::Metrics;
use crate::view::tui::Tui;

#[derive(Args)]
pub struct Command {
    #[command(flatten)]
    profile: ProfileFlags,
    /// The run's own folder, which must not exist yet [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one line an interval, as without a terminal
    #[arg(long)]
    no_tui: bool,
    /// Also save every attempt, in history.jsonl
    #[arg(long)]
    history: bool,
    /// Serve this run's metrics for Prometheus, as on 127.0.0.1:9405
    #[arg(long, value_name = "ADDRESS:PORT")]
    metrics_listen: Option<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub fn execute(command: &Command) -> Result<Exit> {
    let plan = command.profile.plan()?;
    command.out.as_deref().map(check_free).transpose()?;
    let metrics = command.metrics_listen.as_deref().map(Metrics::listen).transpose()?;
    let interrupt = catch_interrupts()?;
    let site = command.cluster.site(&plan.lab, &interrupt)?;

    let folder = command.out.clone().unwrap_or_else(|| default_folder(&plan.name));
    let drawable = io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    let mut display =
        Display { wants_tui: drawable && !command.no_tui, interrupt: interrupt.clone(), tui: None, metrics };
    let options = Options { folder, history: command.history, interrupt, ..Options::default() };
    warn(format_args!("preparing {} on {}", plan.name, site.contact.nodes.join(", ")));
    let saved = run::run(plan, &site, &options, &mut display);
    drop(display);

    let saved = saved?;
    publish::run(&saved)?;
    Ok(Exit::for_run(&saved.summary()))
}

struct Display {
    wants_tui: bool,
    interrupt: Interrupt,
    tui: Option<Tui>,
    metrics: Option<Metrics>,
}

impl Observer for Display {
    fn begin(&mut self, _: &RunRecord) {
        self.tui = self.wants_tui.then(|| Tui::open(self.interrupt.clone()).ok()).flatten();
        if self.tui.is_none() {
            say(plain::header());
        }
    }

    fn snapshot(&mut self, snapshot: Snapshot) {
        self.metrics.iter().for_each(|metrics| metrics.take(&snapshot));
        match &self.tui {
            Some(tui) => tui.show(snapshot),
            None => say(plain::line(&snapshot.latest)),
        }
    }
}
