//! Runs mcpgrill's checks on an MCP server, and checks of your own, as part of `cargo test`.
//!
//! With `default-features = false`, the command line, load and tracing are left out, which builds far sooner.
//!
//! Declare a test with `harness = false`, and give it a `main` that builds a [`Suite`] and runs it:
//!
#![doc = concat!("```ignore\n", include_str!("../examples/conformance.rs"), "```")]

#[cfg(feature = "cli")]
mod args;
mod attribution;
#[cfg(feature = "cli")]
mod commands;
mod console;
#[cfg(feature = "cli")]
mod demo;
mod exit;
#[cfg(feature = "tracing")]
mod otlp;
mod runtime;
mod scenarios;
mod suite;

pub use serde_json::{Value, json};
pub use suite::{Client, Result, Suite};

/// The `main` of the `mcpgrill` command. It is no part of the library's interface.
#[doc(hidden)]
#[cfg(feature = "cli")]
pub fn command_line() -> std::process::ExitCode {
    exit::code(commands::parse().command.run())
}
