//! What a `fuzz` report adds.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FuzzReport {
    pub seed: u64,
    pub tools: Vec<Coverage>,
    /// Prompts, resource templates, cursors, and each kind of disordered message.
    pub others: Vec<Coverage>,
    pub left_alone: Vec<LeftAlone>,
}

/// What was sent to one subject.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    pub name: String,
    pub cases: u64,
    /// How many of the cases were valid input, and how many of those succeeded.
    pub valid: u64,
    pub succeeded: u64,
    /// The schema's optional members, enum values and alternatives, and how many of them an input reached.
    pub branches: u64,
    pub branches_reached: u64,
    /// What kept the subject from being fuzzed in full.
    pub notes: Vec<String>,
}

/// Something that got no input, and what would change that.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LeftAlone {
    pub name: String,
    pub reason: String,
}
