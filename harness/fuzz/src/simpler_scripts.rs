//! The simpler neighbours of a failing script: fewer steps, less disorder, then simpler arguments.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::harmless::Role;
use crate::judge::Judge;
use crate::schema::Label;
use crate::shrink::{Candidates, simpler, without_runs};
use crate::step::{Script, Step, Twist, leaves, one_by_one, replace};

pub(crate) fn simpler_scripts<'a>(judge: &'a Judge, script: &Script) -> Candidates<'a, Script> {
    let bold = [essentials(script), one_by_one(script)].into_iter().chain(unified(judge, script));
    let (first, rest) = (bold.clone().take(1), bold.skip(1));
    let whole = script.clone();
    let stepwise = (0..script.len()).rev().flat_map(move |index| {
        let whole = whole.clone();
        let with = simpler_steps(judge, Rc::clone(&whole[index]));
        with.map(move |step| [&whole[..index], &[Rc::new(step)], &whole[index + 1..]].concat())
    });
    Box::new(first.chain(without_runs(script.clone())).chain(rest).chain(stepwise).map(closed))
}

/// No step is left for the last one to overlap.
fn closed(mut script: Script) -> Script {
    let last = script.split_off(script.len().saturating_sub(1));
    [script, one_by_one(&last)].concat()
}

/// The twisted steps, or else the last one and those that it borrows from.
fn essentials(script: &Script) -> Script {
    let twisted: Script = script.iter().filter(|step| step.twist.is_some()).cloned().collect();
    let Some(last) = script.last().filter(|_| twisted.is_empty()) else { return twisted };
    let is_needed =
        |step: &&Rc<Step>| step.number == last.number || last.loans.iter().any(|it| it.from.step == step.number);
    script.iter().filter(is_needed).cloned().collect()
}

/// A name that one step writes and another reads can only shrink in both at once.
fn unified(judge: &Judge, script: &Script) -> Vec<Script> {
    let Some((last, earlier)) = script.split_last() else { return Vec::new() };
    let is_shared = |text: &Value| earlier.iter().any(|step| leaves(&step.arguments, "").iter().any(|it| it.1 == text));
    let is_long = |text: &Value| text.as_str().is_some_and(|text| !text.is_empty() && text != "a");
    let shared =
        leaves(&last.arguments, "").into_iter().map(|(_, leaf)| leaf).filter(|it| is_long(it) && is_shared(it));
    let renamed = |text: &Value| {
        let rename = |step: &Rc<Step>| {
            let mut arguments = step.arguments.clone();
            replace(&mut arguments, "", &|_, old| old == text, &json!("a"));
            with_arguments(judge, step, arguments).map(Rc::new)
        };
        script.iter().map(rename).collect()
    };
    shared.take(4).filter_map(renamed).collect()
}

fn simpler_steps(judge: &Judge, step: Rc<Step>) -> impl Iterator<Item = Step> {
    let twists = match &step.twist {
        None | Some(Twist::Stray) => Vec::new(),
        Some(Twist::Cut { at: 1.. }) => vec![None, Some(Twist::Cut { at: 0 })],
        Some(Twist::Split { at: 1.. }) => vec![None, Some(Twist::Split { at: 0 })],
        Some(_) => vec![None],
    };
    let tamer: Vec<_> = twists.into_iter().map(|twist| Step { twist, ..Step::clone(&step) }).collect();
    tamer
        .into_iter()
        .chain(simpler(&step.arguments).filter_map(move |arguments| with_arguments(judge, &step, arguments)))
}

/// The step with other arguments, if they are as valid and as harmless as its own.
fn with_arguments(judge: &Judge, step: &Step, arguments: Value) -> Option<Step> {
    let (old, new) = (leaves(&step.arguments, ""), leaves(&arguments, ""));
    let strays = |leaf: &(&str, &Value)| match (Role::of(leaf.0), leaf.1.as_str()) {
        (role @ (Role::Path | Role::Address(_)), Some(text)) => !role.admits(text) && !old.contains(leaf),
        _ => false,
    };
    let is_valid = |arguments| judge.schema_of(step).is_none_or(|schema| schema.label(arguments) == Label::Valid);
    if new.iter().any(strays) || (!is_valid(&arguments) && is_valid(&step.arguments)) {
        return None;
    }
    let loans = step.loans.iter().filter(|loan| new.contains(&(&loan.argument, &loan.value))).cloned().collect();
    Some(Step {
        arguments,
        loans,
        method: step.method.clone(),
        name: step.name.clone(),
        twist: step.twist.clone(),
        ..*step
    })
}
