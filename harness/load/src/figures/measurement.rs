//! The part of a run that its figures describe.

use std::time::{Duration, Instant};

use mcpgrill_core::report::load::{Capacity, Second, Stage, Sweep};

use crate::Counts;

#[derive(Debug, Clone, Default)]
pub struct Measurement {
    pub counts: Counts,
    pub series: Vec<Second>,
    pub is_warm_up: bool,
    pub started_at: Option<Instant>,
    pub seconds: f64,
    /// The CPU time of mcpgrill itself.
    pub cpu_seconds: f64,
    /// The highest rate asked for, in an open loop.
    pub highest_rate: Option<f64>,
    /// How far an open loop was behind its schedule at the end, where that is enough to matter.
    pub behind: Option<Duration>,
    pub asked_sessions: Option<u64>,
    pub stages: Vec<Stage>,
    pub sweep: Option<Sweep>,
    pub capacity: Option<Capacity>,
    /// Absent where others load the server too, so that nothing can be concluded from this load alone.
    pub peak: Option<Peak>,
}

/// The part of a run that pressed the server hardest, which its diagnoses are about.
#[derive(Debug, Clone, Default)]
pub struct Peak {
    pub counts: Counts,
    pub series: Vec<Second>,
    pub seconds: f64,
    pub sessions: usize,
    /// How many times the load that was served was asked for, if an open loop fell behind.
    pub excess: Option<f64>,
    /// What a much lighter load got, where there was one.
    pub unloaded: Option<Counts>,
}

impl Peak {
    /// The mean number of calls that were with the server.
    pub fn calls_at_once(&self) -> f64 {
        self.counts.total().served.as_secs_f64() / self.seconds.max(f64::EPSILON)
    }
}
