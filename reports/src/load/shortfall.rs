//! Where a load run that failed no check still did not do what was asked, and the threshold that would gate that.

use mcpgrill_core::config::workload::{Measure, Threshold};
use mcpgrill_core::report::load::LoadReport;
use mcpgrill_core::report::{Report, Status};

use crate::words::one_line;

/// The last sessions of a climb may still be opening when it ends.
const NEARLY_ALL: f64 = 0.95;
const NAME_BYTES: usize = 60;

/// A threshold that was kept says how many failures are acceptable, so they are no shortfall.
pub fn shortfalls(report: &Report) -> Vec<String> {
    let Some(load) = &report.load else { return Vec::new() };
    let kept = report.results.iter().filter(|result| result.id == "load/threshold" && result.status == Status::Pass);
    let kept: Vec<Threshold> = kept.filter_map(|result| result.subject.as_deref()?.parse().ok()).collect();
    let limits =
        |measure, name: Option<&str>| kept.iter().any(|it| it.measure == measure && it.operation.as_deref() == name);
    let gated = |words: String, threshold: &str| format!("{words} (--threshold '{threshold}' would gate that)");

    let operations = || load.operations.iter().filter(|it| !limits(Measure::Errors, Some(&it.name)));
    let broken = operations().find(|it| it.calls > 0 && it.failed == it.calls && it.calls < load.calls);
    let calls = match broken.map(|operation| (one_line(&operation.name, NAME_BYTES), operation.calls)) {
        _ if load.needed_sessions.is_some() && load.failures.keys().all(|kind| kind == "not-sent") => None,
        Some((name, calls)) => Some(gated(format!("all {calls} calls of {name} failed"), &format!("{name}:errors<1%"))),
        None if limits(Measure::Errors, None) || operations().all(|operation| operation.failed == 0) => None,
        None => Some(gated(failed(load.failed, load.calls, "calls"), &stricter("errors", load.failed, load.calls))),
    };
    let (handshakes, opened) = (&load.handshakes, load.sessions);
    let is_short = |asked: &u64| (opened as f64) < *asked as f64 * if handshakes.failed > 0 { 1.0 } else { NEARLY_ALL };
    let sessions = match load.asked_sessions.filter(is_short).filter(|_| !limits(Measure::Sessions, None)) {
        Some(asked) => Some(gated(format!("only {opened} of {asked} sessions opened"), &format!("sessions>={asked}"))),
        None if handshakes.failed == 0 || limits(Measure::HandshakeErrors, None) => None,
        None => {
            let threshold = stricter("handshake-errors", handshakes.failed, handshakes.attempts);
            Some(gated(failed(handshakes.failed, handshakes.attempts, "handshakes"), &threshold))
        }
    };
    let unfinished = load.scenarios.iter().find(|scenario| scenario.runs == 0);
    let unfinished =
        unfinished.map(|it| format!("\"{}\" never ran to its end; run for longer", one_line(&it.name, NAME_BYTES)));
    [calls, sessions, pace(load, gated), unfinished].into_iter().flatten().collect()
}

fn pace(load: &LoadReport, gated: impl Fn(String, &str) -> String) -> Option<String> {
    if let Some(needed) = load.needed_sessions {
        let what = if load.capacity.is_some() { "ended the search" } else { "held the load back" };
        return Some(format!(
            "mcpgrill's own {} sessions {what}, not the server; use --sessions {needed}",
            load.sessions
        ));
    }
    let pacing = load.pacing.as_ref().filter(|_| load.capacity.is_none())?;
    let words = format!("the load ended {:.1} s behind its schedule", pacing.behind_seconds?);
    let is_steady = pacing.unit.is_none() && load.stages.is_empty();
    let threshold = if is_steady { format!("rate>{:.0}", NEARLY_ALL * pacing.rate) } else { "p99<100ms".to_owned() };
    Some(if pacing.unit.as_deref() == Some("sessions") { words } else { gated(words, &threshold) })
}

fn failed(part: u64, whole: u64, noun: &str) -> String {
    format!("{part} of {whole} {noun} failed")
}

/// A round limit that this share of failures misses.
fn stricter(measure: &str, part: u64, whole: u64) -> String {
    let limit = [1.0, 0.1, 0.01].into_iter().find(|limit| 100.0 * part as f64 >= limit * whole as f64);
    limit.map_or_else(|| format!("{measure}<=0%"), |limit| format!("{measure}<{limit}%"))
}
