//! Tests that run the `mcpgrill` binary as a user would. They share one test binary, which keeps linking short.

mod catalogue;
mod fuzz;
#[cfg(unix)]
mod hostile;
mod launching;
mod load;
#[cfg(unix)]
mod processes;
mod manual;
mod production;
mod reports;
mod support;
mod tracing;
