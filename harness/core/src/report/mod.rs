//! The report: what every command produces and every writer reads.

pub mod clients;
pub mod eval;
pub mod fuzz;
pub mod load;
mod result;
mod sdk;
pub mod traces;
pub mod traffic;

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::{Revision, Transport};
pub use result::{CheckResult, Direction, Level, Status, Step};
pub use sdk::{Owner, Sdk};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub kind: Kind,
    pub target: String,
    /// The file that names the target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub transport: Transport,
    /// The revisions that were graded, oldest first.
    pub revisions: Vec<Revision>,
    /// The revisions that were asked for, if any were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pinned: Vec<Revision>,
    /// The run was interrupted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// Why some of what was asked for could not be tested. It makes the exit code 3.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<String>,
    /// The server wants a token and there was none, so only its challenge and metadata were graded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked_out: bool,
    /// What its reader should know beside the results, such as a likely mistake in the flags, or that a proxy was
    /// used. It leaves the exit code as it is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The `--only` and `--skip` flags that narrowed the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// The levels at which a failure fails the run.
    #[serde(default = "gating_by_default")]
    pub fail_on: Vec<Level>,
    /// What the baseline accepts although it no longer fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
    /// The SDK that the server is built on, if it was recognised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk: Option<Sdk>,
    /// The SDK's failures do not fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accept_sdk: bool,
    /// The tools that were called with valid arguments. A load run does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called: Option<BTreeSet<String>>,
    /// What would let the next review test most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
    pub results: Vec<CheckResult>,
    /// What the server offers in the newest revision graded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surface: Option<Surface>,
    /// What each client makes of the tools, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub clients: BTreeMap<String, clients::ClientReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuzz: Option<fuzz::FuzzReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<load::LoadReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic: Option<traffic::Traffic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eval: Option<eval::EvalReport>,
    pub run: Run,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Check,
    Review,
    Fuzz,
    Load,
    Test,
    Record,
    Eval,
}

/// Whatever varies between runs of an unchanged server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The version of mcpgrill.
    pub version: String,
    pub started: String,
    pub seconds: f64,
    /// Present with `--otlp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traces: Option<traces::Traces>,
    /// Further figures by name, such as how often the server was launched.
    #[serde(flatten)]
    pub figures: BTreeMap<String, Value>,
}

impl Run {
    /// Notes how long the run has taken.
    pub fn stop_clock(&mut self) {
        let elapsed = self.started.parse().map(|started| jiff::Timestamp::now().duration_since(started));
        self.seconds = elapsed.map_or(0.0, |elapsed| elapsed.as_millis() as f64 / 1000.0);
    }
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| result.status == Status::Fail)
    }

    /// Whether `result` fails the run.
    pub fn gates(&self, result: &CheckResult) -> bool {
        let is_accepted = result.accepted.is_some() || self.leaves_to_the_sdk(result);
        result.status == Status::Fail && !is_accepted && self.fail_on.contains(&result.level)
    }

    /// Whether `result` is the SDK's failure, in a run that accepts those.
    pub fn leaves_to_the_sdk(&self, result: &CheckResult) -> bool {
        self.accept_sdk && result.owner == Some(Owner::Sdk)
    }

    /// The tools that the fuzzer gave valid arguments, and that refused them all.
    pub fn tools_that_never_succeeded(&self) -> impl Iterator<Item = &str> {
        let fuzzed = self.fuzz.iter().flat_map(|fuzz| &fuzz.tools);
        fuzzed.filter(|tool| tool.valid > 0 && tool.succeeded == 0).map(|tool| tool.name.as_str())
    }
}

fn gating_by_default() -> Vec<Level> {
    Level::GATING_BY_DEFAULT.to_vec()
}
