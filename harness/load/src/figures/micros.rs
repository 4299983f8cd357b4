//! Histograms of times.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer};
use mcpgrill_core::report::load::{Latency, Percentile, StoredHistogram};

const SIGNIFICANT_DIGITS: u8 = 3;

/// Times in microseconds: exact up to 2 ms, and within 0.1% above.
#[derive(Debug, Clone, Default)]
pub struct Micros(Option<Histogram<u64>>);

impl Micros {
    pub fn record(&mut self, time: Duration) {
        self.record_many(time.as_micros() as u64, 1);
    }

    pub fn merge(&mut self, other: &Self) {
        other.buckets().for_each(|(micros, count)| self.record_many(micros, count));
    }

    /// Each time that was recorded, as the highest of its bucket, and how often.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        let buckets = self.0.iter().flat_map(Histogram::iter_recorded);
        buckets.map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value()))
    }

    pub fn summary(&self) -> Latency {
        let at = |quantile| self.0.as_ref().map_or(0.0, |times| times.value_at_quantile(quantile) as f64 / 1000.0);
        Latency { p50: at(0.5), p90: at(0.9), p95: at(0.95), p99: at(0.99), p999: at(0.999), max: at(1.0) }
    }

    /// As far into the tail as there are times to show it.
    pub fn distribution(&self) -> Vec<Percentile> {
        const PERCENTS: &[f64] =
            &[0.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 98.0, 99.0, 99.5, 99.9, 99.95, 99.99, 99.999];
        let Some(times) = &self.0 else { return Vec::new() };
        let shown = PERCENTS.iter().filter(|percent| (100.0 - **percent) * times.len() as f64 >= 100.0);
        shown.map(|&percent| Percentile { percent, ms: times.value_at_percentile(percent) as f64 / 1000.0 }).collect()
    }

    /// Empty where nothing was recorded.
    pub fn store(&self) -> StoredHistogram {
        let mut bytes = Vec::new();
        self.0.as_ref().map(|times| V2DeflateSerializer::new().serialize(times, &mut bytes));
        BASE64_STANDARD.encode(bytes)
    }

    pub fn restore(stored: &str) -> Result<Self, String> {
        let damaged = |cause: &dyn std::fmt::Display| format!("a stored histogram is damaged: {cause}");
        let bytes = BASE64_STANDARD.decode(stored).map_err(|error| damaged(&error))?;
        let read = (!bytes.is_empty()).then(|| Deserializer::new().deserialize(&mut bytes.as_slice()));
        let mut restored = Self::default();
        restored.merge(&Self(read.transpose().map_err(|error| damaged(&error))?));
        Ok(restored)
    }

    fn record_many(&mut self, micros: u64, count: u64) {
        if self.0.is_none() {
            self.0 = Histogram::new(SIGNIFICANT_DIGITS).ok();
        }
        // It grows to hold any time.
        self.0.as_mut().map(|times| times.record_n(micros, count));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_halves_merge_into_the_whole() {
        let [mut whole, mut short, mut long] = <[Micros; 3]>::default();
        for micros in (1..=1000).map(|step| step * step) {
            whole.record(Duration::from_micros(micros));
            (if micros < 900 { &mut short } else { &mut long }).record(Duration::from_micros(micros));
        }
        let mut merged = Micros::restore(&short.store()).unwrap();
        merged.merge(&Micros::restore(&long.store()).unwrap());
        assert_eq!(merged.summary(), whole.summary());
        assert!((merged.summary().p50 - 250.0).abs() < 0.25);
        assert!(Micros::restore("AAAA").is_err());
    }
}
