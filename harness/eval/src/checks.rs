//! The verdicts of an evaluation, as results that every format and a baseline know.

use mcpgrill_core::check::{CHECK, Check, Setting, Stop, Verdict, advice, ensure, policy};
use mcpgrill_core::config::eval::Threshold;
use mcpgrill_core::report::eval::{AttemptReport, Details, EvalReport, Outcome};
use mcpgrill_core::report::{CheckResult, Direction, Step};
use mcpgrill_protocol::Revision::V2024_11_05;

pub const CHECKS: &[Check] = &[RIGHT_TOOL, RIGHT_ARGUMENTS, THRESHOLD];

const ASKED: Check = Check {
    clauses: &[advice(V2024_11_05)],
    sends: "Each case's request and the tool list to a model, and those of its calls that are allowed to the server.",
    ..CHECK
};

const RIGHT_TOOL: Check = Check {
    id: "eval/right-tool",
    title: "A model picks the right tool",
    passes: "In every attempt at a case, the model's first choice is the tool that the case names, or no tool.",
    fix: "Give the tool a name that says what it does, and say in its description when to use it and when to use \
          its neighbour. Merge tools that no words tell apart.",
    ..ASKED
};

const RIGHT_ARGUMENTS: Check = Check {
    id: "eval/right-arguments",
    title: "A model gives the right tool the right arguments",
    passes: "The arguments fit the tool's schema, and meet what the case expects.",
    fix: "Describe the argument in the schema, with its form, its unit and an example. List its values in an `enum`.",
    ..ASKED
};

const THRESHOLD: Check = Check {
    id: "eval/threshold",
    title: "The figures of an evaluation keep to the thresholds",
    clauses: &[policy(V2024_11_05)],
    passes: "The figure that each threshold names, such as selection_accuracy>=90%, is within its limit.",
    fix: "Begin with the commonest confusion, and use `mcpgrill diff` to see whether a new wording helps.",
    ..ASKED
};

/// The choice of tools, and the arguments if there is something to say about them.
pub(crate) fn of_case(case: &Details, has_judged_arguments: bool, setting: &Setting) -> Vec<CheckResult> {
    let with = |outcome| case.attempts.iter().filter(move |attempt| attempt.outcome == outcome);
    let judge = |check: &Check, wrong, expected: &str| {
        let (example, untested) = (with(wrong).next(), with(Outcome::Untested).next());
        let reason = |attempt: &AttemptReport| attempt.reason.clone().unwrap_or_default();
        let verdict = match (example, untested, case.attempts.len()) {
            (Some(example), _, 1) => Err(Stop::fail(expected, reason(example))),
            (Some(example), _, all) => {
                Err(Stop::fail(expected, format!("in {} of {all} attempts, {}", with(wrong).count(), reason(example))))
            }
            (None, Some(untested), _) => Err(Stop::untested(reason(untested))),
            (None, None, _) => Ok(()),
        };
        let result = setting.result(check, Some(&case.name), &verdict)?;
        Some(CheckResult { conversation: example.map(conversation).unwrap_or_default(), ..result })
    };
    let has_arguments = has_judged_arguments || with(Outcome::WrongArguments).next().is_some();
    let arguments = format!("the arguments that the case at line {} asks for", case.line);
    let of_arguments = judge(&RIGHT_ARGUMENTS, Outcome::WrongArguments, &arguments).filter(|_| has_arguments);
    judge(&RIGHT_TOOL, Outcome::WrongTool, &case.expected).into_iter().chain(of_arguments).collect()
}

fn conversation(attempt: &AttemptReport) -> Vec<Step> {
    let calls = attempt.calls.iter().map(|call| {
        [(Direction::Sent, format!("{} {}", call.tool, call.arguments)), (Direction::Received, call.result.clone())]
    });
    calls.flatten().map(|(direction, text)| Step { direction, text }).collect()
}

pub(crate) fn of_threshold(
    threshold: &Threshold,
    eval: &EvalReport,
    is_partial: bool,
    setting: &Setting,
) -> Option<CheckResult> {
    setting.result(&THRESHOLD, Some(&threshold.to_string()), &keeps_to(threshold, eval, is_partial))
}

/// A figure of some of the cases says nothing about a promise for all.
fn keeps_to(threshold: &Threshold, eval: &EvalReport, is_partial: bool) -> Verdict {
    let figures = if threshold.is_held_out { eval.held_out.as_ref() } else { Some(&eval.figures) };
    let (counts, measure) = (figures.map(|figures| figures.counts).unwrap_or_default(), threshold.measure);
    if is_partial || counts.untested > 0 {
        return Err(Stop::untested("not every attempt that this threshold covers was tested"));
    }
    let figure =
        measure.of(&counts).ok_or_else(|| Stop::untested("nothing that this threshold covers was measured"))?;
    let (part, whole) = measure.fraction(&counts);
    let fraction = format!("{part} {} {whole}", if measure.is_share() { "of" } else { "in" });
    ensure(threshold.holds_for(figure), threshold.to_string(), format!("{} ({fraction})", measure.spell(figure)))
}
