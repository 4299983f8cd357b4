//! How a check ends.

use std::any::Any;

use super::Evidence;
use crate::report::Level;
use crate::supervisor::{Outage, OutageKind};

/// What the failure of an outage expected.
pub const STILL_SERVING: &str = "the server goes on serving";

/// `Ok` is a pass.
pub type Verdict = Result<(), Stop>;

#[derive(Debug, Clone)]
pub enum Stop {
    Fail(Box<Failure>),
    /// Something is missing, or nothing relevant was seen. The text says what would test it.
    Untested(String),
    NotApplicable(String),
    /// mcpgrill's own fault.
    Error(String),
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub expected: String,
    pub found: String,
    pub evidence: Vec<Evidence>,
    /// A lower level than the rule's own, for an answer that only deserves a warning or a note.
    pub lowered_to: Option<Level>,
}

impl Stop {
    pub fn fail(expected: impl Into<String>, found: impl Into<String>) -> Self {
        let (expected, found) = (expected.into(), found.into());
        Self::Fail(Box::new(Failure { expected, found, evidence: Vec::new(), lowered_to: None }))
    }

    pub fn untested(hint: impl Into<String>) -> Self {
        Self::Untested(hint.into())
    }

    pub fn not_applicable(reason: impl Into<String>) -> Self {
        Self::NotApplicable(reason.into())
    }

    /// A panic in a check is mcpgrill's own fault, and ends only that check.
    pub fn panicked(payload: Box<dyn Any + Send>) -> Self {
        let words = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Self::Error(format!("the check panicked: {}", words.unwrap_or("no message")))
    }

    /// Adds a reply, message, frame or exchange to what a failure shows.
    pub fn showing(mut self, evidence: impl Into<Evidence>) -> Self {
        if let Self::Fail(failure) = &mut self {
            failure.evidence.push(evidence.into());
        }
        self
    }

    /// Makes a failure count at `should` or `advice`.
    pub fn lowered_to(mut self, level: Level) -> Self {
        if let Self::Fail(failure) = &mut self {
            failure.lowered_to = Some(level);
        }
        self
    }
}

impl From<Outage> for Stop {
    fn from(outage: Outage) -> Self {
        match outage.kind {
            OutageKind::Overflowed => Self::untested(outage.description),
            _ => Self::fail(STILL_SERVING, outage.description),
        }
    }
}

/// Passes if `holds`.
pub fn ensure(holds: bool, expected: impl Into<String>, found: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(Stop::fail(expected, found)) }
}

pub trait VerdictExt {
    /// See [`Stop::showing`].
    fn showing(self, evidence: impl Into<Evidence>) -> Self;
    /// A failure counts at `should`.
    fn only_warns(self) -> Self;
    /// A failure counts at `advice`.
    fn only_notes(self) -> Self;
}

impl VerdictExt for Verdict {
    fn showing(self, evidence: impl Into<Evidence>) -> Self {
        self.map_err(|stop| stop.showing(evidence))
    }

    fn only_warns(self) -> Self {
        self.map_err(|stop| stop.lowered_to(Level::Should))
    }

    fn only_notes(self) -> Self {
        self.map_err(|stop| stop.lowered_to(Level::Advice))
    }
}
