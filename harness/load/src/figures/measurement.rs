//! The part of a run that its figures describe.

use mcpgrill_core::report::load::{Capacity, Second};

use crate::Counts;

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
