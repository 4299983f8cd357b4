//! What a `load` report adds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Failures by kind, such as `timeout`, `http-503` or `jsonrpc-32603`.
pub type Failures = BTreeMap<String, u64>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoadReport {
    /// The failed ones included.
    pub calls: u64,
    pub failed: u64,
    /// The most that were open at once.
    pub sessions: u64,
    /// How many should have been, where the workload says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_sessions: Option<u64>,
    /// Present where mcpgrill's own limit on sessions held the load back: about how many would not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed_sessions: Option<u64>,
    /// The server's memory for each session that is open and has made no call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_session_bytes: Option<u64>,
    /// The measured time, without the warm-up.
    pub seconds: f64,
    /// Calls a second.
    pub rate: f64,
    pub latency_ms: Latency,
    /// By rising percentile.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub distribution: Vec<Percentile>,
    /// Calls of the warm-up, of the other steps of a capacity search, and of the trials behind a diagnosis.
    pub unmeasured_calls: u64,
    /// `HTTP/1.1`, `HTTP/2` or `stdio`.
    pub protocol: String,
    pub failures: Failures,
    /// The first failure of each kind, of a call or a handshake.
    pub failure_examples: BTreeMap<String, String>,
    pub operations: Vec<Operation>,
    /// Their steps are the operations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scenarios: Vec<Scenario>,
    pub handshakes: Handshakes,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outages: Vec<Outage>,
    /// The stages of the workload, or the steps of a sweep.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<Stage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Sweep>,
    /// Present for an open loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pacing: Option<Pacing>,
    pub generator: Generator,
    /// Present for a capacity search. The other figures are then those of its best step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Capacity>,
    /// Present for a run under a Locust master.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<Worker>,
    /// What a reader needs to know to trust the figures.
    pub notes: Vec<String>,
    /// One entry for each measured second. The last also holds the calls that were in flight at the end.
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Percentile {
    pub percent: f64,
    pub ms: f64,
}

/// An HdrHistogram of microseconds, in that library's compressed form and then base64.
pub type StoredHistogram = String;

/// One entry of the workload's mix.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operation {
    pub name: String,
    pub calls: u64,
    pub failed: u64,
    /// The failed calls whose answer was malformed, off its schema, or another call's.
    pub invalid: u64,
    pub failures: Failures,
    pub rate: f64,
    pub latency_ms: Latency,
    pub first_byte_ms: Latency,
    /// The mean size of a successful answer.
    pub result_bytes: f64,
    /// A quarter of `result_bytes`.
    pub result_tokens: f64,
    pub latency_histogram: StoredHistogram,
    pub first_byte_histogram: StoredHistogram,
}

/// The whole runs of one scenario. Their times leave out its think times.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scenario {
    pub name: String,
    pub runs: u64,
    /// Those that ended at a step which failed.
    pub failed: u64,
    pub latency_ms: Latency,
    pub latency_histogram: StoredHistogram,
}

/// A time in which the server could not be reached, such as a restart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outage {
    /// From the start of the load.
    pub at_second: f64,
    /// With those that then found their session gone.
    pub calls_lost: u64,
    /// Until the next call that succeeded, if one did.
    pub recovery_seconds: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stage {
    pub seconds: f64,
    /// What it moved to.
    pub sessions: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_rate: Option<f64>,
    pub calls: u64,
    pub failed: u64,
    /// Successful calls a second.
    pub rate: f64,
    pub latency_ms: Latency,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sweep {
    /// The count of sessions beyond which throughput gained little, if the sweep got that far.
    pub knee: Option<u64>,
}

/// Every attempt to open a session. Where the revision has no handshake, that is making the connection.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handshakes {
    pub attempts: u64,
    pub failed: u64,
    /// How long the sessions that the run began with took to open, all together.
    pub startup_seconds: f64,
    /// Idle streams that the server accepted.
    pub streams: u64,
    /// How often the server ended one, which was then opened again.
    #[serde(skip_serializing_if = "is_zero")]
    pub streams_closed: u64,
    /// Sessions that left without a DELETE.
    #[serde(skip_serializing_if = "is_zero")]
    pub abandoned: u64,
    /// How often each revision was agreed.
    pub revisions: BTreeMap<String, u64>,
    pub failures: Failures,
    pub latency_ms: Latency,
    pub latency_histogram: StoredHistogram,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pacing {
    /// The highest rate asked for, or under a Locust master the mean.
    pub rate: f64,
    /// What the rate counts, where that is not calls: `scenarios` or `sessions`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// How far behind its schedule the load was at the end, where that is enough to matter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind_seconds: Option<f64>,
    /// From when a call was due until it was sent. Latency includes it.
    pub send_lag_ms: Latency,
    pub send_lag_histogram: StoredHistogram,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Worker {
    pub name: String,
    pub calls: u64,
    /// It left before the end. Its calls until then are counted.
    pub lost: bool,
}

/// What mcpgrill itself used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Generator {
    pub threads: u64,
    pub cpu_seconds: f64,
    /// Its threads were busy nearly all the time, so the server may hold more.
    pub saturated: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capacity {
    /// The thresholds that a rate had to hold.
    pub objective: Vec<String>,
    /// The highest rate that held them, if any did.
    pub rate: Option<f64>,
    /// By rising rate.
    pub steps: Vec<CapacityStep>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CapacityStep {
    pub asked_rate: f64,
    pub rate: f64,
    pub calls: u64,
    pub failed: u64,
    pub latency_ms: Latency,
    pub held: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Second {
    /// Counted from 1.
    pub second: u64,
    /// Its length, where that is not one second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    pub calls: u64,
    pub failed: u64,
    pub sessions: u64,
    pub latency_ms: Latency,
    /// Present for a server that was launched, or named by its process id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Usage>,
}

/// What a server's process tree uses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// 100 is one whole core.
    pub cpu_percent: f64,
    pub memory_bytes: u64,
    pub open_files: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub threads: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub processes: u64,
}

impl Second {
    pub fn length(&self) -> f64 {
        self.seconds.filter(|seconds| *seconds > 0.0).unwrap_or(1.0)
    }

    /// Calls a second.
    pub fn rate(&self) -> f64 {
        self.calls as f64 / self.length()
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
