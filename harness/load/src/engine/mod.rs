//! Runs sessions on threads of its own, at a level that can be changed while it runs.

mod calling;
mod deadline;
mod departures;
mod finish;
mod identities;
mod inquiry;
mod notes;
mod outages;
mod pacer;
mod scenario;
mod seat;
mod shared;
mod start;
mod task;
mod thread;
mod timer;
mod user;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mcpgrill_core::CannotTest;
use mcpgrill_core::process::Process;
use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::{Second, Usage};
use mcpgrill_core::server::Server;
use tokio::task::JoinSet;

use self::shared::Shared;
pub use self::start::Options;
use self::thread::Thread;
use crate::checks::{IdleSessions, Reading};
use crate::samples::SampleResults;
use crate::usage::UsageReader;
use crate::{Counts, Kind, Level, Measurement, Outcome};

const POLL: Duration = Duration::from_millis(5);
/// How long a backlog may take to be sent once the load is over, and anything at all once it is interrupted.
const GRACE: Duration = Duration::from_secs(1);

pub struct Engine {
    server: Arc<Server>,
    /// The server, on stdio. It is dropped before the thread that would reap it.
    piped: Option<Process>,
    shared: Arc<Shared>,
    threads: Vec<Thread>,
    renewals: JoinSet<CannotTest>,
    options: Options,
    report: Report,
    sample_results: SampleResults,
    usage_reader: UsageReader,
    whole_run: Counts,
    /// A watched server, at the end of each interval.
    readings: Vec<Reading>,
    /// The watched server as it was last read, unless that failed.
    usage: Option<Usage>,
    idle_sessions: Option<IdleSessions>,
    trial_calls: u64,
    /// What was chosen or left out on the way to the load.
    starting_notes: Vec<String>,
    startup: Duration,
}

impl Engine {
    /// Takes effect at once. A session that is no longer wanted finishes its call and is closed.
    pub fn steer(&mut self, level: Level) {
        self.shared.is_resting.fetch_and(level.rate == Some(0.0), Relaxed);
        for thread in &mut self.threads {
            thread.start_users(level.sessions, &self.shared);
            let share = thread.share_of(level.sessions) as f64 / level.sessions.max(1) as f64;
            thread.state.pacer.set_rate(level.rate.unwrap_or(0.0) * share);
        }
        // A change of rate alone is the pacers' business, and waking every user for it would be waste.
        self.shared.level.send_if_modified(|current| {
            let before = std::mem::replace(current, level);
            (before.sessions, before.rate.is_some()) != (level.sessions, level.rate.is_some())
        });
    }

    /// Opens the first sessions, and waits until each has succeeded or failed. They make no calls yet.
    pub async fn open(&mut self, sessions: usize) {
        let is_first = self.whole_run.handshakes.attempts == 0 && self.piped.is_none();
        self.read_server();
        let (started_at, before) = (Instant::now(), self.readings.pop().filter(|_| is_first));
        self.steer(Level::paused(sessions));
        let arrived = |engine: &Self| engine.shared.users.arrived.load(Relaxed);
        // It goes on only while whole handshakes succeed, so that a hung server costs one time-out.
        let (mut seen, mut deadline) = (0, started_at + self.shared.timeout + GRACE);
        while arrived(self) < sessions
            && !self.shared.workload.has_arrivals()
            && Instant::now() < deadline
            && !self.must_stop()
        {
            tokio::time::sleep(POLL).await;
            if std::mem::replace(&mut seen, self.open_sessions()) < seen {
                deadline = Instant::now() + self.shared.timeout + GRACE;
            }
        }
        self.read_server();
        if is_first {
            self.startup = started_at.elapsed();
            let readings = before.zip(self.readings.last());
            self.idle_sessions =
                readings.and_then(|(before, after)| IdleSessions::between(&before, after, self.open_sessions()));
        } else {
            self.startup = self.startup.max(started_at.elapsed());
        }
    }

    /// What has ended since this was last called. Call it about once a second: it also reads the samples, and what a
    /// watched server uses.
    pub fn take(&mut self) -> Counts {
        let counts = self.take_counts();
        self.sample_results.read(&self.shared.samples);
        self.read_server();
        self.options.watchers.show_totals(&self.operations(), &self.whole_run, self.open_sessions(), self.usage);
        counts
    }

    /// As [`Self::take`], at any moment, and with nothing else read.
    pub fn take_counts(&mut self) -> Counts {
        if let Some(too_late) = Instant::now().checked_sub(self.shared.timeout) {
            self.drop_calls_due_by(too_late);
        }
        let mut counts = Counts::default();
        for thread in &self.threads {
            let taken = std::mem::take(&mut *thread.state.counts.lock());
            counts.merge(&taken);
        }
        counts.scrub(&self.server.target().scrubber);
        self.whole_run.merge(&counts);
        counts
    }

    /// Stops calling, and waits for the calls that are due or in flight. The sessions stay open.
    pub async fn settle(&mut self) {
        self.wind_down(0).await;
    }

    /// Like [`Self::settle`], but it does not wait for the last `stragglers`.
    pub(crate) async fn wind_down(&mut self, stragglers: usize) {
        let sessions = self.shared.level.borrow().sessions;
        self.steer(Level::paused(sessions));
        self.wait_for(GRACE, |engine| engine.backlog().is_zero()).await;
        self.drop_calls_due_by(Instant::now());
        self.shared.is_resting.store(true, Relaxed);
        self.wait_for(self.shared.timeout + GRACE, |engine| engine.calls_in_flight() <= stragglers).await;
    }

    /// Whether going on is pointless: the run was interrupted, the server is gone, or mcpgrill cannot do its part.
    pub fn must_stop(&mut self) -> bool {
        let breakdowns = self.threads.iter().filter_map(|thread| thread.state.breakdown.lock().take());
        self.report.obstacles.extend(breakdowns.map(|cause| format!("the load generator stopped: {cause}")));
        self.report.obstacles.extend(self.renewals.try_join_next().and_then(Result::ok).map(|cause| cause.0));
        self.options.interrupt.is_cancelled()
            || !self.report.obstacles.is_empty()
            || self.process().is_some_and(Process::is_gone)
    }

    /// The names of the mix, in the order of [`Counts::operations`].
    pub fn operations(&self) -> Vec<String> {
        self.shared.mix.names().map(|name| self.server.target().scrubber.text(name)).collect()
    }

    /// The names of the scenarios, in the order of [`Counts::scenarios`].
    pub fn scenarios(&self) -> Vec<String> {
        self.shared.mix.scripts.iter().map(|script| self.server.target().scrubber.text(&script.scenario.name)).collect()
    }

    pub fn open_sessions(&self) -> usize {
        self.shared.users.open.load(Relaxed)
    }

    /// Adds `counts`, which were just taken, to `measured` as its next second, which lasted `length`.
    pub fn add_second<'a>(&self, measured: &'a mut Measurement, counts: &Counts, length: f64) -> &'a Second {
        let total = counts.total();
        measured.counts.merge(counts);
        let second = measured.series.push_mut(Second {
            second: measured.series.len() as u64 + 1,
            seconds: Some((length * 1000.0).round().max(1.0) / 1000.0).filter(|seconds| *seconds != 1.0),
            calls: total.calls,
            failed: total.failed,
            sessions: self.open_sessions() as u64,
            latency_ms: total.latency.summary(),
            server: self.usage,
        });
        if !measured.is_warm_up {
            self.options.watchers.add_second(second, &self.operations(), counts);
        }
        second
    }

    /// The CPU time of mcpgrill itself so far.
    pub fn cpu_seconds(&mut self) -> f64 {
        self.usage_reader.own_cpu_seconds().unwrap_or(0.0)
    }

    /// How long the oldest call that is due has waited for a session.
    pub(crate) fn backlog(&self) -> Duration {
        let dues = self.threads.iter().filter_map(|thread| thread.state.pacer.next_due());
        dues.min().map_or(Duration::ZERO, |due| due.elapsed())
    }

    /// They count as failed, with the time that they had waited.
    fn drop_calls_due_by(&self, limit: Instant) {
        for Thread { state, .. } in &self.threads {
            let (now, mut dropped) = (Instant::now(), Counts::default());
            while let Some(due) = state.pacer.take_due_by(limit) {
                let failure = Kind::NotSent.because("it was due, and no session became free to send it");
                if self.shared.workload.has_arrivals() {
                    dropped.record_handshake(now - due, None, Err(failure));
                    continue;
                }
                let (operation, latency) = (self.shared.mix.next().operation, now - due);
                self.shared.mix.script_of(operation).inspect(|place| dropped.record_scenario(*place, latency, true));
                dropped.record(Outcome {
                    operation,
                    latency,
                    first_byte: None,
                    send_lag: Some(latency),
                    answer: Err(failure),
                });
            }
            state.counts.lock().merge(&dropped);
        }
    }

    fn read_server(&mut self) {
        let launched = self.process().filter(|process| !process.is_gone()).map(Process::id);
        let (root, at) = (self.shared.workload.pid.map(u32::from).or(launched), Instant::now());
        self.usage = None;
        let Some(mut tree) = root.and_then(|root| self.usage_reader.read_tree(root)) else { return };
        if let Some(last) = self.readings.last() {
            let cores = (tree.cpu_seconds - last.tree.cpu_seconds).max(0.0) / (at - last.at).as_secs_f64();
            tree.usage.cpu_percent = (100.0 * cores).round();
        }
        let (handshakes, level) = (&self.whole_run.handshakes, *self.shared.level.borrow());
        let (calls, sessions, abandoned) = (self.whole_run.sent(), handshakes.attempts, handshakes.abandoned);
        self.readings.push(Reading { at, tree, calls, sessions, abandoned, level });
        self.usage = Some(tree.usage);
    }

    fn calls_in_flight(&self) -> usize {
        self.threads.iter().map(|thread| thread.state.calls_in_flight.load(Relaxed)).sum()
    }

    fn process(&self) -> Option<&Process> {
        self.piped.as_ref().or(self.server.process())
    }

    async fn wait_for(&self, timeout: Duration, is_done: impl Fn(&Self) -> bool) {
        let mut deadline = Instant::now() + timeout;
        while !is_done(self) && Instant::now() < deadline {
            if self.options.interrupt.is_cancelled() {
                deadline = deadline.min(Instant::now() + GRACE);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
