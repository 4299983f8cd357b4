//! Ending a run, and writing down what it showed.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mcpgrill_core::check::Setting;
use mcpgrill_core::report::load::{Generator, LoadReport};
use mcpgrill_core::report::{CheckResult, Report};

use super::Engine;
use crate::checks::{Inquiry, Seen};
use crate::link::Route;
use crate::{Kind, Level, Measurement, Peak, checks};

/// The share of its threads' time above which the generator may be the limit.
const SATURATED: f64 = 0.9;

impl Engine {
    /// Closes every session and stops the server. `measured` gives the figures; findings come from the whole run.
    pub async fn finish(mut self, mut measured: Measurement) -> Report {
        self.settle().await;
        let readings = std::mem::take(&mut self.readings);
        measured.counts.merge(&self.take_counts());
        let has_lost_calls = self.calls_in_flight() > 0;
        let (peak, death) = (measured.peak.take(), self.death().await);
        let mut load = self.figures(measured);
        let inquiry = self.inquire(&load, peak.as_ref(), &readings).await;
        self.take_counts();
        self.sample_results.read(&self.shared.samples);
        let is_launched = self.process().is_some();
        if let Some(process) = self.process() {
            process.stop().await;
        }

        load.unmeasured_calls = self.trial_calls + self.whole_run.calls() - load.calls;
        load.needed_sessions = peak.as_ref().and_then(|peak| checks::needed_sessions(peak, &inquiry, &load));
        load.notes = self.notes(&load, &inquiry);
        load.notes.extend(has_lost_calls.then(|| "Calls that never ended are not counted.".to_owned()));
        let target = self.server.target();
        let setting = Setting { target, revision: self.shared.revision, transport: self.server.transport() };
        let mut results = self.sample_results.monitors.results(&setting);
        results.retain(CheckResult::is_tested);
        let seen = Seen {
            load: &load,
            peak: peak.as_ref(),
            sample_results: &self.sample_results,
            readings: &readings,
            idle_sessions: self.idle_sessions,
            inquiry: &inquiry,
            is_launched,
            death,
        };
        results.extend(checks::judge_run(&seen, &results, &setting));
        results.extend(checks::judge_figures(&load, &target.load.thresholds, &setting));
        checks::name_causes(&mut results);
        let flags: Vec<_> = self.options.flags.iter().map(|word| target.scrubber.text(word)).collect();
        let repeat = target.repeat_command("load", &flags.iter().map(String::as_str).collect::<Vec<_>>());
        results.iter_mut().filter_map(|result| result.repeat.as_mut()).for_each(|command| command.clone_from(&repeat));

        let mut report = Report { results, partial: self.options.interrupt.is_cancelled(), ..self.report.clone() };
        report.obstacles.extend(checks::obstacles(&load));
        report.load = Some(load);
        target.finish_report(&mut report);
        report
    }

    /// The figures of a run that goes on, with no verdicts.
    pub(crate) fn so_far(&self, measured: Measurement) -> Report {
        let mut load = self.figures(measured);
        load.notes = self.notes(&load, &Inquiry::default());
        Report { load: Some(load), ..self.report.clone() }
    }

    async fn death(&self) -> Option<String> {
        let process = self.process().filter(|process| process.is_gone())?;
        Some(process.explain(&format!("it died ({})", process.death().await.unwrap_or_default())))
    }

    /// Ends every session. Before and after that, it makes the experiments that what was seen calls for.
    async fn inquire(&mut self, load: &LoadReport, peak: Option<&Peak>, readings: &[checks::Reading]) -> Inquiry {
        let (mut inquiry, target) = (Inquiry::default(), self.server.target().clone());
        let (has_abandoned, expiry) = (load.handshakes.abandoned > 0, target.policy.session_expiry);
        if has_abandoned && expiry.is_some() && !self.must_stop() {
            inquiry.oldest_abandoned = self.revisit_abandoned().await;
        }
        let growth = checks::Growth::any_in(checks::past_expiry(readings, expiry));
        let has_churn = self.shared.workload.has_churn() && self.piped.is_none();
        if let Some(growth) = growth.filter(|_| has_churn && peak.is_some() && !self.must_stop()) {
            inquiry.controls = self.run_controls(&growth, has_abandoned).await;
        }
        self.steer(Level::paused(0));
        self.wait_for(self.shared.timeout, |engine| engine.shared.users.active.load(Relaxed) == 0).await;
        inquiry.undeleted = self.delete_abandoned().await;
        if self.must_stop() {
            return inquiry;
        }
        let interrupt = self.options.interrupt.clone();
        if self.shared.users.has_session_ids.load(Relaxed) {
            let failures = [&load.failures, &load.handshakes.failures];
            let has = |status| failures.iter().any(|all| all.contains_key(&Kind::Http(status).to_string()));
            inquiry.known_by_replicas = match has(404) || has(400) {
                true => interrupt.run_until_cancelled(self.probe_replicas()).await,
                false => Some(Vec::new()),
            };
        }
        if let Some(peak) = peak {
            inquiry.trial = interrupt.run_until_cancelled(self.run_trial(peak)).await;
        }
        inquiry
    }

    fn figures(&self, mut measured: Measurement) -> LoadReport {
        measured.counts.handshakes.clone_from(&self.whole_run.handshakes);
        measured.counts.examples.clone_from(&self.whole_run.examples);
        let mut load = measured.counts.figures(&self.operations(), measured.seconds, measured.highest_rate);
        let (threads, cpu_seconds) = (self.threads.len() as u64, (measured.cpu_seconds * 100.0).round() / 100.0);
        let saturated = measured.seconds > 0.0 && cpu_seconds > SATURATED * threads as f64 * measured.seconds;
        load.generator = Generator { threads, cpu_seconds, saturated };
        load.sessions = self.shared.users.most_open.load(Relaxed) as u64;
        load.scenarios = measured.counts.scenario_figures(&self.scenarios());
        load.asked_sessions = measured.asked_sessions;
        load.idle_session_bytes = self.idle_sessions.map(|idle| idle.bytes_each());
        load.unmeasured_calls = self.trial_calls + self.whole_run.calls() - load.calls;
        load.handshakes.startup_seconds = Duration::from_millis(self.startup.as_millis() as u64).as_secs_f64();
        load.outages = measured.started_at.map(|at| self.shared.outages.within(at, load.seconds)).unwrap_or_default();
        load.protocol = match &self.shared.route {
            Route::Http(origin) => origin.dialer.protocol().to_owned(),
            Route::Stdio(_) => "stdio".to_owned(),
        };
        if let Some(pacing) = &mut load.pacing {
            let units = [(self.shared.workload.has_arrivals(), "sessions"), (!load.scenarios.is_empty(), "scenarios")];
            pacing.unit = units.into_iter().find(|(applies, _)| *applies).map(|(_, unit)| unit.to_owned());
            pacing.behind_seconds = measured.behind.map(|behind| behind.as_millis() as f64 / 1000.0);
        }
        let Measurement { series, stages, sweep, capacity, .. } = measured;
        LoadReport { series, stages, sweep, capacity, ..load }
    }
}
