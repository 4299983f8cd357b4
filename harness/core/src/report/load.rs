//! What a `load` report adds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoadReport {
    pub calls: u64,
    pub failed: u64,
    pub sessions: u64,
    /// The measured time, without the warm-up.
    pub seconds: f64,
    /// Calls a second.
    pub rate: f64,
    pub latency_ms: Latency,
    /// Failed calls by kind.
    pub failures: BTreeMap<String, u64>,
    /// One entry for each measured second.
    pub series: Vec<Second>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Latency {
    pub p50: f64,
    pub p90: f64,
    pub p95: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Second {
    pub second: u64,
    pub calls: u64,
    pub failed: u64,
    pub latency_ms: Latency,
    /// Present for a launched server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Usage>,
}

/// What a server's process tree uses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub cpu_percent: f64,
    pub memory_bytes: u64,
    pub open_files: u64,
}
