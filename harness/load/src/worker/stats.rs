//! Counts in the form of Locust's own statistics.

use std::collections::BTreeMap;
use std::time::SystemTime;

use mcpgrill_core::report::load::Failures;
use serde::Serialize;

use super::protocol::Users;
use crate::{Counts, OperationCounts};

/// What Locust shows in its Type column.
const METHOD: &str = "MCP";

#[derive(Debug, Serialize)]
pub(super) struct Stats<'a> {
    stats: Vec<Entry<'a>>,
    stats_total: Entry<'a>,
    errors: BTreeMap<String, Problem<'a>>,
    user_classes_count: &'a Users,
    user_count: usize,
}

/// Times are in milliseconds, and moments in seconds since 1970.
#[derive(Debug, Serialize)]
struct Entry<'a> {
    name: &'a str,
    method: &'a str,
    start_time: f64,
    last_request_timestamp: Option<f64>,
    num_requests: u64,
    num_none_requests: u64,
    num_failures: u64,
    total_response_time: f64,
    min_response_time: Option<f64>,
    max_response_time: f64,
    total_content_length: u64,
    response_times: BTreeMap<u64, u64>,
    num_reqs_per_sec: BTreeMap<u64, u64>,
    num_fail_per_sec: BTreeMap<u64, u64>,
}

#[derive(Debug, Serialize)]
struct Problem<'a> {
    name: &'a str,
    method: &'a str,
    error: &'a str,
    occurrences: u64,
    first_seen: f64,
    last_seen: f64,
}

/// The moments between which some calls ended.
#[derive(Debug, Clone, Copy)]
pub(super) struct Interval {
    pub from: f64,
    pub to: f64,
}

pub(super) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

impl<'a> Stats<'a> {
    /// A failed handshake is among the errors, but is no request, so that Locust's total counts calls alone.
    pub fn of(counts: &'a Counts, names: &'a [String], users: &'a Users, interval: Interval) -> Self {
        let operations = || names.iter().map(String::as_str).zip(&counts.operations);
        let failures = operations().map(|(name, operation)| (name, &operation.failures));
        let failures = failures.chain([("handshake", &counts.handshakes.failures)]);
        Self {
            stats: operations().map(|(name, operation)| Entry::of(name, operation, interval)).collect(),
            stats_total: Entry::of("Aggregated", &counts.total(), interval),
            errors: failures.flat_map(|(name, failures)| problems(name, failures, interval)).collect(),
            user_classes_count: users,
            user_count: users.values().sum(),
        }
    }
}

impl<'a> Entry<'a> {
    fn of(name: &'a str, counts: &OperationCounts, Interval { from, to }: Interval) -> Self {
        let times: Vec<_> = counts.latency.buckets().map(|(micros, count)| (micros as f64 / 1000.0, count)).collect();
        let mut response_times = BTreeMap::new();
        times.iter().for_each(|(ms, count)| *response_times.entry(rounded(*ms)).or_default() += count);
        let second = from.midpoint(to) as u64;
        Self {
            name,
            method: METHOD,
            start_time: from,
            last_request_timestamp: (counts.calls > 0).then_some(to),
            num_requests: counts.calls,
            num_none_requests: 0,
            num_failures: counts.failed,
            total_response_time: times.iter().map(|(ms, count)| ms * *count as f64).sum(),
            min_response_time: times.first().map(|(ms, _)| *ms),
            max_response_time: times.last().map_or(0.0, |(ms, _)| *ms),
            total_content_length: counts.bytes,
            response_times,
            num_reqs_per_sec: [(second, counts.calls)].into(),
            num_fail_per_sec: [(second, counts.failed)].into(),
        }
    }
}

fn problems<'a>(name: &'a str, failures: &'a Failures, at: Interval) -> impl Iterator<Item = (String, Problem<'a>)> {
    failures.iter().map(move |(error, &occurrences)| {
        let problem = Problem { name, method: METHOD, error, occurrences, first_seen: at.from, last_seen: at.to };
        (format!("{name} {error}"), problem)
    })
}

/// Locust's buckets: whole milliseconds, with two significant digits up to 100 s.
fn rounded(ms: f64) -> u64 {
    let step = 10_u64.pow((ms as u64).max(10).ilog10().min(4) - 1);
    (ms / step as f64).round() as u64 * step
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_fall_into_the_buckets_of_locust() {
        let times = [0.2, 99.4, 147.0, 3432.0, 58_760.0, 123_456.0];
        assert_eq!(times.map(super::rounded), [0, 99, 150, 3400, 59_000, 123_000]);
    }
}
