//! The protocol, apart from any transport.

pub mod asking;
mod envelope;
pub mod handshake;
pub mod logging;
pub mod meta;
pub mod pages;
mod routes;
pub mod stateless;
pub mod subscriptions;
pub mod task_extension;
pub mod tasks;

pub use envelope::{Origin, dispatch, handle, parse, receive};
pub use routes::serve;

pub const HANDSHAKE_REVISIONS: &[&str] = &["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub const STATELESS: &str = "2026-07-28";
/// What a client that names no revision is taken to speak. It is also the only revision with batches.
pub const ASSUMED: &str = "2025-03-26";

pub fn server_info() -> serde_json::Value {
    serde_json::json!({"name": "orders", "version": env!("CARGO_PKG_VERSION")})
}
