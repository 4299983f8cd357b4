//! An evaluation file as it is written. The comments here are what an editor shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use super::Threshold;
use crate::config::scenario::form::{Capture, Texts};

pub(super) type Table = BTreeMap<Spanned<String>, Value>;

/// Requests for `mcpgrill eval`, each with the tool that is right for it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// The system prompt. The server's own instructions follow it.
    pub(super) system: Option<String>,
    /// Limits that fail the run, such as "selection_accuracy>=90%".
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub(super) thresholds: Vec<Spanned<Threshold>>,
    #[serde(default)]
    #[schemars(with = "Vec<Case>")]
    pub(super) case: Vec<Spanned<Case>>,
}

/// With neither `tool` nor `step`, the right answer calls no tool.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    /// What the user says.
    pub ask: String,
    /// What reports call it, and `diff` pairs it by. Without one, that is `ask`.
    pub name: Option<String>,
    /// The turns before `ask`.
    #[serde(default)]
    #[schemars(with = "Vec<Turn>")]
    pub history: Vec<Spanned<Turn>>,
    /// The right tool, or a list of which any is right.
    #[schemars(with = "Option<Texts>")]
    pub tool: Option<Spanned<Texts>>,
    /// By name: a value, or a table of equals, equals_json, subset, contains, matches, min, max, above, below, length,
    /// exists and not. Other arguments are free.
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    pub arguments: Table,
    /// As `arguments`, by JSONPath into them.
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    pub expect: Table,
    /// What the model gets from the tool, which is then not called.
    pub result: Option<Value>,
    /// A sequence of calls, in place of `tool`.
    #[serde(default)]
    #[schemars(with = "Vec<Step>")]
    pub step: Vec<Spanned<Step>>,
    /// The steps may come in any order.
    #[serde(default)]
    pub any_order: bool,
    /// Tools that are neither right nor wrong here, such as a look-up.
    #[schemars(with = "Option<Texts>")]
    pub may_call: Option<Spanned<Texts>>,
    /// It is scored apart, and its details are hidden.
    #[serde(default)]
    pub held_out: bool,
    /// A model said what is right, and no person has checked it.
    #[serde(default)]
    pub model_labelled: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Step {
    /// The right tool, or a list of which any is right.
    #[schemars(with = "Texts")]
    pub tool: Spanned<Texts>,
    /// By name: a value, or a table of conditions. "{name}" is an earlier capture.
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    pub arguments: Table,
    /// As `arguments`, by JSONPath into them.
    #[serde(default)]
    #[schemars(with = "Map<String, Value>")]
    pub expect: Table,
    /// Values from the tool's result for later steps, by the name of their placeholder.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Capture>")]
    pub capture: BTreeMap<Spanned<String>, Capture>,
    /// What the model gets from the tool, which is then not called.
    pub result: Option<Value>,
}

/// It has `user`, or `assistant`, or `tool` with `result`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Turn {
    pub user: Option<String>,
    pub assistant: Option<String>,
    /// A tool that the model called.
    pub tool: Option<String>,
    pub arguments: Option<Map<String, Value>>,
    pub result: Option<Value>,
}
