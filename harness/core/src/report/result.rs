//! One check's result for one revision, transport and subject.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::check::{Check, Evidence, Need, Stop, Verdict};
use crate::target::Target;
use crate::{Revision, Transport};

const SHOWN_WORDS: usize = 1200;
const SHOWN_SUBJECT: usize = 300;

/// Gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Fail,
    Error,
    Pass,
    Untested,
    NotApplicable,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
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

    pub fn is_tested(&self) -> bool {
        matches!(self.status, Status::Pass | Status::Fail)
    }
}

/// Where verdicts were reached. It turns them into results, with secrets taken out.
#[derive(Debug, Clone, Copy)]
pub struct Setting<'a> {
    pub target: &'a Target,
    pub revision: Revision,
    pub transport: Transport,
}

impl Setting<'_> {
    /// `None` where the check's rule does not bind this revision and transport.
    pub fn result(&self, check: &Check, subject: Option<&str>, verdict: &Verdict) -> Option<CheckResult> {
        let rule = check.rule(self.revision, self.transport)?;
        let scrubber = &self.target.scrubber;
        let words = |text: &str| Some(scrubber.excerpt(text.as_bytes(), SHOWN_WORDS));
        let mut result = CheckResult {
            id: check.id.to_owned(),
            revision: self.revision,
            transport: self.transport,
            subject: subject.map(|subject| scrubber.excerpt(subject.as_bytes(), SHOWN_SUBJECT)),
            level: rule.level,
            status: Status::Pass,
            title: check.title.to_owned(),
            link: None,
            expected: None,
            found: None,
            conversation: Vec::new(),
            repeat: None,
            reason: None,
            promised: check
                .needs
                .iter()
                .any(|need| matches!(need, Need::Promise { stated, .. } if stated(self.target))),
            accepted: None,
        };
        match verdict {
            Ok(()) => {}
            Err(Stop::Untested(hint)) => (result.status, result.reason) = (Status::Untested, words(hint)),
            Err(Stop::NotApplicable(why)) => (result.status, result.reason) = (Status::NotApplicable, words(why)),
            Err(Stop::Error(cause)) => (result.status, result.reason) = (Status::Error, words(cause)),
            Err(Stop::Fail(failure)) => {
                result.status = Status::Fail;
                result.level = failure.lowered_to.map_or(rule.level, |lower| lower.max(rule.level));
                (result.link, result.expected, result.found) =
                    (rule.link, words(&failure.expected), words(&failure.found));
                let statements = result.expected.iter_mut().chain(&mut result.found);
                result.conversation = Evidence::tell(&failure.evidence, statements, scrubber);
                result.repeat = Some(self.repeat_command(check, &failure.evidence));
            }
        }
        Some(result)
    }

    /// A monitor's failure needs the check that provoked it too.
    fn repeat_command(&self, check: &Check, evidence: &[Evidence]) -> String {
        let mut flags = vec!["--revision", self.revision.as_str(), "--only", check.id];
        if let Some(provoker) = evidence.iter().find_map(Evidence::author).filter(|_| check.run.is_none()) {
            flags.extend(["--only", provoker]);
        }
        self.target.repeat_command("check", &flags)
    }
}
