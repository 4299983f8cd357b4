//! Runs mcpgrill's checks on an MCP server, and checks of your own, as part of `cargo test`.
//!
//! Declare a test with `harness = false`, and give it a `main` that builds a [`Suite`] and runs it:
//!
#![doc = concat!("```ignore\n", include_str!("../examples/conformance.rs"), "```")]

mod args;
mod commands;
mod console;
mod demo;
mod exit;
mod runtime;
mod suite;

use std::process::ExitCode;

use clap::Parser;
pub use serde_json::{Value, json};
pub use suite::{Client, Result, Suite};

/// The `main` of the `mcpgrill` command. It is no part of the library's interface.
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    exit::code(commands::Cli::parse().command.run())
}
