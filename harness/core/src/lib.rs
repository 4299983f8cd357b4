//! What the engines of mcpgrill share: the report model, configuration, connections, and the interface of a check.
//!
//! Modules import one way, in the order that docs/architecture.md gives.

pub mod check;
pub mod config;
pub mod error;
pub mod file;
pub mod fixtures;
pub mod input;
mod network;
pub mod oauth;
pub mod process;
pub mod report;
pub mod sandbox;
pub mod scrub;
pub mod server;
pub mod session;
pub mod signals;
pub mod stderr;
pub mod supervisor;
pub mod target;
pub mod tracing;
pub mod transcript;
pub mod wire;

pub use error::{BadInput, CannotTest};
pub use network::fetch;
