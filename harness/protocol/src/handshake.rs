//! What opens a session.

use serde_json::{Value, json};

use crate::{Revision, meta};

pub const INITIALIZE: &str = "initialize";
pub const INITIALIZED: &str = "notifications/initialized";
/// What a stateless revision has in place of a handshake.
pub const DISCOVER: &str = "server/discover";

/// The params of `initialize`, for any version string.
pub fn params(version: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": meta::client_info()})
}

/// The other version that a result of `initialize` offers. One that names none is taken to agree, so that its fault
/// can be reported.
pub fn offered_instead(result: &Value, asked: Revision) -> Option<&str> {
    result["protocolVersion"].as_str().filter(|version| *version != asked.as_str())
}
