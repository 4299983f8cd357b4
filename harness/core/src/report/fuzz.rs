//! What a `fuzz` report adds.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FuzzReport {
    pub seed: u64,
    pub tools: Vec<ToolCoverage>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCoverage {
    pub name: String,
    pub cases: u64,
    /// How many of the cases were valid input, and how many of those succeeded.
    pub valid: u64,
    pub succeeded: u64,
    /// The schema's branches, and how many of them an input reached.
    pub branches: u64,
    pub branches_reached: u64,
}
