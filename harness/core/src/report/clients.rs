//! What each client makes of the server's tools.

use std::collections::BTreeMap;

pub use mcpgrill_clients::{Effect, Evidence, Status as ToolStatus};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClientReport {
    pub title: String,
    pub version: String,
    /// The user named it, so a tool that it loses can fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub promised: bool,
    /// That of its worst-treated tool.
    pub status: ToolStatus,
    pub tools: BTreeMap<String, ToolStatus>,
    /// The rules that applied and did harm, gravest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<AppliedRule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AppliedRule {
    /// The check that reports it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What the client does, as a sentence without its subject.
    pub does: String,
    /// The model API that does it, unless the client does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
    /// The client's other server that set it off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub effect: Effect,
    /// It would fail the run if the client were named.
    pub can_gate: bool,
    pub evidence: Evidence,
    pub version: String,
    pub date: String,
    pub source: String,
}

/// A tool as one client's model gets it.
#[derive(Debug, Clone, Serialize)]
pub struct ModelTool {
    pub name: String,
    pub listed_as: String,
    pub status: ToolStatus,
    pub description: String,
    #[serde(rename = "inputSchema")]
    pub schema: Value,
    /// What was done to it, harmless or not.
    pub rules: Vec<String>,
}

/// What `tools --client` shows.
#[derive(Debug, Clone, Serialize)]
pub struct ModelView {
    pub client: ClientReport,
    /// Those that the client sends to its model's API.
    pub tools: Vec<ModelTool>,
    pub withheld: Vec<ModelTool>,
}

impl AppliedRule {
    /// What happens, for a reader who knows which client is meant.
    pub fn phrase(&self) -> String {
        let subject = self.api.as_ref().map(|api| format!("{api} ")).unwrap_or_default();
        let server = self.server.as_ref().map(|server| format!(", here because of {server}")).unwrap_or_default();
        let doubt = if self.evidence == Evidence::UserReport { " (by a user's report)" } else { "" };
        format!("{subject}{}{server}{doubt}", self.does)
    }
}

impl ClientReport {
    /// The rules that give it its status.
    pub fn reasons(&self) -> impl Iterator<Item = &AppliedRule> {
        self.rules.iter().filter(|rule| rule.effect.status() == self.status)
    }
}
