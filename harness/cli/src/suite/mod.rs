//! The checks as the tests of a Rust crate.

mod client;
mod scenario_trials;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use mcpgrill_core::BadInput;
use mcpgrill_core::report::Report;
use mcpgrill_core::target::Target;
use mcpgrill_reports::{Baseline, Case, Conclusion, Ending, Outcome};
use mcpgrill_runner as runner;
use mcpgrill_runner::Plan;

pub use self::client::Client;
use crate::exit::{Error, Exit};
use crate::{console, exit, runtime};

/// How a check of your own ends. It may also panic, as `assert!` does.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

type OwnCheck = Box<dyn for<'a> FnOnce(&'a Client) -> LocalBoxFuture<'a, Result> + Send>;

/// A server to test. Each of mcpgrill's checks becomes a test that is named by its id.
#[must_use = "a suite does nothing until it is run"]
pub struct Suite {
    target: std::result::Result<Target, BadInput>,
    revisions: Vec<String>,
    baseline: Option<PathBuf>,
    scenarios: Vec<PathBuf>,
    own: Vec<(String, OwnCheck)>,
}

impl Suite {
    /// A server to launch and speak stdio to.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut target = Target::default();
        target.set_command(words.into_iter().map(Into::into).collect());
        Self::new(Ok(target))
    }

    /// A server that is already running.
    pub fn url(url: impl Into<String>) -> Self {
        let mut target = Target::default();
        target.set_url(&url.into());
        Self::new(Ok(target))
    }

    /// A server as a target file describes it, with its probes and policies.
    pub fn target_file(path: impl AsRef<Path>) -> Self {
        Self::new(Target::from_file(path.as_ref()))
    }

    /// Launches this program in place of the target file's, such as `env!("CARGO_BIN_EXE_server")`.
    pub fn program(mut self, program: impl Into<String>) -> Self {
        if let Ok(command) = self.target.as_mut().map(|target| &mut target.command) {
            command.splice(..command.len().min(1), [program.into()]);
        }
        self
    }

    /// Grades this revision, such as `2025-06-18`. With none, it grades each that the server speaks.
    pub fn revision(mut self, revision: impl Into<String>) -> Self {
        self.revisions.push(revision.into());
        self
    }

    /// Accepts the known failures in a file that `mcpgrill check --update-baseline` wrote.
    pub fn baseline(self, path: impl Into<PathBuf>) -> Self {
        Self { baseline: Some(path.into()), ..self }
    }

    /// Adds a test for each scenario in this file, or in the `*.toml` of this folder.
    pub fn scenarios(mut self, path: impl Into<PathBuf>) -> Self {
        self.scenarios.push(path.into());
        self
    }

    /// Adds a test that gets a session of its own in the newest revision, on a newly launched server.
    pub fn check(
        mut self,
        name: impl Into<String>,
        check: impl AsyncFnOnce(&Client) -> Result + Send + 'static,
    ) -> Self {
        self.own.push((name.into(), Box::new(move |client| Box::pin(async move { check(client).await }))));
        self
    }

    /// Runs the tests that the command line selects, as `cargo test` does.
    pub fn run(self) -> ExitCode {
        exit::code(self.run_with(&Arguments::from_args()))
    }

    fn new(target: std::result::Result<Target, BadInput>) -> Self {
        Self { target, revisions: Vec::new(), baseline: None, scenarios: Vec::new(), own: Vec::new() }
    }

    fn run_with(self, arguments: &Arguments) -> exit::Outcome {
        let mut target = self.target?;
        if !self.revisions.is_empty() {
            let revisions = self.revisions.iter().map(|revision| revision.parse().map_err(BadInput));
            target.revisions = revisions.collect::<std::result::Result<_, _>>()?;
        }
        target.validate()?;
        let (target, baseline) = (Arc::new(target), self.baseline.as_deref().map(Baseline::read).transpose()?);
        let ids: Vec<_> =
            mcpgrill_suites::catalogue().filter(|check| check.is_judged_by_runner()).map(|check| check.id).collect();
        let is_selected = |id: &&str| !arguments.list && !arguments.is_filtered_out(&Trial::test(*id, || Ok(())));
        let selected: Vec<_> = ids.iter().copied().filter(is_selected).map(str::to_owned).collect();

        let mut trials = scenario_trials::all(&self.scenarios, &target, baseline.as_ref(), arguments)?;
        let mut report = None;
        if !selected.is_empty() {
            let report = report.insert(grade(&target, Some(selected).filter(|some| some.len() < ids.len()))?);
            baseline.inspect(|baseline| baseline.apply(report));
        }
        let cases = report.as_ref().map(Case::of_report).unwrap_or_default();
        trials.extend(ids.iter().map(|id| trial(id, &cases)));
        trials.extend(self.own.into_iter().map(|(name, check)| client::trial(name, Arc::clone(&target), check)));
        let has_failed = libtest_mimic::run(arguments, trials).has_failed();
        Ok(if has_failed || report.is_some_and(|report| falls_short(&report)) { Exit::Failed } else { Exit::Clean })
    }
}

/// One run serves all the tests.
fn grade(target: &Arc<Target>, only: Option<Vec<String>>) -> std::result::Result<Report, Error> {
    let mut plan = Plan::new(mcpgrill_suites::catalogue());
    let filters = only.unwrap_or_default();
    plan.only.add(&filters).map_err(BadInput::from)?;
    runtime::run(async |interrupt| {
        match runner::check(Arc::clone(target), &Plan { interrupt: interrupt.clone(), ..plan }, &|_| {}).await {
            Ok(report) if report.partial => Err(Error::interrupted()),
            Ok(mut report) => {
                crate::attribution::attribute(target, &mut report, &interrupt).await;
                Ok(Report { filters, ..report })
            }
            Err(cause) => Err(Error::cannot_test(target, &cause)),
        }
    })
}

/// A check ends as the gravest of its results does. One that only warns, or proved nothing, shows as ignored.
fn trial(id: &str, cases: &[Case]) -> Trial {
    let gravest = cases.iter().filter(|case| case.id == id).rev().min_by_key(|case| case.outcome).cloned();
    Trial::ignorable_test(id, || {
        let Some(case) = gravest else {
            return Ok(Completion::ignored_with("not a rule of this revision and transport"));
        };
        let text = mcpgrill_protocol::text::printable;
        match case.outcome {
            Outcome::Passed => Ok(Completion::Completed),
            Outcome::Skipped => Ok(Completion::ignored_with(text(&case.message))),
            Outcome::Warned => Ok(Completion::ignored_with(format!("warning, {}", text(&case.message)))),
            Outcome::Failed => Err(Failed::from(text(&case.details))),
            Outcome::Broken => Err(Failed::from(text(&case.message))),
        }
    })
}

/// Tells of what no single test stands for: a stale baseline, a death, or a run that could not be finished.
fn falls_short(report: &Report) -> bool {
    let conclusion = Conclusion::of(report);
    // Filtering down to tests that do not apply is no fault, and cargo-nextest runs each test alone.
    let is_only_idle =
        !report.filters.is_empty() && report.obstacles.is_empty() && conclusion.ending == Ending::CannotTest;
    let falls_short = conclusion.ending != Ending::Passed && !is_only_idle;
    if falls_short {
        report.stale.iter().for_each(|entry| console::tell(&format!("in the baseline but no longer failing: {entry}")));
        console::tell(&Conclusion::of(&Report { filters: Vec::new(), ..report.clone() }).to_string());
    }
    falls_short
}
