//! Ending a run, and writing down what it showed.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use mcpgrill_core::check::Setting;
use mcpgrill_core::report::load::{Generator, LoadReport};
use mcpgrill_core::report::{CheckResult, Report};

use super::Engine;
use crate::link::Route;
use crate::{Level, Measurement, checks};

/// The share of its threads' time above which the generator may be the limit.
const SATURATED: f64 = 0.9;
/// Calls that go out later than this were held up by more than the clock.
const LATE_MS: f64 = 10.0;

impl Engine {
    /// Closes every session and stops the server. `measured` gives the figures; findings come from the whole run.
    pub async fn finish(mut self, mut measured: Measurement) -> Report {
        self.settle().await;
        let readings = std::mem::take(&mut self.readings);
        let death = match self.process().filter(|process| process.is_gone()) {
            Some(process) => Some(process.explain(&format!("it died ({})", process.death().await.unwrap_or_default()))),
            None => None,
        };
        self.steer(Level::paused(0));
        self.wait_for(self.shared.timeout, |engine| engine.shared.users.active.load(Relaxed) == 0).await;
        measured.counts.merge(&self.take());
        let is_launched = self.process().is_some();
        if let Some(process) = self.process() {
            process.stop().await;
        }

        let (target, mut load) = (self.server.target(), self.figures(measured));
        load.notes.extend((self.calls_in_flight() > 0).then(|| "Calls that never ended are not counted.".to_owned()));
        let setting = Setting { target, revision: self.shared.revision, transport: self.server.transport() };
        let mut results = self.sample_results.monitors.results(&setting);
        results.retain(CheckResult::is_tested);
        let seen =
            checks::Seen { load: &load, sample_results: &self.sample_results, readings: &readings, is_launched, death };
        results.extend(checks::judge_run(&seen, &results, &setting));
        results.extend(checks::judge_figures(&load, &target.load.thresholds, &setting));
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
        Report { load: Some(self.figures(measured)), ..self.report.clone() }
    }

    fn figures(&self, mut measured: Measurement) -> LoadReport {
        measured.counts.handshakes.clone_from(&self.whole_run.handshakes);
        measured.counts.examples.clone_from(&self.whole_run.examples);
        let mut load = measured.counts.figures(&self.operations(), measured.seconds, measured.highest_rate);
        let (threads, cpu_seconds) = (self.threads.len() as u64, (measured.cpu_seconds * 100.0).round() / 100.0);
        let saturated = measured.seconds > 0.0 && cpu_seconds > SATURATED * threads as f64 * measured.seconds;
        load.generator = Generator { threads, cpu_seconds, saturated };
        load.sessions = self.shared.users.most_open.load(Relaxed) as u64;
        load.unmeasured_calls = self.trial_calls + self.whole_run.calls() - load.calls;
        load.handshakes.startup_seconds = Duration::from_millis(self.startup.as_millis() as u64).as_secs_f64();
        load.protocol = match &self.shared.route {
            Route::Http(origin) => origin.dialer.protocol().to_owned(),
            Route::Stdio(_) => "stdio".to_owned(),
        };
        (load.series, load.capacity) = (measured.series, measured.capacity);
        load.notes = self.notes(&load);
        load
    }

    fn notes(&self, load: &LoadReport) -> Vec<String> {
        let (workload, is_stdio) = (&self.shared.workload, self.piped.is_some());
        let is_late = load.pacing.as_ref().is_some_and(|pacing| pacing.send_lag_ms.p99 > LATE_MS);
        let caveats = [
            (
                load.generator.saturated,
                "The generator was the limit: its threads were busy all the time, so the server may hold more. \
                 Raise --threads, or use more machines.",
            ),
            (
                is_late && !load.generator.saturated,
                "Calls went out late, which their latency includes: every session was waiting for an answer, or this \
                 machine was busy. If the server is slow but not overloaded, raise --sessions.",
            ),
            (
                matches!(&self.shared.route, Route::Http(origin) if origin.budget.has_held_back()),
                "The generator held back large answers to bound its memory, which their latency includes. \
                 Fewer sessions avoid that.",
            ),
            (
                self.shared.mix.has_skipped_schema(),
                "Some results were too large or intricate to be held against their outputSchema.",
            ),
            (
                is_stdio && (workload.idle_streams || workload.calls_per_session.is_some()),
                "On stdio all calls share one session, so idle streams and churn do not apply.",
            ),
            (!is_stdio && workload.idle_streams && load.handshakes.streams == 0, "The server accepted no idle stream."),
        ];
        let caveats = caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words.to_owned());
        self.choice_note.iter().map(|note| self.server.target().scrubber.text(note)).chain(caveats).collect()
    }
}
