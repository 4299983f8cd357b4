//! What happened in an interval. Counts of any intervals, threads or machines add up exactly.

use std::collections::BTreeMap;
use std::time::Duration;

use mcpgrill_core::report::load::Failures;
use mcpgrill_core::scrub::Scrubber;
use mcpgrill_protocol::Revision;

use crate::{Failure, Kind, Micros};

/// A server can make up error codes without end. Kinds beyond these count as `other`.
const MOST_KINDS: usize = 64;
const EXAMPLE_BYTES: usize = 300;

#[derive(Debug, Clone, Default)]
pub struct Counts {
    /// In the order of the mix. Those at its end that had no call may be missing.
    pub operations: Vec<OperationCounts>,
    pub scenarios: Vec<ScenarioCounts>,
    pub handshakes: HandshakeCounts,
    pub send_lag: Micros,
    /// The first failure of each kind.
    pub examples: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default)]
pub struct OperationCounts {
    /// The failed ones included, as they are in `latency`.
    pub calls: u64,
    pub failed: u64,
    pub invalid: u64,
    pub failures: Failures,
    /// The size of all good answers.
    pub bytes: u64,
    pub latency: Micros,
    pub first_byte: Micros,
    /// The time that its calls were with the server, in all and at the least.
    pub served: Duration,
    pub quickest: Option<Duration>,
}

#[derive(Debug, Clone, Default)]
pub struct ScenarioCounts {
    pub runs: u64,
    pub failed: u64,
    pub latency: Micros,
}

#[derive(Debug, Clone, Default)]
pub struct HandshakeCounts {
    pub attempts: u64,
    pub streams: u64,
    pub streams_closed: u64,
    pub abandoned: u64,
    pub revisions: BTreeMap<String, u64>,
    pub failures: Failures,
    pub latency: Micros,
}

/// How one call ended. Its times run from when it was due.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub operation: usize,
    pub latency: Duration,
    pub first_byte: Option<Duration>,
    pub send_lag: Option<Duration>,
    /// The size of a good answer.
    pub answer: Result<usize, Failure>,
}

impl Counts {
    pub fn record(&mut self, outcome: Outcome) {
        let Outcome { operation, latency, first_byte, send_lag, answer } = outcome;
        if let Some(lag) = send_lag {
            self.send_lag.record(lag);
        }
        let counts = nth(&mut self.operations, operation);
        counts.calls += 1;
        counts.latency.record(latency);
        if let Some(time) = first_byte {
            counts.first_byte.record(time);
        }
        let served = latency.saturating_sub(send_lag.unwrap_or_default());
        counts.served += served;
        match answer {
            Ok(bytes) => {
                counts.bytes += bytes as u64;
                counts.quickest = Some(counts.quickest.map_or(served, |quickest| quickest.min(served)));
            }
            Err(failure) => {
                counts.failed += 1;
                counts.invalid += u64::from(failure.kind.is_invalid());
                count_failure(failure, &mut counts.failures, &mut self.examples);
            }
        }
    }

    pub(crate) fn record_scenario(&mut self, place: usize, time: Duration, has_failed: bool) {
        let counts = nth(&mut self.scenarios, place);
        (counts.runs, counts.failed) = (counts.runs + 1, counts.failed + u64::from(has_failed));
        counts.latency.record(time);
    }

    pub(crate) fn record_handshake(&mut self, time: Duration, agreed: Option<Revision>, ending: Result<(), Failure>) {
        let handshakes = &mut self.handshakes;
        handshakes.attempts += 1;
        handshakes.latency.record(time);
        if let Some(revision) = agreed {
            add(&mut handshakes.revisions, revision.as_str(), 1);
        }
        if let Err(failure) = ending {
            count_failure(failure, &mut handshakes.failures, &mut self.examples);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (index, theirs) in other.operations.iter().enumerate() {
            nth(&mut self.operations, index).merge(theirs);
        }
        for (index, theirs) in other.scenarios.iter().enumerate() {
            let ours = nth(&mut self.scenarios, index);
            (ours.runs, ours.failed) =
                (ours.runs.saturating_add(theirs.runs), ours.failed.saturating_add(theirs.failed));
            ours.latency.merge(&theirs.latency);
        }
        let (ours, theirs) = (&mut self.handshakes, &other.handshakes);
        ours.attempts = ours.attempts.saturating_add(theirs.attempts);
        ours.streams = ours.streams.saturating_add(theirs.streams);
        ours.streams_closed = ours.streams_closed.saturating_add(theirs.streams_closed);
        ours.abandoned = ours.abandoned.saturating_add(theirs.abandoned);
        add_all(&mut ours.revisions, &theirs.revisions);
        add_all(&mut ours.failures, &theirs.failures);
        ours.latency.merge(&theirs.latency);
        self.send_lag.merge(&other.send_lag);
        for (kind, example) in &other.examples {
            keep_example(&mut self.examples, kind.clone(), example.clone());
        }
    }

    /// All operations as one.
    pub fn total(&self) -> OperationCounts {
        let mut total = OperationCounts::default();
        self.operations.iter().for_each(|operation| total.merge(operation));
        total
    }

    pub fn calls(&self) -> u64 {
        self.operations.iter().map(|operation| operation.calls).sum()
    }

    pub(crate) fn sent(&self) -> u64 {
        self.operations.iter().map(OperationCounts::sent).fold(0, u64::saturating_add)
    }

    pub(crate) fn scrub(&mut self, scrubber: &Scrubber) {
        self.examples.values_mut().for_each(|example| *example = scrubber.excerpt(example.as_bytes(), EXAMPLE_BYTES));
    }
}

impl OperationCounts {
    /// The calls that went out.
    pub(crate) fn sent(&self) -> u64 {
        self.calls.saturating_sub(self.failures.get(&Kind::NotSent.to_string()).copied().unwrap_or(0))
    }

    /// The mean time that a call was with the server, in seconds.
    pub(crate) fn mean_served(&self) -> f64 {
        self.served.as_secs_f64() / self.sent().max(1) as f64
    }

    pub fn merge(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.failed = self.failed.saturating_add(other.failed);
        self.invalid = self.invalid.saturating_add(other.invalid);
        self.bytes = self.bytes.saturating_add(other.bytes);
        add_all(&mut self.failures, &other.failures);
        self.latency.merge(&other.latency);
        self.first_byte.merge(&other.first_byte);
        self.served = self.served.saturating_add(other.served);
        self.quickest = self.quickest.into_iter().chain(other.quickest).min();
    }
}

fn nth<T: Default>(all: &mut Vec<T>, index: usize) -> &mut T {
    if index >= all.len() {
        all.resize_with(index + 1, T::default);
    }
    &mut all[index]
}

fn count_failure(failure: Failure, failures: &mut Failures, examples: &mut BTreeMap<String, String>) {
    let kind = failure.kind.to_string();
    add(failures, &kind, 1);
    keep_example(examples, kind, failure.detail);
}

fn keep_example(examples: &mut BTreeMap<String, String>, kind: String, example: String) {
    if examples.len() < MOST_KINDS {
        examples.entry(kind).or_insert(example);
    }
}

fn add(tally: &mut BTreeMap<String, u64>, key: &str, count: u64) {
    let key = if tally.len() < MOST_KINDS || tally.contains_key(key) { key } else { "other" };
    let sum = tally.entry(key.to_owned()).or_default();
    *sum = sum.saturating_add(count);
}

fn add_all(tally: &mut BTreeMap<String, u64>, more: &BTreeMap<String, u64>) {
    more.iter().for_each(|(key, count)| add(tally, key, *count));
}
