//! Each failure once, with its next step.

use mcpgrill_core::report::{CheckResult, Direction, Report};
use mcpgrill_core::text::clip;

use super::style::{draw, field, heading, line, paint};
use crate::finding::Finding;
use crate::table::{Cell, Table, Tone};
use crate::words::{one_line, some_of};

/// What shows without `--verbose`.
const STEP_BYTES: usize = 400;
const FURTHER_CASES: usize = 4;
const LINE_BYTES: usize = 110;

pub(super) fn section(report: &Report, verbose: bool) -> String {
    let (accepted, open): (Vec<_>, Vec<_>) = Finding::all(report).into_iter().partition(Finding::is_accepted);
    let mut text: String = open.iter().map(|finding| block(finding, verbose)).collect();
    if !report.stale.is_empty() {
        text += &heading("In the baseline but no longer failing (take them out, or pass --update-baseline)");
        text.extend(report.stale.iter().map(|entry| line(Tone::Bad, entry)));
    }
    if !accepted.is_empty() {
        let mut table = Table::new(["", "", ""]);
        for example in accepted.iter().map(Finding::example) {
            let reason = one_line(example.accepted.as_deref().unwrap_or_default(), LINE_BYTES);
            table.row([example.level.into(), (&example.id).into(), Cell::new(Tone::Dim, reason)]);
        }
        text += &(heading("Accepted by the baseline") + &draw(&table));
    }
    text
}

fn block(finding: &Finding, verbose: bool) -> String {
    let example = finding.example();
    let (tone, word) = if finding.gates { (Tone::Bad, "FAIL") } else { (Tone::Warn, "WARN") };
    let mut text = format!(
        "\n{} {}  {}\n",
        paint(tone, format!("{word} {}", example.level)),
        paint(Tone::Strong, &example.id),
        paint(Tone::Dim, finding.revisions())
    );
    text += &field("rule", &example.title);
    text.extend(example.link.iter().map(|link| field("", link)));
    let cases = finding.cases();
    let (whole, brief) = cases.split_at(if verbose { cases.len() } else { 1 });
    text.extend(whole.iter().map(|case| details(case, if verbose { usize::MAX } else { STEP_BYTES })));
    if !brief.is_empty() {
        text += &field("also", further_cases(example, brief));
    }
    text
}

/// What was expected and found, the conversation, and the command that repeats it.
pub(crate) fn details(result: &CheckResult, step_bytes: usize) -> String {
    let optional = |label, text: &Option<String>| text.as_ref().map(|text| field(label, text)).unwrap_or_default();
    let steps = result.conversation.iter().map(|step| match step.direction {
        Direction::Sent => field("sent", clip(&step.text, step_bytes)),
        Direction::Received => field("received", clip(&step.text, step_bytes)),
    });
    let statement = [("about", &result.subject), ("expected", &result.expected), ("found", &result.found)];
    let statement = statement.into_iter().map(|(label, text)| optional(label, text));
    statement.chain(steps).chain([optional("repeat", &result.repeat)]).collect()
}

fn further_cases(example: &CheckResult, cases: &[&CheckResult]) -> String {
    let subject = |case: &&CheckResult| one_line(case.subject.as_deref().unwrap_or("the server"), LINE_BYTES);
    if cases.iter().all(|case| case.found == example.found) {
        return some_of(cases.iter().map(subject), 2 * FURTHER_CASES);
    }
    let found = |case: &CheckResult| one_line(case.found.as_deref().unwrap_or_default(), LINE_BYTES);
    let lines = cases.iter().take(FURTHER_CASES).map(|case| format!("{}: {}", subject(case), found(case)));
    let rest = cases.len().saturating_sub(FURTHER_CASES);
    let more = (rest > 0).then(|| format!("and {rest} more, which --verbose shows"));
    lines.chain(more).collect::<Vec<_>>().join("\n")
}
