//! What a reader needs to know to trust the figures.

use std::sync::atomic::Ordering::Relaxed;

use mcpgrill_core::report::load::LoadReport;

use super::Engine;
use super::departures::MOST_ABANDONED;
use crate::checks::Inquiry;
use crate::link::Route;

/// Calls that go out later than this were held up by more than the clock.
const LATE_MS: f64 = 10.0;

impl Engine {
    pub(super) fn notes(&self, load: &LoadReport, inquiry: &Inquiry) -> Vec<String> {
        let (workload, is_stdio) = (&self.shared.workload, self.piped.is_some());
        let is_late = load.pacing.as_ref().is_some_and(|pacing| pacing.send_lag_ms.p99 > LATE_MS);
        let has_ids = self.shared.users.has_session_ids.load(Relaxed);
        let caveats = [
            (
                load.generator.saturated,
                "The generator was the limit: its threads were busy all the time, so the server may hold more. \
                 Raise --threads, or use more machines.",
            ),
            (
                is_late && !load.generator.saturated && load.needed_sessions.is_none(),
                "Calls went out late, which their latency includes: every session was waiting for an answer, or this \
                 machine was busy. If the server is slow but not overloaded, raise --sessions.",
            ),
            (
                load.needed_sessions.is_some(),
                "mcpgrill's own sessions were the limit: all were waiting for answers, which came as fast as ever. \
                 The server may hold more, so raise --sessions.",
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
                is_stdio && (workload.idle_streams || workload.has_churn()),
                "On stdio all calls share one session, so idle streams and churn do not apply.",
            ),
            (!is_stdio && workload.idle_streams && load.handshakes.streams == 0, "The server accepted no idle stream."),
            (
                !is_stdio && !has_ids && load.calls > 0 && workload.abandon.is_some_and(|share| share > 0.0),
                "The server gave out no session ids, so there was no DELETE for a session to leave out.",
            ),
            (
                load.handshakes.abandoned >= MOST_ABANDONED as u64,
                "After 100,000 abandoned sessions, the rest ended with a DELETE.",
            ),
            (inquiry.undeleted > 0, "Some abandoned sessions could not be deleted, and may still be on the server."),
            (
                workload.pid.is_some() && self.usage.is_none(),
                "The process that --pid names ended during the run, and nothing of the server was read from then on.",
            ),
        ];
        let caveats = caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words.to_owned());
        self.starting_notes.iter().map(|note| self.server.target().scrubber.text(note)).chain(caveats).collect()
    }
}
