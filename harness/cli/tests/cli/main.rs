//! Tests that run the `mcpgrill` binary as a user would. They share one test binary, which keeps linking short.

#![cfg_attr(not(target_os = "linux"), expect(dead_code, unused_imports, reason = "tests for Linux use the rest"))]

mod agreement;
mod behaviour;
mod catalogue;
mod clients;
#[cfg(unix)]
mod deployed;
mod eval;
#[cfg(unix)]
mod fatal_tools;
mod fuzz;
#[cfg(unix)]
mod hostile;
mod launching;
mod layers;
mod load;
mod manual;
mod mistakes;
mod mock;
mod panics;
#[cfg(unix)]
mod processes;
mod production;
mod released;
mod reports;
mod review;
#[cfg(target_os = "linux")]
mod sandbox;
mod scenarios;
mod support;
mod tool_policy;
mod tracing;
mod verdicts;
#[cfg(windows)]
mod windows;
