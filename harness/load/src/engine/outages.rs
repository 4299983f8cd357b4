//! Finds the times in which the server was away, such as a restart: what they cost, and how long they lasted.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mcpgrill_core::report::load::Outage;
use parking_lot::Mutex;

use crate::Kind;

/// Anything less is a few failures in a row.
const FEWEST_FAILURES: u64 = 3;
const SHORTEST: Duration = Duration::from_millis(100);
const MOST_OUTAGES: usize = 100;

#[derive(Debug, Default)]
pub(super) struct Outages {
    /// Whether the last of `all` has no end, so that a call which succeeds takes no lock.
    is_down: AtomicBool,
    all: Mutex<Vec<Gap>>,
}

#[derive(Debug, Clone, Copy)]
struct Gap {
    from: Instant,
    to: Option<Instant>,
    /// Of calls and of handshakes.
    failures: u64,
    calls_lost: u64,
}

impl Outages {
    /// `opened_at` is when the call's session was opened.
    pub fn note_call(&self, failure: Option<Kind>, sent_at: Instant, opened_at: Instant) {
        match failure {
            None if self.is_down.load(Relaxed) => self.note_success(sent_at),
            Some(kind) if kind.is_of_an_outage() => self.note_failure(1),
            Some(Kind::Http(400 | 404)) => {
                let mut all = self.all.lock();
                if let Some(gap) = all.last_mut().filter(|gap| opened_at < gap.from) {
                    (gap.failures, gap.calls_lost) = (gap.failures + 1, gap.calls_lost + 1);
                }
            }
            _ => {}
        }
    }

    pub fn note_failed_handshake(&self, kind: Kind) {
        if kind.is_of_an_outage() {
            self.note_failure(0);
        }
    }

    /// Those that began within `seconds` of `start`.
    pub fn within(&self, start: Instant, seconds: f64) -> Vec<Outage> {
        let rounded = |time: Duration| time.as_millis() as f64 / 1000.0;
        let outage = |gap: &Gap| {
            let at_second = Some(rounded(gap.from.checked_duration_since(start)?)).filter(|at| *at <= seconds)?;
            let recovery_seconds = gap.to.map(|to| rounded(to - gap.from));
            Some(Outage { at_second, calls_lost: gap.calls_lost, recovery_seconds })
        };
        self.all.lock().iter().filter(|gap| gap.is_an_outage()).filter_map(outage).collect()
    }

    fn note_failure(&self, calls: u64) {
        let mut all = self.all.lock();
        if all.len() < MOST_OUTAGES && !self.is_down.swap(true, Relaxed) {
            all.push(Gap { from: Instant::now(), to: None, failures: 0, calls_lost: 0 });
        }
        if let Some(gap) = all.last_mut().filter(|gap| gap.to.is_none()) {
            (gap.failures, gap.calls_lost) = (gap.failures + 1, gap.calls_lost + calls);
        }
    }

    /// A call that was sent before the server went away shows nothing of its return.
    fn note_success(&self, sent_at: Instant) {
        let mut all = self.all.lock();
        if let Some(gap) = all.last_mut().filter(|gap| gap.to.is_none() && sent_at > gap.from) {
            gap.to = Some(Instant::now());
            self.is_down.store(false, Relaxed);
            all.pop_if(|gap| !gap.is_an_outage());
        }
    }
}

impl Gap {
    fn is_an_outage(&self) -> bool {
        self.failures >= FEWEST_FAILURES && self.to.unwrap_or_else(Instant::now) - self.from >= SHORTEST
    }
}
