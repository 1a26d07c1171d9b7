//! Flags to calls, and errors to exit codes. One file for each subcommand.

mod exit;
mod lab;
mod signals;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use exit::Exit;

#[derive(Parser)]
#[command(name = "lwt-stress", version, about, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start, inspect, break and stop a real Cassandra cluster on this machine
    #[command(subcommand)]
    Lab(lab::Command),
}

pub fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Lab(command) => lab::execute(command),
    };
    let exit = result.unwrap_or_else(|error| {
        terminal::warn(format_args!("error: {error:#}"));
        Exit::for_error(&error)
    });
    ExitCode::from(exit as u8)
}
