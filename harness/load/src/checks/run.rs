//! The verdicts that need more than the figures: the samples, and the server's process.

use mcpgrill_core::check::{Setting, Stop, Verdict};
use mcpgrill_core::report::load::LoadReport;
use mcpgrill_core::report::{CheckResult, Level, Status};

use super::{ANSWERS_MATCH_CALLS, ANSWERS_VALID, MEMORY_GROWTH, Reading, SERVER_SURVIVES, growth};
use crate::Kind;
use crate::samples::SampleResults;

pub(crate) struct Seen<'a> {
    pub load: &'a LoadReport,
    pub sample_results: &'a SampleResults,
    pub readings: &'a [Reading],
    pub is_launched: bool,
    pub death: Option<String>,
}

/// `watched` holds the results of the passive checks.
pub(crate) fn judge_run(seen: &Seen, watched: &[CheckResult], setting: &Setting) -> Vec<CheckResult> {
    let launched = || if seen.is_launched { Ok(()) } else { Err(Stop::untested(SERVER_SURVIVES.unseen)) };
    let survives = || seen.death.as_ref().map_or(Ok(()), |death| Err(Stop::fail("the server goes on running", death)));
    let verdicts = [
        (&ANSWERS_MATCH_CALLS, none_of(seen, Kind::is_mix_up, "each call gets its own answer")),
        (&ANSWERS_VALID, answers_valid(seen, watched)),
        (&SERVER_SURVIVES, launched().and_then(|()| survives())),
        (&MEMORY_GROWTH, launched().and_then(|()| growth::levels_off(seen.readings))),
    ];
    verdicts.iter().filter_map(|(check, verdict)| setting.result(check, None, verdict)).collect()
}

/// Where a passive check has named the rule that is broken, this one does not report it again.
fn answers_valid(seen: &Seen, watched: &[CheckResult]) -> Verdict {
    let verdict = none_of(seen, |kind| !kind.is_mix_up(), "a well-formed answer");
    match watched.iter().find(|result| result.status == Status::Fail && result.level == Level::Must) {
        Some(cause) if verdict.is_err() => Err(Stop::untested(format!("mend {} first", cause.id))),
        _ => verdict,
    }
}

fn none_of(seen: &Seen, is_wanted: fn(Kind) -> bool, expected: &str) -> Verdict {
    match seen.sample_results.invalid.values().find(|(failure, _)| is_wanted(failure.kind)) {
        Some((failure, evidence)) => {
            Err(evidence.iter().cloned().fold(Stop::fail(expected, &failure.detail), Stop::showing))
        }
        None if seen.load.failed == seen.load.calls => Err(Stop::untested("no call succeeded")),
        None => Ok(()),
    }
}
