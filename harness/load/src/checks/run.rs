//! The verdicts that need more than the figures: the samples, and the server's process.

use std::time::Duration;

use mcpgrill_core::check::{Check, Setting, Stop, Verdict, VerdictExt};
use mcpgrill_core::report::load::LoadReport;
use mcpgrill_core::report::{CheckResult, Level, Status};
use mcpgrill_protocol::Transport;

use super::growth::Resource;
use super::{
    ABANDONED_SESSIONS_FREED, ANSWERS_MATCH_CALLS, ANSWERS_VALID, CALLS_SUCCEED, CONCURRENCY_CAP, Controls,
    IDLE_SESSION_MEMORY, IdleSessions, MEMORY_GROWTH, ONE_CORE, RESOURCE_GROWTH, Reading, SERVER_SURVIVES,
    SESSIONS_OPEN, SESSIONS_STAY_KNOWN, TOOL_BLOCKS_OTHERS, Trial, WATCHED, concurrency, leaks, slow_operations,
};
use crate::samples::SampleResults;
use crate::{Failure, Kind, Peak};

pub(crate) struct Seen<'a> {
    pub load: &'a LoadReport,
    pub peak: Option<&'a Peak>,
    pub sample_results: &'a SampleResults,
    pub readings: &'a [Reading],
    pub idle_sessions: Option<IdleSessions>,
    pub inquiry: &'a Inquiry,
    pub is_launched: bool,
    pub death: Option<String>,
}

/// What the experiments after the load showed. Each is missing where it was not made.
#[derive(Debug, Default)]
pub(crate) struct Inquiry {
    pub controls: Controls,
    /// Its age, and how a ping in it ended.
    pub oldest_abandoned: Option<(Duration, Result<(), Failure>)>,
    pub undeleted: usize,
    /// Whether each ping of one session found it known. Empty where the load lost no session.
    pub known_by_replicas: Option<Vec<bool>>,
    /// The error says what would allow it.
    pub trial: Option<Result<Trial, &'static str>>,
}

type Judged<'a> = (&'static Check, Option<&'a str>, Verdict);

impl Seen<'_> {
    pub(super) fn watched(&self) -> Verdict {
        if self.readings.is_empty() { Err(Stop::untested(WATCHED.unseen)) } else { Ok(()) }
    }
}

/// `watched` holds the results of the passive checks.
pub(crate) fn judge_run(seen: &Seen, watched: &[CheckResult], setting: &Setting) -> Vec<CheckResult> {
    let launched = || if seen.is_launched { Ok(()) } else { Err(Stop::untested(SERVER_SURVIVES.unseen)) };
    let survives = || seen.death.as_ref().map_or(Ok(()), |death| Err(Stop::fail("the server goes on running", death)));
    let expiry = setting.target.policy.session_expiry;
    let readings = leaks::past_expiry(seen.readings, expiry);
    let levels_off =
        |resource| seen.watched().and_then(|()| leaks::levels_off(resource, readings, &seen.inquiry.controls));
    let counted = Resource::ALL[1..].iter().map(|resource| levels_off(*resource));
    let gravest = counted.min_by_key(|verdict| match verdict {
        Err(Stop::Fail(failure)) => u8::from(failure.lowered_to.is_some()),
        Err(_) => 2,
        Ok(()) => 3,
    });
    let mut verdicts: Vec<Judged> = vec![
        (&ANSWERS_MATCH_CALLS, None, none_of(seen, Kind::is_mix_up, "each call gets its own answer")),
        (&ANSWERS_VALID, None, answers_valid(seen, watched)),
        (&SERVER_SURVIVES, None, launched().and_then(|()| survives())),
        (&MEMORY_GROWTH, None, levels_off(Resource::Memory)),
        (&RESOURCE_GROWTH, None, gravest.unwrap_or(Ok(()))),
    ];
    verdicts.extend(seen.idle_sessions.map(|idle| (&IDLE_SESSION_MEMORY, None, idle.cost_little())));
    verdicts.extend(
        seen.inquiry.known_by_replicas.as_deref().map(|known| (&SESSIONS_STAY_KNOWN, None, stays_known(known))),
    );
    verdicts.extend(why_slow(seen, setting.transport));
    let freed = (seen.load.handshakes.abandoned > 0).then(|| leaks::abandoned_are_freed(seen, readings, expiry));
    let freed = freed.and_then(|verdict| setting.result(&ABANDONED_SESSIONS_FREED, None, &verdict));
    let results = verdicts.iter().filter_map(|(check, subject, verdict)| setting.result(check, *subject, verdict));
    results.chain(freed.map(|result| CheckResult { promised: expiry.is_some(), ..result })).collect()
}

/// Sessions that are lost between replicas make calls and handshakes fail too.
pub(crate) fn name_causes(results: &mut [CheckResult]) {
    let fails = |result: &CheckResult, check: &Check| result.status == Status::Fail && result.id == check.id;
    if results.iter().any(|result| fails(result, &SESSIONS_STAY_KNOWN)) {
        let following =
            results.iter_mut().filter(|result| fails(result, &CALLS_SUCCEED) || fails(result, &SESSIONS_OPEN));
        following.for_each(|result| result.cause = Some(SESSIONS_STAY_KNOWN.id.to_owned()));
    }
}

fn why_slow<'a>(seen: &Seen<'a>, transport: Transport) -> Vec<Judged<'a>> {
    let (Some(peak), Some(trial), true) = (seen.peak, &seen.inquiry.trial, seen.load.calls > seen.load.failed) else {
        return Vec::new();
    };
    let trial = trial.as_ref().map_err(|hint| Stop::untested(*hint));
    let one_core = seen.watched().and_then(|()| concurrency::uses_its_cores(peak, seen.readings, seen.load));
    let blocks = |operation: usize| {
        let verdict = trial.clone().and_then(|trial| concurrency::blocks_nobody(operation, trial));
        let verdict = if transport == Transport::Stdio { verdict.only_notes() } else { verdict.only_warns() };
        (&TOOL_BLOCKS_OTHERS, seen.load.operations.get(operation).map(|operation| operation.name.as_str()), verdict)
    };
    let mut verdicts: Vec<Judged> = slow_operations(peak).into_iter().map(blocks).collect();
    verdicts.extend(verdicts.is_empty().then_some((&TOOL_BLOCKS_OTHERS, None, Ok(()))));
    verdicts.push((&ONE_CORE, None, one_core));
    let cap = match verdicts.iter().find(|(.., verdict)| matches!(verdict, Err(Stop::Fail(_)))) {
        Some((cause, ..)) => Err(Stop::not_applicable(format!("{} explains the wait", cause.id))),
        None => trial.and_then(|trial| concurrency::nothing_queues(peak, trial, seen.load)),
    };
    verdicts.push((&CONCURRENCY_CAP, None, cap));
    verdicts
}

/// A session that has ended stays unknown. One that comes back was only asked for in the wrong place.
fn stays_known(known: &[bool]) -> Verdict {
    let unknown = known.iter().filter(|is_known| !**is_known).count();
    if !known.is_sorted_by(|earlier, later| earlier >= later) {
        let found = format!(
            "one session was unknown to {unknown} of {} pings, and known to others after them: its requests reach \
             replicas that do not share their sessions",
            known.len()
        );
        return Err(Stop::fail("each request of a session reaches a server that knows it", found));
    }
    if unknown > 0 { Err(Stop::untested("a new session was soon unknown, and stayed so")) } else { Ok(()) }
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
