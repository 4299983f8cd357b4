//! The `_meta` keys that the specification reserves.

use serde_json::{Value, json};

use crate::Revision;

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
pub const PROGRESS_TOKEN: &str = "progressToken";

pub fn client_info() -> Value {
    json!({"name": "mcpgrill", "version": env!("CARGO_PKG_VERSION")})
}

/// What each stateless request carries in place of a handshake.
pub fn per_request(revision: Revision, capabilities: Value) -> [(&'static str, Value); 3] {
    [(PROTOCOL_VERSION, json!(revision)), (CLIENT_INFO, client_info()), (CLIENT_CAPABILITIES, capabilities)]
}
