//! Tests that run the `mcpgrill` binary as a user would. They share one test binary, which keeps linking short.

mod catalogue;
#[cfg(unix)]
mod fatal_tools;
mod fuzz;
#[cfg(unix)]
mod hostile;
mod launching;
mod load;
mod manual;
#[cfg(unix)]
mod processes;
mod production;
mod reports;
mod support;
mod tracing;
