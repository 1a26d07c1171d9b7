//! `lwt-stress check`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::exit::Exit;
use super::terminal::say;
use crate::model::{Doubt, Verdict};
use crate::results::{Saved, replay_history};
use crate::view::document::Document;
use crate::view::{report, text};

#[derive(Args)]
pub struct Command {
    /// The folder of a run with --history
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn execute(command: &Command) -> Result<Exit> {
    let saved = Saved::open(&command.folder)?;
    let mut check = replay_history(&saved.folder)?.conclude();
    // What the run lacked, its history lacks too.
    let live = saved.summary().check.report;
    check.doubts.extend(live.doubts);
    if check.keys_audited == 0 {
        check.doubts.insert(Doubt::NotAudited);
    } else if check.attempts < live.attempts {
        check.doubts.insert(Doubt::HistoryCut);
    }
    let mut document = Document::titled(format!("{}: the saved history", saved.record.name));
    report::check::add(&mut document, &saved.record, &check);
    say(text::render(&document));
    Ok(if check.verdict() == Verdict::Violated { Exit::Violation } else { Exit::Done })
}
