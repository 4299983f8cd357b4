//! What a `record` report adds: figures of a real client's traffic.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    pub requests: u64,
    /// Each `initialize`, and each `server/discover` that succeeded.
    pub handshakes: u64,
    pub handshakes_succeeded: u64,
    /// How many handshakes agreed on each.
    pub revisions: BTreeMap<String, u64>,
    /// By JSON-RPC code, or as `HTTP 401`.
    pub errors: BTreeMap<String, u64>,
    pub tools: BTreeMap<String, ToolTraffic>,
    /// What was passed on but not recorded.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolTraffic {
    pub calls: u64,
    /// Those that got an error, `isError` or no answer.
    pub failed: u64,
    /// Those whose arguments broke the inputSchema. It is missing if the client never listed the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invalid_arguments: Option<u64>,
    pub p50_ms: f64,
    pub p95_ms: f64,
    pub max_ms: f64,
    pub mean_result_tokens: u64,
    pub max_result_tokens: u64,
}
