//! `lwt-stress report`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::exit::Exit;
use super::terminal::{say, warn};
use crate::results::Saved;
use crate::view::{report, text};

#[derive(Args)]
pub struct Command {
    /// A run's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn execute(command: &Command) -> Result<Exit> {
    let saved = Saved::open(&command.folder)?;
    say(text::render(&report::run::document(&saved.record, &saved.summary())));
    if !saved.is_running()
        && let Err(error) = saved.derive()
    {
        warn(format_args!("warning: cannot write the derived files in {}: {error:#}", saved.folder.display()));
    }
    Ok(Exit::Done)
}
