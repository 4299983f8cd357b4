//! What a server's growth comes from: its calls, its closed sessions or its abandoned ones. And what a session costs.

use std::time::Duration;

use mcpgrill_core::check::{Stop, Verdict, VerdictExt};

use super::Seen;
use super::growth::{Growth, LAZY_HEAP, MIB, Reading, Resource};
use crate::{Failure, Kind};

/// Fewer sessions drown in the noise of a heap.
const FEWEST_IDLE_SESSIONS: usize = 20;
/// An idle session is dear from so many bytes, if all together take so many.
const DEAR_SESSION: (f64, f64) = (MIB / 2.0, 16.0 * MIB);
/// A server that sweeps its sessions now and then may be this late.
const EXPIRY_LEEWAY: Duration = Duration::from_secs(1);

/// A watched server under the same load once more, with one thing changed. Empty where that was not tried.
#[derive(Debug, Default)]
pub(crate) struct Controls {
    pub all_deleted: Vec<Reading>,
    pub no_churn: Vec<Reading>,
}

/// What opening the first sessions added to the server's memory.
#[derive(Debug, Clone, Copy)]
pub(crate) struct IdleSessions {
    sessions: usize,
    bytes: u64,
    collects_lazily: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Source {
    Calls,
    ClosedSessions,
    AbandonedSessions,
    /// Sessions were abandoned, and the controls did not settle their part in it.
    Unknown,
}

/// Until the promised expiry has passed once, abandoned sessions pile up rightly.
pub(crate) fn past_expiry(readings: &[Reading], expiry: Option<Duration>) -> &[Reading] {
    let first_left = readings.iter().find(|reading| reading.abandoned > 0);
    let start = first_left.zip(expiry).map(|(first, expiry)| (first.at, expiry));
    &readings[readings
        .partition_point(|it| start.is_some_and(|(at, expiry)| it.at.saturating_duration_since(at) < expiry))..]
}

/// Growth that abandoned sessions explain is left to [`abandoned_are_freed`].
pub(super) fn levels_off(resource: Resource, readings: &[Reading], controls: &Controls) -> Verdict {
    let Some(growth) = Growth::of(resource, readings)? else { return Ok(()) };
    let source = source(&growth, controls);
    let found = describe(&growth, source);
    let verdict = Err(match source {
        _ if growth.may_be_garbage() => {
            Stop::untested(format!("{found}; so does a garbage-collected heap at first, so run for longer"))
        }
        Source::AbandonedSessions => return Ok(()),
        Source::Unknown => {
            Stop::untested(format!("{found}; --abandon 0 tells whether abandoned sessions are all of it"))
        }
        Source::Calls | Source::ClosedSessions => Stop::fail(format!("no growth of {resource} after warm-up"), found),
    });
    if growth.is_slow { verdict.only_warns() } else { verdict }
}

pub(super) fn abandoned_are_freed(seen: &Seen, readings: &[Reading], expiry: Option<Duration>) -> Verdict {
    let nothing_piles_up = || {
        Resource::ALL.into_iter().try_for_each(|resource| match Growth::of(resource, readings)? {
            Some(growth) => match source(&growth, &seen.inquiry.controls) {
                _ if growth.may_be_garbage() => Err(Stop::untested("the heap is garbage-collected, so run for longer")),
                source @ Source::AbandonedSessions => Err(Stop::fail(
                    "abandoned sessions are freed, at the latest after policy.session_expiry",
                    describe(&growth, source),
                )),
                Source::Unknown => Err(Stop::untested("the server grew, and a run with --abandon 0 tells why")),
                Source::Calls | Source::ClosedSessions => {
                    Err(Stop::untested("mend the growth that other sessions cause first"))
                }
            },
            None => Ok(()),
        })
    };
    let Some(expiry) = expiry else { return seen.watched().and_then(|()| nothing_piles_up().only_notes()) };
    let due = expiry.saturating_add(expiry / 10 + EXPIRY_LEEWAY);
    match &seen.inquiry.oldest_abandoned {
        Some((age, Ok(()))) if *age > due => Err(Stop::fail(
            format!("a session is unknown {expiry:?} after its last request"),
            format!("one that was left {age:.1?} before still answered a ping"),
        )),
        Some((_, Err(Failure { kind: Kind::Http(400 | 404), .. }))) => {
            nothing_piles_up().or_else(|stop| if matches!(stop, Stop::Fail(_)) { Err(stop) } else { Ok(()) })
        }
        Some((_, Err(failure))) => {
            Err(Stop::untested(format!("a ping in an abandoned session got {}", failure.detail)))
        }
        _ => Err(Stop::untested(format!("run for longer than {due:.0?}, so that an abandoned session can expire"))),
    }
}

fn source(growth: &Growth, controls: &Controls) -> Source {
    let (all_deleted, no_churn) = (growth.goes_on_in(&controls.all_deleted), growth.goes_on_in(&controls.no_churn));
    match (growth.abandoned > 0.0, all_deleted, no_churn) {
        (true, Some(false), _) => Source::AbandonedSessions,
        (_, _, Some(true)) | (false, _, None) => Source::Calls,
        // A heap that has grown large may let the closed sessions lie for as long as the control lasted.
        (true, Some(true), Some(false)) if !growth.collects_lazily => Source::ClosedSessions,
        (false, _, Some(false)) => Source::ClosedSessions,
        (true, ..) => Source::Unknown,
    }
}

fn describe(growth: &Growth, source: Source) -> String {
    let amount = |amount: f64| match growth.resource {
        Resource::Memory => size(amount),
        _ if amount < 10.0 => format!("{amount:.2}"),
        _ => format!("{amount:.0}"),
    };
    let (count, noun, proof) = match source {
        Source::Calls | Source::Unknown => (growth.calls, "calls", ""),
        Source::ClosedSessions => (growth.sessions, "closed sessions", " It stopped when the sessions stayed open."),
        Source::AbandonedSessions => (growth.abandoned, "abandoned sessions", " It stopped when all sent a DELETE."),
    };
    let [all, each, hourly] = [1.0, count.max(1.0), growth.seconds / 3600.0].map(|by| amount(growth.amount / by));
    let found = format!("{} grew steadily, by {all} in the last {count:.0} {noun}: {each} for each", growth.resource);
    format!("{found}, or {hourly} an hour at this load{}{proof}", if proof.is_empty() { "" } else { "." })
}

fn size(bytes: f64) -> String {
    let units = [(1024.0 * MIB, "GiB"), (MIB, "MiB"), (1024.0, "KiB")];
    let unit = units.into_iter().find(|(unit, _)| bytes >= *unit);
    unit.map_or_else(|| format!("{bytes:.0} bytes"), |(unit, name)| format!("{:.1} {name}", bytes / unit))
}

impl IdleSessions {
    pub fn between(before: &Reading, after: &Reading, sessions: usize) -> Option<Self> {
        let bytes = after.tree.usage.memory_bytes.saturating_sub(before.tree.usage.memory_bytes);
        (sessions >= FEWEST_IDLE_SESSIONS).then_some(Self {
            sessions,
            bytes,
            collects_lazily: after.tree.collects_lazily,
        })
    }

    pub fn bytes_each(self) -> u64 {
        self.bytes / self.sessions as u64
    }

    pub(super) fn cost_little(self) -> Verdict {
        let (all, each, sessions) = (self.bytes as f64, self.bytes_each() as f64, self.sessions);
        let found = format!("{sessions} sessions that had made no call took {}: {} each", size(all), size(each));
        if each < DEAR_SESSION.0 {
            Ok(())
        } else if all < if self.collects_lazily { LAZY_HEAP } else { DEAR_SESSION.1 } {
            Err(Stop::untested(format!("{found}; some of that may be warm-up or garbage, so open more")))
        } else {
            let found = format!("{found}, so 10,000 would take {}", size(10_000.0 * each));
            Err(Stop::fail(format!("less than {} for an idle session", size(DEAR_SESSION.0)), found))
        }
    }
}
