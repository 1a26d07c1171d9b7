//! `lwt-stress check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::exit::Exit;
use super::terminal::{fitted, say};
use crate::model::{CheckReport, Doubt, Verdict};
use crate::results::{Saved, replay_history};
use crate::view::document::Document;
use crate::view::report;

#[derive(Args)]
pub struct Command {
    /// The folder of a run with --history
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn execute(command: &Command) -> Result<Exit> {
    let saved = Saved::open(&command.folder)?;

    let (mut checker, live) = (replay_history(&saved.folder)?, saved.summary().check.report);
    // A history holds no rows, so what the audit of batches found is carried over, and so is what the run lacked.
    let of_batches = live.anomalies.iter().filter(|anomaly| anomaly.detail.is_some()).cloned();
    let mut carried = CheckReport { anomalies: Vec::new(), anomaly_counts: Default::default(), ..live.clone() };
    of_batches.for_each(|anomaly| carried.add(anomaly));
    checker.report().add_audit(carried);
    let mut check = checker.conclude();
    for anomaly in &mut check.anomalies {
        anomaly.row = live.anomalies.iter().find(|known| known.key == anomaly.key).and_then(|known| known.row.clone());
    }
    if check.keys_audited == 0 && check.keys > 0 {
        check.doubts.insert(Doubt::NotAudited);
    } else if check.attempts < live.attempts {
        check.doubts.insert(Doubt::HistoryCut);
    }
    let mut document = Document::titled(format!("{}: the saved history", saved.record.name));
    report::check::add(&mut document, &saved.record, &check);
    say(fitted(&document));
    Ok(if check.verdict() == Verdict::Violated { Exit::Violation } else { Exit::Done })
}
