//! `lwt-stress profiles`

use std::path::Path;

use anyhow::Result;
use clap::Args;

use super::exit::Exit;
use super::terminal::say;
use crate::profile::{BUILT_IN, Document};

#[derive(Args)]
pub struct Command {
    /// The profile to print, as a start for your own
    name: Option<String>,
}

pub fn execute(command: &Command) -> Result<Exit> {
    if let Some(name) = &command.name {
        say(Document::built_in(Path::new(name))?.text().trim_end());
        return Ok(Exit::Done);
    }
    let width = BUILT_IN.iter().map(|profile| profile.name.len()).max().unwrap_or(0);
    for profile in BUILT_IN {
        let description = Document::new(profile.name, profile.text).plan(&[])?.profile.description;
        say(format_args!("{:<width$}  {}", profile.name, description.unwrap_or_default()));
    }
    Ok(Exit::Done)
}
