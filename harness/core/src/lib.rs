//! Targets, wires, sessions, the check runner and the report model of mcpgrill.
//!
//! Data flows one way: [`target`] → [`wire`] → [`transcript`] → [`check`] → [`report`].

pub mod check;
pub mod error;
pub mod fixtures;
pub mod marker;
pub mod process;
pub mod report;
pub mod revision;
pub mod runner;
pub mod sample;
pub mod schema;
pub mod scrub;
pub mod server;
pub mod session;
pub mod surface;
pub mod target;
pub mod text;
pub mod tracing;
pub mod transcript;
pub mod wire;

pub use error::{BadInput, CannotTest};
pub use revision::{Revision, Transport};
