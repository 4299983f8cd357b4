//! The traces that a reader of a report will want to open.

use serde::{Deserialize, Serialize};

const SLOWEST: usize = 5;
const FAILED: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traces {
    pub spans: u64,
    /// The spans that the collector took.
    pub exported: u64,
    /// Why the first export that failed did so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export_error: Option<String>,
    /// Slowest first.
    pub slowest: Vec<Trace>,
    /// The first calls that failed under load, or a call of each check that failed.
    pub failed: Vec<Trace>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    pub id: String,
    /// The span's name.
    pub call: String,
    pub ms: f64,
    /// The kind of failure, or the id of the check that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl Traces {
    pub fn merge(&mut self, other: &Self) {
        self.spans = self.spans.saturating_add(other.spans);
        self.exported = self.exported.saturating_add(other.exported);
        self.export_error = self.export_error.take().or_else(|| other.export_error.clone());
        other.slowest.iter().for_each(|trace| self.keep_if_slow(trace));
        other.failed.iter().for_each(|trace| self.keep_failed(trace));
    }

    pub(crate) fn keep_if_slow(&mut self, trace: &Trace) {
        self.slowest.insert(self.slowest.partition_point(|kept| kept.ms >= trace.ms), trace.clone());
        self.slowest.truncate(SLOWEST);
    }

    pub(crate) fn keep_failed(&mut self, trace: &Trace) {
        self.failed.extend((self.failed.len() < FAILED).then(|| trace.clone()));
    }
}
