//! The `[load]` table: what a load run sends.

mod threshold;

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
pub use threshold::{Measure, Threshold};

use super::{duration, optional_duration};
use crate::BadInput;

pub const HIGHEST_RATE: f64 = 10_000_000.0;
const MOST_SESSIONS: usize = 1_000_000;
const MOST_THREADS: usize = 256;

#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Workload {
    pub sessions: Option<NonZeroUsize>,
    /// Calls a second. It makes the loop an open one.
    pub rate: Option<f64>,
    /// Sessions that arrive each second, in place of `rate`. `sessions` is then the most that are open at once.
    pub arrivals: Option<f64>,
    /// Counts of sessions, each of which is held for `duration`.
    pub sweep: Vec<NonZeroUsize>,
    #[serde(deserialize_with = "optional_duration")]
    pub duration: Option<Duration>,
    /// The climb to `sessions` or `rate`, which is not measured.
    #[serde(deserialize_with = "duration")]
    pub ramp: Duration,
    /// The time after the ramp that is not measured either.
    #[serde(deserialize_with = "duration")]
    pub warm_up: Duration,
    /// They take the place of `duration`.
    pub stages: Vec<Stage>,
    /// The mean pause between a session's calls in a closed loop.
    #[serde(deserialize_with = "duration")]
    pub think: Duration,
    /// After so many calls a session is closed, and another opened.
    pub calls_per_session: Option<NonZeroU64>,
    /// The share of the sessions in churn that leave without a DELETE.
    pub abandon: Option<f64>,
    /// Each call asks for progress notifications.
    pub progress: bool,
    /// The process of a server that is already running.
    pub pid: Option<NonZeroU32>,
    /// Each session also holds a stream for the server's own messages.
    pub idle_streams: bool,
    /// How many tokens the sessions share out.
    pub users: Option<NonZeroUsize>,
    pub threads: Option<NonZeroUsize>,
    /// Keeps to HTTP/1.1 where the server offers HTTP/2.
    pub http1: bool,
    pub thresholds: Vec<Threshold>,
    pub mix: Vec<Entry>,
    /// Scenario files, or folders of them, in place of `mix`. `rate` then counts the scenarios that begin.
    pub scenarios: Vec<PathBuf>,
}

/// A steady move from the load before it. What it leaves out stays as it was.
#[derive(Debug, Clone, Copy, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    #[serde(deserialize_with = "duration")]
    pub duration: Duration,
    pub sessions: Option<usize>,
    pub rate: Option<f64>,
    pub arrivals: Option<f64>,
}

/// One operation of the mix. It names exactly one of `tool`, `resource`, `prompt` and `list`.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    /// What reports and thresholds call it.
    pub name: Option<String>,
    pub tool: Option<String>,
    pub resource: Option<String>,
    pub prompt: Option<String>,
    pub list: Option<List>,
    pub arguments: Option<Map<String, Value>>,
    /// Makes arguments from the tool's schema. `arguments` are laid over them.
    pub generate: bool,
    /// Runs the tool as a task, which is polled. A tool that runs only so needs no such key.
    pub task: bool,
    pub weight: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Copy, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl Workload {
    /// Whether calls go out at a set rate, whatever the server does.
    pub fn is_open(&self) -> bool {
        self.rates().next().is_some()
    }

    /// Whether its rates are those at which sessions arrive.
    pub fn has_arrivals(&self) -> bool {
        self.arrivals.is_some() || self.stages.iter().any(|stage| stage.arrivals.is_some())
    }

    /// Whether sessions come and go.
    pub fn has_churn(&self) -> bool {
        self.has_arrivals() || self.calls_per_session.is_some()
    }

    /// Every rate that it names, of calls or of arrivals.
    pub fn rates(&self) -> impl Iterator<Item = f64> {
        let staged = self.stages.iter().flat_map(|stage| [stage.rate, stage.arrivals]);
        [self.rate, self.arrivals].into_iter().chain(staged).flatten()
    }

    /// Every count of sessions that it names.
    pub fn session_counts(&self) -> impl Iterator<Item = usize> {
        let staged = self.stages.iter().filter_map(|stage| stage.sessions);
        self.sessions.iter().chain(&self.sweep).map(|count| count.get()).chain(staged)
    }

    pub fn validate(&self) -> Result<(), BadInput> {
        let is_empty = !self.stages.is_empty() && self.stages.iter().all(|stage| stage.duration.is_zero());
        let has_rate = self.rates().any(|rate| rate > 0.0);
        let paces_calls = self.rate.is_some() || self.stages.iter().any(|stage| stage.rate.is_some());
        let mistakes = [
            (
                self.is_open() && !(has_rate && self.rates().all(|rate| (0.0..=HIGHEST_RATE).contains(&rate))),
                "a rate must be above 0 and at most 10,000,000 a second",
            ),
            (self.session_counts().any(|count| count > MOST_SESSIONS), "a run can have at most 1,000,000 sessions"),
            (self.users.is_some_and(|count| count.get() > MOST_SESSIONS), "a run can have at most 1,000,000 users"),
            (self.threads.is_some_and(|count| count.get() > MOST_THREADS), "a run can have at most 256 threads"),
            (is_empty || self.duration == Some(Duration::ZERO), "the duration must be above 0"),
            (self.duration.is_some() && !self.stages.is_empty(), "give load.duration or load.stages, not both"),
            (paces_calls && self.has_arrivals(), "give a rate of calls or of arrivals, not both"),
            (
                !self.sweep.is_empty() && (self.is_open() || !self.stages.is_empty() || !self.ramp.is_zero()),
                "a sweep sets the load itself, so it takes no rate, arrivals, stages or ramp",
            ),
            (!self.sweep.is_sorted_by(|a, b| a < b), "the session counts of a sweep must rise, as in 10,100,1000"),
            (self.abandon.is_some_and(|share| !(0.0..=1.0).contains(&share)), "the share to abandon is from 0 to 1"),
            (
                self.abandon.is_some_and(|share| share > 0.0) && !self.has_churn(),
                "only sessions that come and go can be abandoned; add --arrivals or --calls-per-session",
            ),
            (!self.mix.is_empty() && !self.scenarios.is_empty(), "give load.mix or load.scenarios, not both"),
            (
                paces_calls && !self.think.is_zero() && self.scenarios.is_empty(),
                "think time is for a closed loop; a rate sets the pace itself",
            ),
            (
                !self.mix.iter().all(Entry::names_one_thing),
                "each entry of load.mix needs exactly one of `tool`, `resource`, `prompt` and `list`",
            ),
            (self.mix.iter().any(|entry| entry.generate && entry.tool.is_none()), "`generate` is only for a tool"),
            (self.mix.iter().any(|entry| entry.task && entry.tool.is_none()), "`task` is only for a tool"),
            (
                self.mix
                    .iter()
                    .any(|entry| entry.arguments.is_some() && entry.tool.is_none() && entry.prompt.is_none()),
                "`arguments` are only for a tool or a prompt",
            ),
        ];
        mistakes.iter().find(|(is_made, _)| *is_made).map_or(Ok(()), |(_, words)| Err(BadInput((*words).to_owned())))
    }
}

impl Entry {
    fn names_one_thing(&self) -> bool {
        [&self.tool, &self.resource, &self.prompt].into_iter().flatten().count() + usize::from(self.list.is_some()) == 1
    }
}
