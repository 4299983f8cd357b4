//! The simpler neighbours of a failing script: fewer steps, less disorder, then simpler arguments.

use std::rc::Rc;

use mcpgrill_protocol::generate::Label;
use mcpgrill_protocol::generate::shrink::{Candidates, simpler, without_runs};
use mcpgrill_protocol::harmless::Role;
use serde_json::{Value, json};

use crate::case::step::{Mutation, Script, Step, leaves, one_by_one, replace};
use crate::oracle::Oracle;

pub(crate) fn simpler_scripts<'a>(oracle: &'a Oracle, script: &Script) -> Candidates<'a, Script> {
    let bold = [essentials(script), one_by_one(script)].into_iter().chain(unified(oracle, script));
    let (first, rest) = (bold.clone().take(1), bold.skip(1));
    let whole = script.clone();
    let stepwise = (0..script.len()).rev().flat_map(move |index| {
        let whole = whole.clone();
        let with = simpler_steps(oracle, Rc::clone(&whole[index]));
        with.map(move |step| [&whole[..index], &[Rc::new(step)], &whole[index + 1..]].concat())
    });
    Box::new(first.chain(without_runs(script.clone())).chain(rest).chain(stepwise).map(closed))
}

/// No step is left for the last one to overlap.
fn closed(mut script: Script) -> Script {
    let last = script.split_off(script.len().saturating_sub(1));
    [script, one_by_one(&last)].concat()
}

/// The mutated steps, or else the last one and those that it captures from.
fn essentials(script: &Script) -> Script {
    let mutated: Script = script.iter().filter(|step| step.mutation.is_some()).cloned().collect();
    let Some(last) = script.last().filter(|_| mutated.is_empty()) else { return mutated };
    let is_needed =
        |step: &&Rc<Step>| step.number == last.number || last.captures.iter().any(|it| it.from.step == step.number);
    script.iter().filter(is_needed).cloned().collect()
}

/// A name that one step writes and another reads can only shrink in both at once.
fn unified(oracle: &Oracle, script: &Script) -> Vec<Script> {
    let Some((last, earlier)) = script.split_last() else { return Vec::new() };
    let is_shared = |text: &Value| earlier.iter().any(|step| leaves(&step.arguments, "").iter().any(|it| it.1 == text));
    let is_long = |text: &Value| text.as_str().is_some_and(|text| !text.is_empty() && text != "a");
    let shared =
        leaves(&last.arguments, "").into_iter().map(|(_, leaf)| leaf).filter(|it| is_long(it) && is_shared(it));
    let renamed = |text: &Value| {
        let rename = |step: &Rc<Step>| {
            let mut arguments = step.arguments.clone();
            replace(&mut arguments, "", &|_, old| old == text, &json!("a"));
            with_arguments(oracle, step, arguments).map(Rc::new)
        };
        script.iter().map(rename).collect()
    };
    shared.take(4).filter_map(renamed).collect()
}

fn simpler_steps(oracle: &Oracle, step: Rc<Step>) -> impl Iterator<Item = Step> {
    let mutations = match &step.mutation {
        None | Some(Mutation::Stray) => Vec::new(),
        Some(Mutation::Cut { at: 1.. }) => vec![None, Some(Mutation::Cut { at: 0 })],
        Some(Mutation::Split { at: 1.. }) => vec![None, Some(Mutation::Split { at: 0 })],
        Some(_) => vec![None],
    };
    let tamer: Vec<_> = mutations.into_iter().map(|mutation| Step { mutation, ..Step::clone(&step) }).collect();
    tamer
        .into_iter()
        .chain(simpler(&step.arguments).filter_map(move |arguments| with_arguments(oracle, &step, arguments)))
}

/// The step with other arguments, if they are as valid and as harmless as its own.
fn with_arguments(oracle: &Oracle, step: &Step, arguments: Value) -> Option<Step> {
    let (old, new) = (leaves(&step.arguments, ""), leaves(&arguments, ""));
    let strays = |leaf: &(&str, &Value)| match (Role::of(leaf.0), leaf.1.as_str()) {
        (role @ (Role::Path | Role::Address(_)), Some(text)) => !role.admits(text) && !old.contains(leaf),
        _ => false,
    };
    let is_valid = |arguments| oracle.schema_of(step).is_none_or(|schema| schema.label(arguments) == Label::Valid);
    if new.iter().any(strays) || (!is_valid(&arguments) && is_valid(&step.arguments)) {
        return None;
    }
    let captures =
        step.captures.iter().filter(|capture| new.contains(&(&capture.argument, &capture.value))).cloned().collect();
    Some(Step {
        arguments,
        captures,
        method: step.method.clone(),
        name: step.name.clone(),
        mutation: step.mutation.clone(),
        ..*step
    })
}
