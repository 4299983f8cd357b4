//! The `mcpgrill` command: arguments and wiring.

mod args;
mod commands;
mod console;
mod demo;
mod exit;
mod runtime;

use std::process::ExitCode;

use clap::Parser;

/// Conformance, fuzzing and load harness for MCP servers.
#[derive(Debug, Parser)]
#[command(name = "mcpgrill", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let exit = Cli::parse().command.run().unwrap_or_else(|error| {
        console::complain(&error.message);
        error.exit
    });
    ExitCode::from(exit as u8)
}
