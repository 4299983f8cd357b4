//! What a run leaves to others: the SDK's faults, and what it did not exercise.

use std::collections::BTreeSet;

use mcpgrill_core::report::{Kind, Report};

use crate::finding::{Finding, Gap};
use crate::words::{count, some_of};

const NAMED: usize = 2;

/// One line on the SDK's faults, if an SDK was recognised.
pub fn sdk_faults(report: &Report) -> Option<String> {
    let sdk = report.sdk.as_ref()?;
    let faults: Vec<_> = Finding::all(report).into_iter().filter(Finding::is_the_sdks).collect();
    if faults.is_empty() {
        return Some(format!("{sdk}: none of its known faults showed"));
    }
    let names = some_of(faults.iter().map(|fault| &fault.example().id), NAMED);
    let fixes: Vec<_> = faults.iter().filter_map(|fault| fault.example().fixed_in.as_deref()).collect();
    let numbers = |version: &&&str| version.split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>();
    let upgrade = fixes.iter().max_by_key(numbers).map(|version| format!("; {version} fixes {} of them", fixes.len()));
    Some(format!("{sdk}: its own faults are {names}{}", upgrade.unwrap_or_default()))
}

/// Such as `2 of 98 tools were called`.
pub fn tools_called(report: &Report) -> Option<String> {
    let (called, surface) = (report.called.as_ref()?, report.surface.as_ref()?);
    let names: BTreeSet<_> = surface.tools.iter().map(|tool| tool.name()).collect();
    // A probe may call a tool that is listed only to another caller or client.
    let (called, listed) = (names.iter().filter(|name| called.contains(**name)).count(), names.len());
    let failing: Vec<_> = report.tools_that_never_succeeded().collect();
    let verb = if listed == 1 { "was" } else { "were" };
    let share = format!("{called} of {} {verb} called", count(listed, "tool"));
    Some(match (listed, failing.len()) {
        (0, _) => "the server lists no tool".to_owned(),
        (_, 0) => share,
        _ => format!("{share}, but {} refused all made-up arguments", some_of(failing, NAMED)),
    })
}

/// The labelled lines that end a review, and that other runs share as far as they apply.
pub fn lines(report: &Report) -> Vec<(&'static str, String)> {
    let is_review = report.kind == Kind::Review;
    let untested: usize = Gap::all(report).iter().map(|gap| gap.ids.len()).sum();
    let unknown = || is_review.then(|| "none was recognised, so every failure counts as the server's".to_owned());
    let lines = [
        ("SDK", sdk_faults(report).or_else(unknown)),
        ("tools", tools_called(report)),
        (
            "untested",
            (is_review && untested > 0).then(|| count(untested, "check") + "; --verbose says what each needs"),
        ),
        ("next", report.next_step.clone()),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}
