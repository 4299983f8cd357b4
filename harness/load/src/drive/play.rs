//! Steers an engine along legs, and measures each second and each leg.

use std::time::{Duration, Instant};

use mcpgrill_core::report::load::Stage;

use super::Progress;
use super::timeline::{Leg, level_at};
use crate::figures::quotient;
use crate::{Counts, Engine, Kind, Measurement, Peak};

/// How often the level is set during a ramp.
const TICK: Duration = Duration::from_millis(100);
const SECOND: Duration = Duration::from_secs(1);
/// One call in so many may still be in flight when the clock stops.
const CALLS_FOR_A_STRAGGLER: u64 = 100;
/// A rate is not kept if calls end this far behind, as a share of the time: a longer run would fail.
const MOST_BEHIND: f64 = 0.05;
/// A busy machine alone can make calls this late.
const NEVER_BEHIND: Duration = Duration::from_millis(100);

pub(super) struct Driver<'a> {
    pub engine: Engine,
    pub show: &'a dyn Fn(Progress),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    RunOn,
    /// The calls that are under way at the end are waited for, and count.
    Settle,
}

impl Driver<'_> {
    pub async fn warm_up(&mut self, legs: &[Leg]) {
        if legs.iter().any(|leg| !leg.duration.is_zero()) {
            self.play("warming up", legs, Ending::RunOn).await;
        }
    }

    /// What happened during `legs`.
    pub async fn play(&mut self, phase: &str, legs: &[Leg], ending: Ending) -> Measurement {
        let length: Duration = legs.iter().map(|leg| leg.duration).sum();
        let rates = legs.iter().flat_map(|leg| [leg.from.rate, leg.to.rate]).flatten();
        let (cpu_before, started_at) = (self.engine.cpu_seconds(), Instant::now());
        let highest_rate = rates.reduce(f64::max);
        let is_warm_up = ending == Ending::RunOn;
        let mut measured =
            Measurement { highest_rate, started_at: Some(started_at), is_warm_up, ..Measurement::default() };
        let (mut played, mut second, mut parts) = (Duration::ZERO, Counts::default(), Vec::new());
        for leg in legs.iter().filter(|leg| !leg.duration.is_zero()) {
            let (start, end, first_second) = (played, played + leg.duration, measured.series.len());
            let mut counts = Counts::default();
            while played < end && !self.engine.must_stop() {
                let second_ends_at = SECOND * (measured.series.len() as u32 + 1);
                let next = end.min(played + TICK).min(second_ends_at);
                self.engine.steer(level_at(legs, (played + next) / 2));
                tokio::time::sleep_until((started_at + next).into()).await;
                played = next;
                if played < length && (played == end || played == second_ends_at) {
                    let taken = if played == second_ends_at { self.engine.take() } else { self.engine.take_counts() };
                    [&mut counts, &mut second].into_iter().for_each(|counts| counts.merge(&taken));
                }
                if played < length && played == second_ends_at {
                    let second = self.engine.add_second(&mut measured, &std::mem::take(&mut second), 1.0);
                    (self.show)(Progress { phase, length, second });
                }
            }
            if played > start {
                let (series, seconds) = (measured.series[first_second..].to_vec(), (played - start).as_secs_f64());
                parts.push((leg, Peak { counts, series, seconds, sessions: leg.to.sessions, ..Peak::default() }));
            }
        }
        let backlog = self.engine.backlog();
        measured.behind = Some(backlog).filter(|behind| *behind > length.mul_f64(MOST_BEHIND).max(NEVER_BEHIND));
        if ending == Ending::Settle {
            // The clock runs on while an overloaded server catches up, so that the rate is one that it did serve.
            self.engine.wind_down((measured.counts.calls() / CALLS_FOR_A_STRAGGLER) as usize).await;
        }
        measured.seconds = started_at.elapsed().as_millis() as f64 / 1000.0;
        measured.cpu_seconds = self.engine.cpu_seconds() - cpu_before;
        if ending == Ending::Settle {
            self.engine.settle().await;
        }
        let rest = self.engine.take();
        second.merge(&rest);
        let last_length = measured.seconds - measured.series.len() as f64;
        self.engine.add_second(&mut measured, &second, last_length);
        if let Some((_, last)) = parts.last_mut() {
            last.counts.merge(&rest);
            last.seconds += (measured.seconds - played.as_secs_f64()).max(0.0);
        }
        if legs.len() > 1 {
            measured.stages =
                parts.iter().map(|(leg, part)| Stage { asked_rate: leg.to.rate, ..stage(part) }).collect();
        }
        let heaviest =
            parts.into_iter().map(|(_, part)| part).max_by(|a, b| a.calls_at_once().total_cmp(&b.calls_at_once()));
        let excess = excess(&measured, legs, played);
        measured.peak = heaviest.map(|peak| Peak { excess, ..peak });
        measured
    }
}

pub(super) fn stage(Peak { counts, seconds, sessions, .. }: &Peak) -> Stage {
    let total = counts.total();
    Stage {
        seconds: (seconds * 1000.0).round() / 1000.0,
        sessions: *sessions as u64,
        asked_rate: None,
        calls: total.calls,
        failed: total.failed,
        rate: quotient(total.calls - total.failed, *seconds),
        latency_ms: total.latency.summary(),
    }
}

/// How many times the load that was served was asked for, where an open loop fell behind.
fn excess(measured: &Measurement, legs: &[Leg], played: Duration) -> Option<f64> {
    let failures = [measured.counts.total().failures, measured.counts.handshakes.failures.clone()];
    let dropped: u64 = failures.iter().filter_map(|all| all.get(&Kind::NotSent.to_string())).sum();
    let due = |leg: &Leg| Some(leg.from.rate?.midpoint(leg.to.rate?) * leg.duration.as_secs_f64());
    let due: f64 = legs.iter().filter_map(due).sum();
    let stretch = measured.seconds / played.as_secs_f64().max(f64::EPSILON);
    (measured.behind.is_some() || dropped > 0).then(|| stretch * due / (due - dropped as f64).max(1.0))
}
