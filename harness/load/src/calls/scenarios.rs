//! Turns scenarios into calls: each step is an operation, whose answer is also held against the step.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::workload::{Entry, List};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_protocol::scenario::{Answer, Mismatch, Operation, Outcome, Scenario, Step, Values};
use serde_json::{Value, json};

use super::choice::{Choice, Chosen, resolve};
use crate::{Failure, Kind};

/// A scenario, and the operations that its steps and then its clean-up steps are.
#[derive(Debug)]
pub(crate) struct Script {
    pub scenario: Scenario,
    pub operations: Range<usize>,
    passes: AtomicUsize,
}

impl Script {
    /// The values of the next pass. All sessions take the rows in turn.
    pub fn begin(&self) -> Values {
        self.scenario.begin(self.passes.fetch_add(1, Relaxed))
    }
}

pub(super) fn choose(scenarios: Vec<Scenario>, supervisor: &Supervisor) -> Result<Choice, BadInput> {
    let mut choice = Choice::default();
    for mut scenario in scenarios {
        let (file, name) = (scenario.file.clone(), scenario.name.clone());
        let at = |line: usize, words: String| BadInput(format!("{file}:{line}: {words}"));
        if let Some(why) = needs_another_client(&scenario) {
            choice.notes.push(format!("The scenario \"{name}\" is left out, since {why}."));
            continue;
        }
        if let Some(why) = scenario.forbidden_tool(&supervisor.policy) {
            return Err(at(scenario.line, format!("the scenario cannot be part of the load, since {why}")));
        }
        scenario.fit_to(&supervisor.surface).map_err(BadInput)?;
        if scenario.all_steps().any(|step| step.snapshot.is_some()) {
            choice.notes.push(format!("The snapshots of \"{name}\" are not compared under load."));
        }
        let first = choice.operations.len();
        for (index, step) in scenario.all_steps().enumerate() {
            let chosen = operation(step, supervisor).map_err(|BadInput(words)| at(step.line, words))?;
            // A scenario is picked as its first step is.
            choice
                .operations
                .push(Chosen { weight: if index == 0 { scenario.weight.get().into() } else { 0 }, ..chosen });
        }
        choice.scripts.push(Script {
            scenario,
            operations: first..choice.operations.len(),
            passes: AtomicUsize::new(0),
        });
    }
    if choice.scripts.is_empty() {
        return Err(BadInput(format!("there is no scenario to run. {}", choice.notes.join(" ")).trim_end().to_owned()));
    }
    let names: Vec<_> = choice.operations.iter().map(|operation| operation.name.clone()).collect();
    for Script { scenario, operations, .. } in &choice.scripts {
        let steps = choice.operations[operations.clone()].iter_mut();
        for step in steps.filter(|step| names.iter().filter(|name| **name == step.name).count() > 1) {
            step.name = format!("{} / {}", scenario.name, step.name);
        }
    }
    Ok(choice)
}

fn needs_another_client(scenario: &Scenario) -> Option<&'static str> {
    if scenario.all_steps().any(|step| step.caller.is_some()) {
        return Some("a step has `as`, and under load a session has one caller");
    }
    let has_answers = scenario.answers.is_some() || scenario.all_steps().any(|step| step.answers.is_some());
    has_answers.then_some("it answers the server's own requests, which the client of `load` does not take")
}

fn operation(step: &Step, supervisor: &Supervisor) -> Result<Chosen, BadInput> {
    let params = step.params.fill(&Values::default());
    let name = params["name"].as_str().map(str::to_owned);
    let mut entry = Entry { name: Some(step.name.clone()), ..Entry::default() };
    match step.operation {
        Operation::Tool(_) => (entry.tool, entry.arguments) = (name, Some(serde_json::Map::new())),
        Operation::Prompt => entry.prompt = name,
        Operation::Resource => entry.resource = Some(String::new()),
        Operation::List(_) => entry.list = Some(List::Tools),
    }
    // A step that expects a refusal may well name what the server does not have.
    let mut chosen = resolve(&entry, step.outcome == Outcome::Success, supervisor)?;
    chosen.params = vec![if chosen.is_task { json!({"task": {}}) } else { json!({}) }];
    let member = step.operation.tool().is_none().then(|| step.operation.member());
    Ok(Chosen { method: step.operation.method(), member, step: Some(step.clone()), ..chosen })
}

/// `shape` is what the result is as any call's.
pub(super) fn judge_result(
    step: &Step,
    shape: Result<(), Failure>,
    result: &str,
    elapsed: Duration,
    values: &mut Values,
) -> Result<(), Failure> {
    match shape {
        Err(Failure { kind: Kind::ToolError | Kind::RateLimited, .. }) if step.outcome != Outcome::Success => {}
        shape => shape?,
    }
    step.judge_result_text(result, elapsed, values).map_err(|mismatch| unmet(step, mismatch))
}

/// A JSON-RPC error or an HTTP status may be just what the step expects.
pub(super) fn judge_refusal(
    step: &Step,
    failure: Failure,
    elapsed: Duration,
    values: &mut Values,
) -> Result<(), Failure> {
    if step.outcome == Outcome::Success {
        return Err(failure);
    }
    let quoted: Value = serde_json::from_str(failure.quotation()).unwrap_or_default();
    let answer = match failure.kind {
        Kind::JsonRpc(_) => Answer::Error(&quoted),
        // That is the end of the session, and no answer to the step.
        Kind::Http(404) if quoted["id"].is_null() => return Err(failure),
        Kind::Http(_) if quoted["error"].is_object() => Answer::Error(&quoted["error"]),
        Kind::Http(status @ 400..500) => Answer::Status(status),
        _ => return Err(failure),
    };
    step.judge(answer, elapsed, values).map_err(|mismatch| unmet(step, mismatch))
}

fn unmet(step: &Step, Mismatch { line, expected, found }: Mismatch) -> Failure {
    Kind::Expectation.because(format_args!("{}, line {line}: expected {expected}; found {found}", step.name))
}
