//! Which failures follow from another, so that a reader meets each cause once.

use std::collections::BTreeSet;

use mcpgrill_core::check::STILL_SERVING;
use mcpgrill_core::report::{CheckResult, Level, Report, Status};
use mcpgrill_core::stderr::states_an_error;

/// The checks that send what is no JSON-RPC message, plainest first. One guard in the read loop mends them all.
const UNREADABLE: &[&str] = &[
    "robustness/text-not-json",
    "robustness/truncated-json",
    "robustness/trailing-bytes",
    "robustness/non-standard-json",
    "robustness/empty-message",
    "robustness/invalid-utf8",
    "robustness/other-encodings",
    "robustness/control-characters",
    "robustness/deep-nesting",
    "robustness/message-not-object",
    "robustness/malformed-batch",
    "robustness/wrong-version-member",
    "robustness/wrong-method-type",
    "robustness/structured-id",
    "robustness/stray-response",
    "jsonrpc/parse-error",
    "jsonrpc/invalid-request",
    "jsonrpc/unreadable-id",
    "batch/empty-batch-error",
    "batch/response-per-request",
];
const FUZZED_TO_DEATH: &str = "fuzz/survives-input";
const FUZZED_TO_SILENCE: &str = "fuzz/answers-in-time";
const REQUEST_ANSWERED: &str = "jsonrpc/request-answered";
pub(crate) const SERVER_SURVIVES: &str = "robustness/server-survives";
/// What `fuzz` finds in a tool, and the check that reports the same of it.
const FOUND_TWICE: &[(&str, &str)] = &[
    ("fuzz/no-injection", "behaviour/no-injection"),
    ("fuzz/no-internal-error", "behaviour/no-unintended-error"),
    ("fuzz/tool-succeeds", "behaviour/no-unintended-error"),
];

/// Whether the server died, hung or turned its client away.
pub(crate) fn is_outage(result: &CheckResult) -> bool {
    let has_died = result.found.as_ref().is_some_and(|found| found.starts_with("the server died ("));
    result.status == Status::Fail && (has_died || result.expected.as_deref() == Some(STILL_SERVING))
}

/// Gives each failure that follows from another that one's id as its `cause`.
pub fn link(report: &mut Report) {
    let mut outages: Vec<_> = report.results.iter().filter(|result| is_outage(result)).collect();
    outages.sort_by_key(|outage| (place_among_unreadable(outage).unwrap_or(usize::MAX), outage.id == SERVER_SURVIVES));
    let root = |outage: &CheckResult| {
        let named = outages.iter().find(|it| outage.id == SERVER_SURVIVES && outage.subject.as_ref() == Some(&it.id));
        let outage = named.copied().unwrap_or(outage);
        let first = outages.iter().find(|other| other.owner == outage.owner && have_one_cause(other, outage));
        first.copied().unwrap_or(outage).id.clone()
    };
    let causes: Vec<_> = report.results.iter().map(|result| is_outage(result).then(|| root(result))).collect();
    for (result, cause) in report.results.iter_mut().zip(causes) {
        result.cause = cause.filter(|cause| *cause != result.id);
    }
    link_fuzzed_errors(report);
    link_hung_tools(report);
}

/// A tool that hangs also leaves the calls of other checks unanswered.
fn link_hung_tools(report: &mut Report) {
    let hung = report.failures().filter(|failure| failure.id == FUZZED_TO_SILENCE);
    let hung: Vec<_> = hung.filter_map(|failure| failure.subject.clone()).collect();
    for result in report.results.iter_mut().filter(|result| result.id == REQUEST_ANSWERED) {
        if hung.iter().any(|tool| result.last_call_of(tool).is_some()) {
            result.cause = Some(FUZZED_TO_SILENCE.to_owned());
        }
    }
}

fn link_fuzzed_errors(report: &mut Report) {
    let gating = report.failures().filter(|failure| failure.level == Level::Robustness);
    let failed: BTreeSet<_> = gating.map(|failure| (failure.id.clone(), failure.subject.clone())).collect();
    for result in report.results.iter_mut().filter(|result| result.status == Status::Fail) {
        let is_found = |(fuzzed, checked): &&(&str, &str)| {
            result.id == *fuzzed && failed.contains(&((*checked).to_owned(), result.subject.clone()))
        };
        if let Some((_, checked)) = FOUND_TWICE.iter().find(is_found) {
            result.cause = Some((*checked).to_owned());
        }
    }
}

fn place_among_unreadable(outage: &CheckResult) -> Option<usize> {
    UNREADABLE.iter().position(|id| *id == outage.id)
}

fn have_one_cause(a: &CheckResult, b: &CheckResult) -> bool {
    (place_among_unreadable(a).is_some() && place_among_unreadable(b).is_some())
        || fatal_tool(a).is_some_and(|tool| Some(tool) == fatal_tool(b))
        || last_error(a).is_some_and(|error| Some(error) == last_error(b))
}

/// The tool whose call brought the outage, whether a check or the fuzzer made it.
fn fatal_tool(outage: &CheckResult) -> Option<&str> {
    let subject = outage.subject.as_deref()?;
    if outage.id == FUZZED_TO_DEATH { Some(subject) } else { subject.strip_prefix("a call to ") }
}

/// The error that the server's last output states, without figures such as an offset.
pub(crate) fn last_error(outage: &CheckResult) -> Option<String> {
    let line = outage.found.as_ref()?.lines().skip(1).map(str::trim).filter(|line| states_an_error(line)).last()?;
    Some(line.replace(|c: char| c.is_ascii_digit(), ""))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_check_that_is_named_exists() {
        for id in super::UNREADABLE.iter().chain([&super::SERVER_SURVIVES, &super::REQUEST_ANSWERED]) {
            assert!(crate::catalogue().any(|check| check.id == *id), "{id}");
        }
    }
}
