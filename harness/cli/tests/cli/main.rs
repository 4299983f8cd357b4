//! Tests that run the `mcpgrill` binary as a user would. They share one test binary, which keeps linking short.

mod catalogue;
mod fuzz;
mod launching;
mod load;
mod production;
mod reports;
mod support;
mod tracing;
