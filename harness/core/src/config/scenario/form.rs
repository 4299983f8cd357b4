//! A scenario file as it is written. The comments here are what an editor shows.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toml::Spanned;

use crate::config::optional_duration;
use crate::config::workload::List;

/// Scenarios for `mcpgrill test` and `mcpgrill load --scenario`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(default)]
    #[schemars(with = "Vec<Scenario>")]
    pub(super) scenario: Vec<Spanned<Scenario>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scenario {
    /// What it shows, such as "An order can be read back".
    pub name: String,
    /// A CSV file, relative to this one. The steps run once for each row, and each column is a placeholder.
    #[schemars(with = "Option<String>")]
    pub data: Option<Spanned<PathBuf>>,
    /// How often it is picked under load, against the other scenarios.
    pub weight: Option<NonZeroU32>,
    /// The pause after each step, under load.
    #[serde(default, deserialize_with = "optional_duration")]
    pub think: Option<Duration>,
    /// `mcpgrill record` wrote it, so it calls only tools that are harmless or allowed.
    #[serde(default)]
    pub recorded: bool,
    /// What the server's own requests get.
    pub answer: Option<Answers>,
    #[serde(default)]
    #[schemars(with = "Vec<Step>")]
    pub step: Vec<Spanned<Step>>,
    /// Steps that run last, also after a failure.
    #[serde(default)]
    #[schemars(with = "Vec<Step>")]
    pub cleanup: Vec<Spanned<Step>>,
}

/// It names exactly one of `tool`, `resource`, `prompt` and `list`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    /// What reports and snapshots call it.
    pub name: Option<String>,
    pub tool: Option<String>,
    /// The URI to read.
    pub resource: Option<String>,
    pub prompt: Option<String>,
    pub list: Option<List>,
    /// "{name}" is a column or an earlier capture, "{unique}" a new marker, and "${NAME}" an environment variable.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub arguments: Option<Spanned<Map<String, Value>>>,
    /// Arguments as JSON text, for what TOML cannot hold, such as null.
    #[schemars(with = "Option<String>")]
    pub arguments_json: Option<Spanned<String>>,
    /// Values for later steps, by the name of their placeholder.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Capture>")]
    pub capture: BTreeMap<Spanned<String>, Capture>,
    /// By JSONPath: a value, or a table of equals, equals_json, subset, contains, matches, min, max, above, below, length, exists
    /// and not.
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    pub expect: BTreeMap<Spanned<String>, Value>,
    /// true for any refusal, "isError" for a tool's own, or a JSON-RPC code.
    pub error: Option<Error>,
    /// Text that the answer holds.
    #[schemars(with = "Option<Texts>")]
    pub contains: Option<Spanned<Texts>>,
    /// Text that the answer does not hold.
    #[schemars(with = "Option<Texts>")]
    pub lacks: Option<Spanned<Texts>>,
    /// How soon the answer comes, such as "200ms".
    #[serde(default, deserialize_with = "optional_duration")]
    pub within: Option<Duration>,
    /// So many calls at once.
    pub parallel: Option<NonZeroUsize>,
    /// The caller: a key of auth.tokens, such as "other_tenant".
    #[serde(rename = "as")]
    #[schemars(with = "Option<String>")]
    pub caller: Option<Spanned<String>>,
    /// The pause after this step, under load.
    #[serde(default, deserialize_with = "optional_duration")]
    pub think: Option<Duration>,
    /// For how long to call again while the step fails, such as "5s".
    #[serde(default, deserialize_with = "optional_duration")]
    pub retry: Option<Duration>,
    /// Holds the answer against the one that `--update` saved.
    #[serde(default)]
    pub snapshot: bool,
    /// The paths at which the answer may differ from its snapshot.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub ignore: Vec<Spanned<String>>,
    /// What the server's own requests get during this step.
    pub answer: Option<Answers>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a capture is a path such as \"$.id\", or { path = \"$\", matches = \"order (\\\\S+)\" }")]
pub(in crate::config) enum Capture {
    Path(String),
    Match { path: Option<String>, matches: String },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`error` is true, \"isError\", or a JSON-RPC code such as -32602")]
pub(super) enum Error {
    Any(bool),
    Code(i64),
    Tool(IsError),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum IsError {
    IsError,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub(in crate::config) enum Texts {
    One(String),
    Several(Vec<String>),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Answers {
    /// The fields that the user fills in, or "accept", "decline" or "cancel".
    pub elicitation: Option<Elicitation>,
    /// What the model says.
    pub sampling: Option<String>,
    /// The URIs of the client's roots.
    pub roots: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "`elicitation` is a table of the form's fields, or \"accept\", \"decline\" or \"cancel\""
)]
pub(super) enum Elicitation {
    Form(Map<String, Value>),
    Action(Action),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Accept,
    Decline,
    Cancel,
}
