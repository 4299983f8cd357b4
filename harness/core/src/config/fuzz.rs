//! The `[fuzz]` table.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FuzzSettings {
    /// Arguments that work, by the name of the tool, prompt or resource template.
    pub examples: BTreeMap<String, Vec<Map<String, Value>>>,
}
