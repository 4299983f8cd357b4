//! The report: what every command produces and every writer reads.

pub mod fuzz;
pub mod load;
mod result;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use result::{CheckResult, Direction, Level, Setting, Status, Step};

use crate::surface::Surface;
use crate::target::Target;
use crate::{Revision, Transport};

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub kind: Kind,
    pub target: String,
    pub transport: Transport,
    /// The revisions that were graded, oldest first.
    pub revisions: Vec<Revision>,
    /// The run was interrupted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// Why some of what was asked for could not be tested. It makes the exit code 3.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<String>,
    /// The `--only` and `--skip` flags that narrowed the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// The levels at which a failure fails the run.
    #[serde(default = "gating_by_default")]
    pub fail_on: Vec<Level>,
    /// What the baseline accepts although it no longer fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
    pub results: Vec<CheckResult>,
    /// What the server offers in the newest revision graded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surface: Option<Surface>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuzz: Option<fuzz::FuzzReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<load::LoadReport>,
    pub run: Run,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Check,
    Fuzz,
    Load,
}

/// Whatever varies between runs of an unchanged server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The version of mcpgrill.
    pub version: String,
    pub started: String,
    pub seconds: f64,
    /// Further figures by name, such as how often the server was launched.
    #[serde(flatten)]
    pub figures: BTreeMap<String, Value>,
}

impl Report {
    /// An empty report of a run that starts now.
    pub fn begin(kind: Kind, target: &Target, transport: Transport) -> Self {
        let (version, started) = (env!("CARGO_PKG_VERSION").to_owned(), format!("{:.3}", jiff::Timestamp::now()));
        Self {
            format: FORMAT,
            kind,
            target: target.label(),
            transport,
            revisions: Vec::new(),
            partial: false,
            obstacles: Vec::new(),
            filters: Vec::new(),
            fail_on: gating_by_default(),
            stale: Vec::new(),
            results: Vec::new(),
            surface: None,
            fuzz: None,
            load: None,
            run: Run { version, started, ..Run::default() },
        }
    }

    /// Sorts the report, takes secrets out of what the server listed, and notes how long the run took.
    pub fn finish(&mut self, target: &Target) {
        self.revisions.sort();
        self.results.sort_by(|a, b| a.key().cmp(&b.key()));
        self.obstacles.iter_mut().for_each(|obstacle| *obstacle = target.scrubber.text(obstacle));
        if let Some(Surface { server, capabilities, instructions, tools, prompts, resources, resource_templates }) =
            &mut self.surface
        {
            let lists =
                tools.iter_mut().map(|tool| &mut tool.0).chain(prompts).chain(resources).chain(resource_templates);
            lists.chain([server, capabilities, instructions]).for_each(|value| target.scrubber.json(value));
        }
        let elapsed = self.run.started.parse().map(|started| jiff::Timestamp::now().duration_since(started));
        self.run.seconds = elapsed.map_or(0.0, |elapsed| elapsed.as_millis() as f64 / 1000.0);
    }

    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| result.status == Status::Fail)
    }

    /// Whether `result` fails the run.
    pub fn gates(&self, result: &CheckResult) -> bool {
        result.status == Status::Fail && result.accepted.is_none() && self.fail_on.contains(&result.level)
    }

    /// Whether no `must` rule of `revision` failed.
    pub fn conforms_to(&self, revision: Revision) -> bool {
        !self.failures().any(|result| result.revision == revision && result.level == Level::Must)
    }
}

fn gating_by_default() -> Vec<Level> {
    Level::GATING_BY_DEFAULT.to_vec()
}
