//! The reference MCP server of mcpgrill: a conforming `orders` server, and a table of faults to lay around it.
//!
//! It shares no code with the harness, so that a bug in one cannot cancel a bug in the other.

mod call;
mod faults;
pub mod launch;
mod orders;
mod peer;
mod production;
mod protocol;
mod rpc;
mod server;
mod settings;
mod transport;

pub use faults::{Fault, Profile, faults, profiles};
pub use server::Server;
