//! The command line: one thin file per command.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Turns a GitHub Projects board into a software factory.
#[derive(Parser)]
#[command(name = "beltline", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match Cli::parse().command {}
}
