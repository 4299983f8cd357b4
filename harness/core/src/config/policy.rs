//! The `[policy]` table: the promises that a server makes in production.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use smart_default::SmartDefault;

use super::Probe;

#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Text that no log message, failure or audit record may show.
    pub secrets: Vec<String>,
    pub tenants: Option<Tenants>,
    pub handles: Option<Handles>,
    pub rate_limit: RateLimit,
    pub idempotency: Option<Idempotency>,
    pub downstream: Option<Downstream>,
    pub audit: Option<Audit>,
    pub replicas: Option<Replicas>,
    /// How soon the server ends a session that its client has left without a DELETE.
    #[serde(deserialize_with = "super::optional_duration")]
    pub session_expiry: Option<Duration>,
}

/// A tool call that a promise names.
#[derive(Debug, Clone, schemars::JsonSchema)]
pub struct ToolCall(pub Probe);

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let probe = Probe::deserialize(deserializer)?;
        if probe.tool.is_some() { Ok(Self(probe)) } else { Err(D::Error::missing_field("tool")) }
    }
}

/// Where a creating call's result holds the new id: a JSON pointer into its structured content or JSON text.
#[derive(Debug, Clone, Deserialize, SmartDefault, schemars::JsonSchema)]
pub struct IdPointer(#[default("/id")] pub String);

/// No tenant sees another's data.
#[derive(Debug, Clone, Deserialize, SmartDefault, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tenants {
    /// The tenants of the valid and of the other tenant's token.
    #[default(["tenant-a", "tenant-b"].map(str::to_owned))]
    pub ids: [String; 2],
    /// Stores `{unique}` for the caller's tenant.
    pub create: Option<ToolCall>,
    pub id_at: IdPointer,
    /// Text that only the second tenant's data holds, in place of `create`.
    pub marker: Option<String>,
    /// Shows the caller's own data.
    pub list: Option<ToolCall>,
    /// The argument of `list` that names a tenant.
    pub argument: Option<String>,
    /// Shows the record `{id}`.
    pub read: Option<ToolCall>,
    /// The URI of the record `{id}`.
    pub resource: Option<String>,
}

/// A state handle serves only the user who made it.
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handles {
    pub create: ToolCall,
    #[serde(default)]
    pub id_at: IdPointer,
    /// Takes the handle as `{id}`.
    pub read: ToolCall,
}

#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RateLimit {
    /// How many calls of one tool a tenant may make in each window.
    pub calls: Option<NonZeroU32>,
    /// How many may come at once, where that is not `calls`.
    pub burst: Option<NonZeroU32>,
    /// The window; a second unless stated.
    #[serde(deserialize_with = "super::optional_duration")]
    pub per: Option<Duration>,
    /// The call to repeat, in place of `probes.ok`.
    pub call: Option<ToolCall>,
    /// How many completion requests each window allows.
    pub completions: Option<NonZeroU32>,
    /// How many sessions one token may hold open.
    pub sessions: Option<NonZeroU32>,
    pub result_bytes: Option<usize>,
    /// A call that asks for more than `result_bytes`.
    pub large: Option<ToolCall>,
    pub refusal: RefusalForm,
    /// The members of a refusal's data, where they have an uncommon spelling.
    pub remaining_key: Option<String>,
    pub wait_key: Option<String>,
}

/// Where a rate limit's refusal says how long to wait.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RefusalForm {
    #[default]
    ErrorData,
    RetryAfter,
    IsError,
}

/// A creating call that is sent again creates nothing more.
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Idempotency {
    pub create: ToolCall,
    #[serde(default)]
    pub id_at: IdPointer,
    /// Shows the `{unique}` of each thing created.
    pub list: Option<ToolCall>,
}

/// The server copes when the service at `{downstream}` does not.
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Downstream {
    /// A call that uses the service.
    pub call: ToolCall,
    /// The JSON with which the service answers while it is well.
    pub response: Option<Value>,
    /// 0 picks a free one.
    #[serde(default)]
    pub port: u16,
    /// How soon the call ends when the service fails or hangs; the target's time-out unless stated.
    #[serde(default, deserialize_with = "super::optional_duration")]
    pub within: Option<Duration>,
    /// How soon the call works again once the service does; the target's time-out unless stated.
    #[serde(default, deserialize_with = "super::optional_duration")]
    pub recovers_within: Option<Duration>,
    pub max_attempts: Option<NonZeroU32>,
    /// Each user's calls reach the service under that user's own key.
    #[serde(default)]
    pub own_credentials: bool,
}

/// Each call leaves a line of JSON in a file.
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    pub file: String,
    /// The dotted path of each field that has a name of its own. An empty one is not promised.
    #[serde(default)]
    pub fields: BTreeMap<AuditField, String>,
    /// How soon a record is written; the target's time-out unless stated.
    #[serde(default, deserialize_with = "super::optional_duration")]
    pub within: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, schemars::JsonSchema)]
#[serde(field_identifier, rename_all = "snake_case")]
pub enum AuditField {
    RequestId,
    SessionId,
    Subject,
    Tool,
    ArgumentDigest,
    Start,
    Duration,
    Outcome,
}

/// A session opened at the target's URL works at this one too.
#[derive(Debug, Clone, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replicas {
    pub url: String,
}
