//! One check's result for one revision, transport and subject.

use std::str::FromStr;

use mcpgrill_protocol::{Revision, Transport};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::Owner;

/// Gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Level {
    Must,
    Robustness,
    Policy,
    Should,
    Advice,
}

impl Level {
    pub const GATING_BY_DEFAULT: [Self; 3] = [Self::Must, Self::Robustness, Self::Policy];
}

impl FromStr for Level {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Fail,
    Error,
    Pass,
    Untested,
    NotApplicable,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub id: String,
    pub revision: Revision,
    pub transport: Transport,
    /// The tool, resource or prompt that the result is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub level: Level,
    pub status: Status,
    #[serde(default)]
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conversation: Vec<Step>,
    /// Whose fault a failure is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    /// What to change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The release of the SDK from which on this failure of its own is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<String>,
    /// The id of the failure that this one follows from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The command that repeats a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<String>,
    /// Why it neither passed nor failed, and what would test it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The target file makes this promise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub promised: bool,
    /// The baseline's reason for accepting this failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub direction: Direction,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Sent,
    Received,
}

impl CheckResult {
    /// What identifies it in diffs and baselines, and orders it in a report.
    pub fn key(&self) -> (&str, Option<&str>, Revision, Transport) {
        (&self.id, self.subject.as_deref(), self.revision, self.transport)
    }

    /// The last message of the evidence that calls `tool`.
    pub fn last_call_of(&self, tool: &str) -> Option<&str> {
        let name = format!("\"name\":{}", serde_json::Value::from(tool));
        let sent = self.conversation.iter().filter(|step| step.direction == Direction::Sent);
        sent.map(|step| step.text.as_str()).rfind(|text| text.contains(&name))
    }

    /// Those of the last call that the evidence shows of the tool that it is about.
    pub fn arguments(&self) -> Option<String> {
        let (_, rest) = self.last_call_of(self.subject.as_ref()?)?.split_once("\"arguments\":")?;
        Some(serde_json::Deserializer::from_str(rest).into_iter::<serde_json::Value>().next()?.ok()?.to_string())
    }

    pub fn is_tested(&self) -> bool {
        matches!(self.status, Status::Pass | Status::Fail)
    }
}
