//! From how a scenario ended to a result of the report.

use std::collections::BTreeSet;

use mcpgrill_core::check::{CHECK, Check, Monitors, Setting, Stop, policy};
use mcpgrill_core::config::scenario;
use mcpgrill_core::report::CheckResult;
use mcpgrill_protocol::Revision::V2024_11_05;
use mcpgrill_protocol::scenario::Scenario;

use crate::pass::Halt;

/// A snapshot's diff needs more room than a check's words.
const FOUND_BYTES: usize = 8000;
/// A scenario is a promise of the author's, like those of `[policy]`.
const SCENARIO: Check = Check {
    id: "scenario",
    clauses: &[policy(V2024_11_05)],
    fix: "Change the server, or the scenario if what it expects is out of date.",
    ..CHECK
};

/// `row` is the line of the data that it is about.
pub(crate) fn of_scenario(
    scenario: &Scenario,
    row: Option<usize>,
    outcome: Result<(), Halt>,
    setting: &Setting,
) -> Option<CheckResult> {
    let (scrubber, id) = (&setting.target.scrubber, scenario::id(&scenario.name));
    let mut found = None;
    let verdict = match outcome {
        Ok(()) => Ok(()),
        Err(Halt::Interrupted) => return None,
        Err(Halt::Untested(reason)) => Err(Stop::untested(reason)),
        Err(Halt::Failed { step, mismatch, evidence }) => {
            found = Some(scrubber.excerpt(mismatch.found.as_bytes(), FOUND_BYTES));
            let expected = format!("{} ({step}, {}:{})", mismatch.expected, scenario.file, mismatch.line);
            Err(evidence.into_iter().fold(Stop::fail(expected, ""), Stop::showing))
        }
    };
    let subject =
        scenario.data.as_ref().zip(row).map(|(data, line)| {
            format!("{}:{line}", data.file.rsplit(std::path::is_separator).next().unwrap_or_default())
        });
    let result = setting.result(&SCENARIO, subject.as_deref(), &verdict)?;
    let repeat = found.is_some().then(|| repeat_command(&[&scenario.file, "--only", &id], setting));
    Some(CheckResult { id, title: scenario.name.clone(), found, repeat, ..result })
}

/// Only those that saw something, since scenarios are not written to provoke the rest.
pub(crate) fn of_monitors(monitors: &Monitors, scenarios: &[Scenario], setting: &Setting) -> Vec<CheckResult> {
    let files = BTreeSet::from_iter(scenarios.iter().map(|scenario| scenario.file.as_str()));
    let repeat = repeat_command(&Vec::from_iter(files), setting);
    let tested = monitors.results(setting).into_iter().filter(CheckResult::is_tested);
    tested.map(|result| CheckResult { repeat: result.repeat.as_ref().map(|_| repeat.clone()), ..result }).collect()
}

fn repeat_command(words: &[&str], setting: &Setting) -> String {
    setting.target.repeat_command("test", &[words, &["--revision", setting.revision.as_str()]].concat())
}
