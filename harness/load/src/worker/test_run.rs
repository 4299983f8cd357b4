//! A worker's part in one test, from the first spawn to its report.

use std::time::Duration;

use mcpgrill_core::config::workload::HIGHEST_RATE;
use mcpgrill_core::report::Report;
use mcpgrill_core::report::load::Worker;
use tokio::time::Instant;

use super::master::Master;
use super::protocol::{Heartbeat, Part, Spawn, Spawned, Users};
use super::stats::{Interval, Stats, now};
use crate::checks::THRESHOLD;
use crate::{Engine, Level, Measurement};

const RUNNING: Heartbeat = Heartbeat { state: "running", ..Heartbeat::READY };

pub(super) struct TestRun {
    pub engine: Engine,
    users: Users,
    rate: Option<f64>,
    master_takes_reports: bool,
    measured: Measurement,
    started_at: Instant,
    cpu_at_start: f64,
    counted_until: f64,
    /// The calls that an open loop has asked for, up to `steered_at`.
    calls_due: f64,
    steered_at: Instant,
}

impl TestRun {
    pub fn begin(mut engine: Engine) -> Self {
        Self {
            cpu_at_start: engine.cpu_seconds(),
            engine,
            users: Users::new(),
            rate: None,
            master_takes_reports: false,
            measured: Measurement { started_at: Some(std::time::Instant::now()), ..Measurement::default() },
            started_at: Instant::now(),
            counted_until: now(),
            calls_due: 0.0,
            steered_at: Instant::now(),
        }
    }

    /// `whole_rate` is that of all workers, unless the master names another. Each has the share of its sessions.
    pub fn steer(&mut self, spawn: Spawn, whole_rate: Option<f64>, master: &Master) {
        let (options, sessions) = (spawn.parsed_options, spawn.user_classes_count.values().sum::<usize>());
        let all_sessions = options.mcpgrill_sessions.or(options.num_users).unwrap_or(0).max(sessions).max(1);
        let whole_rate =
            options.mcpgrill_rate.filter(|rate| *rate > 0.0).map(|rate| rate.min(HIGHEST_RATE)).or(whole_rate);
        self.note_calls_due();
        self.rate = whole_rate.map(|rate| rate * sessions as f64 / all_sessions as f64);
        self.users = spawn.user_classes_count;
        self.master_takes_reports = options.mcpgrill_sessions.is_some();
        self.engine.steer(Level { sessions, rate: self.rate });
        master.beat(RUNNING);
        master.send("spawning", ());
        master.send("spawning_complete", Spawned { user_classes_count: &self.users, user_count: sessions });
    }

    pub fn second_ends_at(&self) -> Instant {
        self.started_at + Duration::from_secs(self.measured.series.len() as u64 + 1)
    }

    /// Tells the master of the second that has just ended.
    pub fn report_second(&mut self, master: &Master) {
        self.note_calls_due();
        self.count(master, 1.0);
        if self.master_takes_reports {
            // If it is the last that the master hears, this is what it should hold.
            let newest = self.measured.series.last().cloned().into_iter().collect();
            let (counts, stages) = (self.measured.counts.clone(), Vec::new());
            let measured = Measurement { series: newest, counts, stages, capacity: None, peak: None, ..self.measured };
            send(master, &signed(self.engine.so_far(measured), master, Some("it stopped answering")), false);
        }
    }

    /// Waits for the calls in flight, and closes the sessions. `loss` says why the worker leaves before the others.
    pub async fn end(mut self, master: &Master, loss: Option<&str>) -> Report {
        self.note_calls_due();
        self.engine.settle().await;
        self.users.clear();
        self.count(master, self.started_at.elapsed().as_secs_f64() - self.measured.series.len() as f64);
        let mut report = signed(self.engine.finish(self.measured).await, master, loss);
        if self.master_takes_reports {
            send(master, &Report { partial: false, ..report.clone() }, true);
        }
        // Thresholds are about all workers together.
        report.results.retain(|result| result.id != THRESHOLD.id);
        report
    }

    fn count(&mut self, master: &Master, length: f64) {
        let (counts, names) = (self.engine.take(), self.engine.operations());
        self.engine.add_second(&mut self.measured, &counts, length);
        let interval = Interval { from: self.counted_until, to: now() };
        master.send("stats", Stats::of(&counts, &names, &self.users, interval));
        let cpu_seconds = self.engine.cpu_seconds() - self.cpu_at_start;
        let busy = (cpu_seconds - self.measured.cpu_seconds) / (interval.to - interval.from).max(1.0);
        master.beat(Heartbeat { current_cpu_usage: (100.0 * busy).round(), ..RUNNING });
        (self.measured.cpu_seconds, self.counted_until) = (cpu_seconds, interval.to);
    }

    /// The report gets the mean rate, since the workers' highest need not fall together, and would not add up.
    fn note_calls_due(&mut self) {
        let before = std::mem::replace(&mut self.steered_at, Instant::now());
        self.calls_due += self.rate.unwrap_or(0.0) * (self.steered_at - before).as_secs_f64();
        self.measured.seconds = (self.steered_at - self.started_at).as_millis().max(1) as f64 / 1000.0;
        self.measured.highest_rate = self.rate.map(|_| (self.calls_due / self.measured.seconds).round());
    }
}

fn signed(mut report: Report, master: &Master, loss: Option<&str>) -> Report {
    let (name, load) = (&master.name, report.load.get_or_insert_default());
    load.workers = vec![Worker { name: name.clone(), calls: load.calls, lost: loss.is_some() }];
    let seconds = load.seconds;
    report.obstacles.extend(loss.map(|cause| format!("the worker {name} was lost after {seconds:.0} s: {cause}")));
    report
}

fn send(master: &Master, report: &Report, is_final: bool) {
    master.send("mcpgrill_report", Part { json: serde_json::to_string(report).unwrap_or_default(), is_final });
}
