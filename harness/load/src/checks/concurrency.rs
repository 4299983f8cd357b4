//! Why calls were slow: one blocks the rest, they queue for a pool, one core is full, or mcpgrill had too few sessions.

use std::ops::Range;
use std::time::Instant;

use mcpgrill_core::check::{Stop, Verdict};
use mcpgrill_core::report::load::LoadReport;

use super::{Inquiry, Reading};
use crate::{Kind, OperationCounts, Peak};

/// An operation that takes less, in seconds, is not worth a trial.
const SLOW: f64 = 0.02;
const MOST_TRIED: usize = 4;
const FEWEST_TRIAL_CALLS: usize = 3;
/// From so many calls on, the slowest stands for the spread of their times. Fewer must lie within the ratio.
const ENOUGH_TRIAL_CALLS: (usize, f64) = (8, 1.3);
/// The least work beyond a ping's, in seconds, that can be seen to block, and to queue.
const LEAST_BLOCKING: f64 = 0.02;
const LEAST_QUEUEING: f64 = 0.004;
/// Calls that take this many times as long as they do alone have queued, and below the second ratio they have not.
const QUEUED: f64 = 2.0;
const UNHURRIED: f64 = 1.5;
const ONE_CORE_PERCENT: Range<f64> = 85.0..130.0;
const IDLE_CORES: f64 = 0.5;
const FEWEST_SECONDS: usize = 2;

#[derive(Debug, Clone)]
pub(crate) struct TimedCall {
    pub operation: usize,
    pub time: Range<Instant>,
}

/// Calls that were made one at a time on the idle server, and the pings of another session before and meanwhile.
#[derive(Debug, Default)]
pub(crate) struct Trial {
    pub calls: Vec<TimedCall>,
    pub idle_pings: Vec<Range<Instant>>,
    pub pings: Vec<Range<Instant>>,
}

/// The slowest operations that mostly succeeded.
pub(crate) fn slow_operations(peak: &Peak) -> Vec<usize> {
    let is_slow =
        |counts: &OperationCounts| 2 * (counts.calls - counts.failed) > counts.sent() && counts.mean_served() >= SLOW;
    let mut slow: Vec<_> = peak.counts.operations.iter().enumerate().filter(|(_, counts)| is_slow(counts)).collect();
    // Where one blocks the rest, all are slow in the mean, but only that one always.
    slow.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.quickest));
    slow.into_iter().map(|(operation, _)| operation).take(MOST_TRIED).collect()
}

impl Trial {
    /// The calls of `operation`, if there were enough.
    fn of(&self, operation: usize) -> Option<Vec<&Range<Instant>>> {
        let calls: Vec<_> =
            self.calls.iter().filter(|call| call.operation == operation).map(|call| &call.time).collect();
        (calls.len() >= FEWEST_TRIAL_CALLS).then_some(calls)
    }

    /// The slowest but one, so that a busy machine or network raises the bar for every diagnosis.
    fn idle_ping(&self) -> Result<f64, Stop> {
        let mut times: Vec<_> = self.idle_pings.iter().map(seconds).collect();
        times.sort_by(f64::total_cmp);
        times.into_iter().nth_back(1).ok_or_else(|| Stop::untested("the server answered no ping"))
    }
}

pub(super) fn blocks_nobody(operation: usize, trial: &Trial) -> Verdict {
    let (idle, calls) = (trial.idle_ping()?, trial.of(operation).ok_or_else(too_few)?);
    let alone = median(calls.iter().copied().map(seconds)).unwrap_or_default();
    let longest_wait = |call: &Range<Instant>| {
        let overlaps = trial.pings.iter().map(|ping| seconds(&(ping.start.max(call.start)..ping.end.min(call.end))));
        overlaps.fold(0.0, f64::max)
    };
    let held = calls.iter().filter(|call| longest_wait(call) >= idle.midpoint(seconds(call))).count();
    if alone - idle < LEAST_BLOCKING.max(3.0 * idle) || 3 * held < 2 * calls.len() {
        return Ok(());
    }
    let waited = median(calls.iter().copied().map(longest_wait)).unwrap_or_default();
    let found = format!(
        "a bystander's ping, which takes {} on the idle server, waited {} during {held} of {} calls that ran alone \
         for {} each",
        time(idle),
        time(waited),
        calls.len(),
        time(alone)
    );
    Err(Stop::fail("other sessions are served meanwhile", found))
}

/// By Little's law: the calls that are at work at once are the throughput times what one takes alone.
pub(super) fn nothing_queues(peak: &Peak, trial: &Trial, load: &LoadReport) -> Verdict {
    if peak.calls_at_once() < QUEUED {
        return Err(Stop::untested("calls hardly overlapped; raise --sessions or --rate to find a pool or lock"));
    }
    let lag = peak.counts.send_lag.summary().p50 / 1000.0;
    let (mut at_work, mut queued) = (0.0, Vec::new());
    for operation in slow_operations(peak) {
        let (idle, counts) = (trial.idle_ping()?, &peak.counts.operations[operation]);
        let Some(times) = trial.of(operation).map(|calls| Vec::from_iter(calls.into_iter().map(seconds))) else {
            continue;
        };
        let (least, most) = times.iter().fold((f64::MAX, 0.0_f64), |(least, most), it| (it.min(least), it.max(most)));
        if times.len() < ENOUGH_TRIAL_CALLS.0 && most > ENOUGH_TRIAL_CALLS.1 * least {
            return Err(Stop::untested("a slow call's time varies too much to tell a queue from a few calls"));
        }
        let (alone, loaded) = (median(times.into_iter()).unwrap_or_default(), counts.mean_served());
        let is_shifted = (counts.latency.summary().p50 / 1000.0 - lag).min(loaded) >= UNHURRIED * most;
        if loaded >= QUEUED * alone && is_shifted && alone - idle >= LEAST_QUEUEING.max(2.0 * idle) {
            at_work += (counts.calls - counts.failed) as f64 / peak.seconds * (alone - idle);
            let name = load.operations.get(operation).map_or("", |operation| &operation.name);
            queued.push(format!("{name} takes {} alone and took {} under load", time(alone), time(loaded)));
        }
    }
    let cores = mean(peak.series.iter().filter_map(|second| Some(second.server?.cpu_percent / 100.0)));
    if queued.is_empty() {
        return if trial.calls.is_empty() && !slow_operations(peak).is_empty() { Err(too_few()) } else { Ok(()) };
    }
    if load.generator.saturated || at_work < 0.5 || cores.is_some_and(|cores| cores >= 0.5 * at_work) {
        return Err(Stop::not_applicable("the calls waited for a CPU, or for one another's work"));
    }
    let waiting = peak.calls_at_once();
    let cpu = cores.map_or("; --pid would show whether those are its cores".to_owned(), |cores| {
        format!(", on {:.0}% of a core", 100.0 * cores)
    });
    let found = format!(
        "it serves about {:.0} at once, of {waiting:.0} that wait{cpu}. {}",
        at_work.max(1.0),
        queued.join("; ")
    );
    Err(Stop::fail("calls run side by side", found))
}

pub(super) fn uses_its_cores(peak: &Peak, readings: &[Reading], load: &LoadReport) -> Verdict {
    let percents: Vec<_> = peak.series.iter().filter_map(|second| Some(second.server?.cpu_percent)).collect();
    let Some(percent) = median(percents.iter().copied()).filter(|_| percents.len() >= FEWEST_SECONDS) else {
        return Err(Stop::untested("hold the load steady for at least 3 s"));
    };
    let is_full = |percent: &f64| ONE_CORE_PERCENT.contains(percent);
    let alike = readings.iter().skip(1).filter(|it| is_full(&it.tree.usage.cpu_percent) == is_full(&percent));
    let idle = median(alike.map(|reading| reading.tree.idle_cores)).unwrap_or_default();
    let waiting = peak.calls_at_once();
    if waiting < QUEUED || percent >= ONE_CORE_PERCENT.end {
        return Ok(());
    }
    if idle < IDLE_CORES || load.generator.saturated {
        return Err(Stop::untested("every core of this machine was busy, so the server could not have used another"));
    }
    if !is_full(&percent) {
        return Ok(());
    }
    let rate = peak.counts.sent() as f64 / peak.seconds;
    let found = format!(
        "it used {percent:.0}% of one core while {idle:.1} stood idle and {waiting:.0} calls waited: {} of CPU for \
         each call, so at most {rate:.0} a second",
        time(percent / 100.0 / rate)
    );
    Err(Stop::fail("more load takes more cores", found))
}

/// How many sessions an open loop needs, if it fell behind though the server answered as fast as ever.
pub(crate) fn needed_sessions(peak: &Peak, inquiry: &Inquiry, load: &LoadReport) -> Option<u64> {
    const HEADROOM: f64 = 1.25;
    const NEARLY_ALL: f64 = 0.6;
    let (excess, total) = (peak.excess.filter(|_| !load.generator.saturated)?, peak.counts.total());
    // Sessions that arrive, or think between steps, are in use for longer than their calls last.
    let only_calls = load.pacing.as_ref().is_none_or(|pacing| pacing.unit.is_none()) && load.stages.is_empty();
    let in_use = if only_calls { peak.calls_at_once() } else { load.sessions as f64 };
    if in_use < NEARLY_ALL * peak.sessions as f64 {
        return None;
    }
    let at_ease = |(operation, counts): (usize, &OperationCounts)| {
        let trial =
            inquiry.trial.iter().flatten().find_map(|trial| mean(trial.of(operation)?.into_iter().map(seconds)));
        let lighter =
            peak.unloaded.as_ref().and_then(|all| all.operations.get(operation)).map(OperationCounts::mean_served);
        counts.sent() as f64 * lighter.or(trial).unwrap_or(counts.quickest.unwrap_or_default().as_secs_f64())
    };
    let at_ease: f64 = peak.counts.operations.iter().enumerate().map(at_ease).sum();
    let mut failures = total.failures.keys().chain(peak.counts.handshakes.failures.keys());
    let is_ours =
        total.served.as_secs_f64() < UNHURRIED * at_ease && failures.all(|kind| *kind == Kind::NotSent.to_string());
    is_ours.then(|| (peak.sessions as f64 * excess * HEADROOM).ceil() as u64)
}

fn too_few() -> Stop {
    Stop::untested("fewer than three calls of a slow operation succeeded alone in the time for them")
}

fn seconds(time: &Range<Instant>) -> f64 {
    time.end.saturating_duration_since(time.start).as_secs_f64()
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

fn time(seconds: f64) -> String {
    format!("{:.*} ms", if seconds < 0.01 { 2 } else { 0 }, 1000.0 * seconds)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use mcpgrill_core::report::load::Second;

    use super::*;
    use crate::usage::Tree;
    use crate::{Level, Outcome};

    /// The verdict on five seconds in which eight calls were always waiting.
    fn of_cores(cpu_percent: f64, idle_cores: f64) -> Verdict {
        let mut tree = Tree { idle_cores, ..Tree::default() };
        tree.usage.cpu_percent = cpu_percent;
        let reading =
            Reading { at: Instant::now(), tree, calls: 0, sessions: 0, abandoned: 0, level: Level::paused(8) };
        let series = vec![Second { server: Some(tree.usage), ..Second::default() }; 5];
        let mut peak = Peak { series, seconds: 5.0, ..Peak::default() };
        let latency = Duration::from_millis(100);
        (0..400).for_each(|_| {
            peak.counts.record(Outcome { operation: 0, latency, first_byte: None, send_lag: None, answer: Ok(1) })
        });
        uses_its_cores(&peak, &[reading; 6], &LoadReport::default())
    }

    #[test]
    fn one_full_core_is_the_limit_only_while_another_is_idle() {
        assert!(
            matches!(of_cores(99.0, 2.8), Err(Stop::Fail(failure)) if failure.found.contains("at most 80 a second"))
        );
        assert!(matches!(of_cores(99.0, 0.1), Err(Stop::Untested(_))));
        assert!(of_cores(380.0, 0.1).is_ok() && of_cores(20.0, 3.0).is_ok());
    }
}
