//! Counts as a report holds them.

use mcpgrill_core::report::load::{Handshakes, LoadReport, Operation, Pacing, Scenario};

use super::counts::{HandshakeCounts, ScenarioCounts};
use crate::{Counts, Micros, OperationCounts};

/// The usual estimate for English text and JSON.
const BYTES_FOR_A_TOKEN: f64 = 4.0;

impl Counts {
    /// The part of a report that follows from the counts. `names` are those of the mix, and `rate` that of an open loop.
    pub fn figures(&self, names: &[String], seconds: f64, rate: Option<f64>) -> LoadReport {
        let (total, idle) = (self.total(), OperationCounts::default());
        let operation = |(index, name)| self.operations.get(index).unwrap_or(&idle).figures(name, seconds);
        let HandshakeCounts { attempts, streams, streams_closed, abandoned, revisions, failures, latency } =
            self.handshakes.clone();
        let handshakes = Handshakes {
            attempts,
            failed: failures.values().fold(0, |sum, count| sum.saturating_add(*count)),
            startup_seconds: 0.0,
            streams,
            streams_closed,
            abandoned,
            revisions,
            failures,
            latency_ms: latency.summary(),
            latency_histogram: latency.store(),
        };
        let pacing = |rate| Pacing {
            rate,
            send_lag_ms: self.send_lag.summary(),
            send_lag_histogram: self.send_lag.store(),
            ..Pacing::default()
        };
        LoadReport {
            calls: total.calls,
            failed: total.failed,
            seconds,
            rate: quotient(total.sent(), seconds),
            latency_ms: total.latency.summary(),
            distribution: total.latency.distribution(),
            failures: total.failures,
            failure_examples: self.examples.clone(),
            operations: names.iter().map(String::as_str).enumerate().map(operation).collect(),
            handshakes,
            pacing: rate.map(pacing),
            ..LoadReport::default()
        }
    }

    pub fn scenario_figures(&self, names: &[String]) -> Vec<Scenario> {
        let figures = |(place, name): (usize, &String)| {
            let ScenarioCounts { runs, failed, latency } = self.scenarios.get(place).cloned().unwrap_or_default();
            Scenario {
                name: name.clone(),
                runs,
                failed,
                latency_ms: latency.summary(),
                latency_histogram: latency.store(),
            }
        };
        names.iter().enumerate().map(figures).collect()
    }

    /// The counts behind `load`, with its operations in the order of `names`, and its scenarios in that of `scenarios`.
    pub fn restore(load: &LoadReport, names: &[String], scenarios: &[String]) -> Result<Self, String> {
        let scenario = |name: &String| {
            let stored = load.scenarios.iter().find(|scenario| scenario.name == *name).cloned().unwrap_or_default();
            let Scenario { runs, failed, latency_histogram, .. } = stored;
            Micros::restore(&latency_histogram).map(|latency| ScenarioCounts { runs, failed, latency })
        };
        let operation = |name: &String| {
            let stored = load.operations.iter().find(|operation| operation.name == *name);
            stored.map_or_else(|| Ok(OperationCounts::default()), OperationCounts::restore)
        };
        let Handshakes { attempts, streams, streams_closed, abandoned, revisions, failures, latency_histogram, .. } =
            load.handshakes.clone();
        let latency = Micros::restore(&latency_histogram)?;
        Ok(Self {
            operations: names.iter().map(operation).collect::<Result<_, _>>()?,
            handshakes: HandshakeCounts { attempts, streams, streams_closed, abandoned, revisions, failures, latency },
            scenarios: scenarios.iter().map(scenario).collect::<Result<_, _>>()?,
            send_lag: Micros::restore(load.pacing.as_ref().map_or("", |pacing| &pacing.send_lag_histogram))?,
            examples: load.failure_examples.clone(),
        })
    }
}

impl OperationCounts {
    fn figures(&self, name: &str, seconds: f64) -> Operation {
        let result_bytes = quotient(self.bytes, self.calls.saturating_sub(self.failed) as f64);
        Operation {
            name: name.to_owned(),
            calls: self.calls,
            failed: self.failed,
            invalid: self.invalid,
            failures: self.failures.clone(),
            rate: quotient(self.sent(), seconds),
            latency_ms: self.latency.summary(),
            first_byte_ms: self.first_byte.summary(),
            result_bytes,
            result_tokens: (result_bytes / BYTES_FOR_A_TOKEN).round(),
            latency_histogram: self.latency.store(),
            first_byte_histogram: self.first_byte.store(),
        }
    }

    fn restore(stored: &Operation) -> Result<Self, String> {
        Ok(Self {
            calls: stored.calls,
            failed: stored.failed,
            invalid: stored.invalid,
            failures: stored.failures.clone(),
            bytes: (stored.result_bytes * stored.calls.saturating_sub(stored.failed) as f64).round() as u64,
            latency: Micros::restore(&stored.latency_histogram)?,
            first_byte: Micros::restore(&stored.first_byte_histogram)?,
            ..Self::default()
        })
    }
}

/// To two decimals, and 0 where there is nothing to divide by.
pub(crate) fn quotient(count: u64, divisor: f64) -> f64 {
    if divisor > 0.0 { (100.0 * count as f64 / divisor).round() / 100.0 } else { 0.0 }
}
