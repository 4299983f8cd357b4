//! The verdicts that follow from a report's figures.

use mcpgrill_core::check::{Check, Setting, Stop, Verdict, VerdictExt, ensure};
use mcpgrill_core::config::workload::{Measure, Threshold};
use mcpgrill_core::report::CheckResult;
use mcpgrill_core::report::load::{Failures, LoadReport};

use super::{CALLS_SUCCEED, SESSIONS_OPEN, THRESHOLD};
use crate::Kind;

/// What to raise when this machine, and not the server, ran out.
const SHORTAGES: &[(Kind, &str)] = &[
    (Kind::OutOfFiles, "mcpgrill ran out of open files: raise the limit (ulimit -n), or ask for fewer sessions"),
    (
        Kind::OutOfPorts,
        "this machine ran out of ports: widen net.ipv4.ip_local_port_range, set net.ipv4.tcp_tw_reuse=1, \
         or open fewer connections",
    ),
];

pub(crate) fn judge_figures(load: &LoadReport, thresholds: &[Threshold], setting: &Setting) -> Vec<CheckResult> {
    let handshakes = &load.handshakes;
    let tallies = [
        (&CALLS_SUCCEED, "calls", load.calls, &load.failures),
        (&SESSIONS_OPEN, "handshakes", handshakes.attempts, &handshakes.failures),
    ];
    let tallied = tallies.into_iter().filter_map(|(check, noun, attempts, failures)| {
        setting.result(check, None, &few_fail(check, noun, attempts, failures, load))
    });
    let promised = thresholds.iter().filter_map(|threshold| {
        let result = setting.result(&THRESHOLD, Some(&threshold.to_string()), &keeps_to(threshold, load))?;
        Some(CheckResult { promised: true, ..result })
    });
    tallied.chain(promised).collect()
}

/// Why the figures cannot be trusted. Whatever else gates, such a run does not pass.
pub(crate) fn obstacles(load: &LoadReport) -> Vec<String> {
    let has =
        |kind: &Kind| [&load.failures, &load.handshakes.failures].iter().any(|all| all.contains_key(&kind.to_string()));
    let shortages = SHORTAGES.iter().filter(|(kind, _)| has(kind)).map(|(_, advice)| *advice);
    let emptiness = match load.calls {
        0 => Some("no call was made, so nothing was measured"),
        calls if is_most(load.failed, calls) && load.needed_sessions.is_some() => {
            Some("most calls were never sent, since all of mcpgrill's sessions were in use; raise --sessions")
        }
        calls if is_most(load.failed, calls) => {
            Some("most calls failed, so the figures are not those of a working server")
        }
        _ => None,
    };
    shortages.chain(emptiness).map(str::to_owned).collect()
}

/// What `threshold` is about, in its unit. `None` if none of that was measured.
pub(crate) fn figure(threshold: &Threshold, load: &LoadReport) -> Option<f64> {
    let (calls, failed, latency) = match (&threshold.operation, threshold.measure) {
        (_, Measure::HandshakeP99 | Measure::HandshakeErrors | Measure::Sessions) => {
            (load.handshakes.attempts, load.handshakes.failed, load.handshakes.latency_ms)
        }
        (Some(name), _) if let Some(scenario) = load.scenarios.iter().find(|scenario| scenario.name == *name) => {
            (scenario.runs, scenario.failed, scenario.latency_ms)
        }
        (Some(name), _) => {
            let operation = load.operations.iter().find(|operation| operation.name == *name)?;
            (operation.calls, operation.failed, operation.latency_ms)
        }
        (None, _) => (load.calls, load.failed, load.latency_ms),
    };
    (calls > 0).then(|| match threshold.measure {
        Measure::P50 => latency.p50,
        Measure::P90 => latency.p90,
        Measure::P95 => latency.p95,
        Measure::P99 | Measure::HandshakeP99 => latency.p99,
        Measure::P999 => latency.p999,
        Measure::Max => latency.max,
        Measure::Errors | Measure::HandshakeErrors => 100.0 * failed as f64 / calls as f64,
        Measure::Sessions => load.sessions as f64,
        Measure::Rate => calls.saturating_sub(failed) as f64 / load.seconds,
    })
}

fn keeps_to(threshold: &Threshold, load: &LoadReport) -> Verdict {
    let figure = figure(threshold, load).ok_or_else(|| Stop::untested(THRESHOLD.unseen))?;
    let found = format!("{}{}", (figure * 1e4).round() / 1e4, threshold.measure.unit());
    match load.needed_sessions.filter(|_| !threshold.holds_for(figure) && load.capacity.is_none()) {
        Some(needed) if is_for_want_of_sessions(threshold, load) => Err(Stop::untested(format!(
            "it was {found}, but mcpgrill's own sessions held the calls back; use --sessions {needed}"
        ))),
        _ => ensure(threshold.holds_for(figure), threshold.to_string(), found),
    }
}

/// A limit on latency that even the quickest call missed is the server's to meet.
fn is_for_want_of_sessions(threshold: &Threshold, load: &LoadReport) -> bool {
    let quickest = load.distribution.first().map_or(0.0, |quickest| quickest.ms);
    threshold.measure.unit() != "ms" || threshold.holds_for(quickest)
}

fn few_fail(check: &Check, noun: &str, attempts: u64, failures: &Failures, load: &LoadReport) -> Verdict {
    if attempts == 0 {
        return Err(Stop::untested(check.unseen));
    }
    let ours = || SHORTAGES.iter().map(|(kind, _)| *kind).chain(load.needed_sessions.map(|_| Kind::NotSent));
    let is_the_servers = |kind: &str| ours().all(|own| own.to_string() != kind);
    let failures = || failures.iter().filter(|(kind, _)| is_the_servers(kind));
    let Some((commonest, _)) = failures().max_by_key(|(_, count)| **count) else { return Ok(()) };
    let failed = failures().fold(0_u64, |sum, (_, count)| sum.saturating_add(*count));
    let example = load.failure_examples.get(commonest).map(|example| format!(" ({example})")).unwrap_or_default();
    let found = format!("{failed} of {attempts} failed, most as {commonest}{example}");
    let verdict = Err(Stop::fail(format!("{noun} succeed"), found));
    if is_most(failed, attempts) { verdict } else { verdict.only_notes() }
}

fn is_most(failed: u64, attempts: u64) -> bool {
    failed >= attempts.div_ceil(2)
}
