//! The part of a run that its figures describe.

use mcpgrill_core::report::load::{Capacity, Second};

use crate::{Counts, Engine};

#[derive(Debug, Clone, Default)]
pub struct Measurement {
    pub counts: Counts,
    pub series: Vec<Second>,
    pub seconds: f64,
    /// The CPU time of mcpgrill itself.
    pub cpu_seconds: f64,
    /// The highest rate asked for, in an open loop.
    pub highest_rate: Option<f64>,
    pub capacity: Option<Capacity>,
}

impl Measurement {
    /// Adds `counts`, which were just taken from `engine`, as the next second.
    pub fn add_second(&mut self, counts: &Counts, engine: &Engine) -> &Second {
        let total = counts.total();
        self.counts.merge(counts);
        self.series.push_mut(Second {
            second: self.series.len() as u64 + 1,
            calls: total.calls,
            failed: total.failed,
            sessions: engine.open_sessions() as u64,
            latency_ms: total.latency.summary(),
            server: engine.server_usage(),
        })
    }
}
