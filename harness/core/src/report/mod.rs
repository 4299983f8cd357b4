//! The report: what every command produces and every writer reads.

pub mod fuzz;
pub mod load;
mod result;
pub mod traces;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use result::{CheckResult, Direction, Level, Setting, Status, Step};

use crate::scrub::Scrubber;
use crate::surface::Surface;
use crate::target::Target;
use crate::{Revision, Transport};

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
    /// Present with `--otlp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traces: Option<traces::Traces>,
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
            file: target.file().map(str::to_owned),
            transport,
            revisions: Vec::new(),
            pinned: target.revisions.clone(),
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

    /// Sorts the report, takes secrets out of what the server said, and notes how long the run took.
    pub fn finish(&mut self, target: &Target) {
        self.revisions.sort();
        self.results.sort_by(|a, b| a.key().cmp(&b.key()));
        let scrubber = &target.scrubber;
        self.surface.iter_mut().for_each(|surface| settle(surface, scrubber));
        let quotes = self.load.iter_mut().flat_map(|load| load.failure_examples.values_mut().chain(&mut load.notes));
        self.obstacles.iter_mut().chain(quotes).for_each(|text| *text = scrubber.text(text));
        let elapsed = self.run.started.parse().map(|started| jiff::Timestamp::now().duration_since(started));
        self.run.seconds = elapsed.map_or(0.0, |elapsed| elapsed.as_millis() as f64 / 1000.0);
        self.run.traces = target.tracing.as_ref().map(|tracing| tracing.conclude(self, scrubber));
    }

    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| result.status == Status::Fail)
    }

    /// Whether `result` fails the run.
    pub fn gates(&self, result: &CheckResult) -> bool {
        result.status == Status::Fail && result.accepted.is_none() && self.fail_on.contains(&result.level)
    }
}

/// Scrubs what a server listed, and sorts it, since its order may vary.
fn settle(surface: &mut Surface, scrubber: &Scrubber) {
    let Surface { server, capabilities, instructions, tools, prompts, resources, resource_templates, .. } = surface;
    let lists = [prompts, resources, resource_templates];
    [server, capabilities, instructions].into_iter().for_each(|value| scrubber.json(value));
    tools.iter_mut().for_each(|tool| scrubber.json(&mut tool.0));
    tools.sort_by(|a, b| a.name().cmp(b.name()));
    for list in lists {
        list.iter_mut().for_each(|item| scrubber.json(item));
        list.sort_by_cached_key(|item| ["uri", "uriTemplate", "name"].map(|key| item[key].as_str().map(str::to_owned)));
    }
}

fn gating_by_default() -> Vec<Level> {
    Level::GATING_BY_DEFAULT.to_vec()
}
