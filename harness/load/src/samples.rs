//! The few exchanges that leave the fast path, to be read by the passive checks.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use mcpgrill_core::check::{Check, Evidence, Monitors};
use mcpgrill_core::transcript::{SampledExchange, Transcript};
use mcpgrill_protocol::framing::sse::EventFields;
use parking_lot::Mutex;

use crate::{Failure, Kind};

/// For each operation and interval: so many ordinary calls, and so many invalid answers.
const QUOTA: u32 = 4;
const LARGEST_STRAY: usize = 64 * 1024;

pub(crate) struct Samples {
    ordinary: Vec<Quota>,
    invalid: Vec<Quota>,
    strays: Quota,
    taken: Mutex<Vec<(SampledExchange, Option<Failure>)>>,
}

struct Quota(AtomicU32);

/// What the samples have shown so far.
pub(crate) struct SampleResults {
    blank: Transcript,
    pub monitors: Monitors,
    /// The first invalid message of each kind.
    pub invalid: BTreeMap<Kind, (Failure, Option<Evidence>)>,
}

impl Quota {
    fn full() -> Self {
        Self(AtomicU32::new(QUOTA))
    }

    fn take(&self) -> bool {
        self.0.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }
}

impl Samples {
    pub(crate) fn new(operations: usize) -> Self {
        let quotas = || std::iter::repeat_with(Quota::full).take(operations).collect();
        Self { ordinary: quotas(), invalid: quotas(), strays: Quota::full(), taken: Mutex::default() }
    }

    /// Whether the next call of `operation` is to be a sample.
    pub(crate) fn wants_call(&self, operation: usize) -> bool {
        self.ordinary[operation].take()
    }

    pub(crate) fn wants_invalid(&self, operation: usize) -> bool {
        self.invalid[operation].take()
    }

    pub(crate) fn add(&self, exchange: SampledExchange, invalid: Option<Failure>) {
        self.taken.lock().push((exchange, invalid));
    }

    /// Adds a message that belongs to no call.
    pub fn add_stray(&self, failure: Failure, bytes: Bytes, event: Option<EventFields>) {
        if self.strays.take() {
            let frames = (bytes.len() <= LARGEST_STRAY).then_some((bytes, event)).into_iter().collect();
            self.add(SampledExchange { frames, ..SampledExchange::default() }, Some(failure));
        }
    }
}

impl SampleResults {
    pub(crate) fn new(blank: Transcript, checks: &[&'static Check]) -> Self {
        Self { blank, monitors: Monitors::new(checks.iter().copied()), invalid: BTreeMap::new() }
    }

    /// Reads the samples of an interval, and allows those of the next.
    pub(crate) fn read(&mut self, samples: &Samples) {
        let taken = std::mem::take(&mut *samples.taken.lock());
        for (exchange, invalid) in taken {
            let transcript = exchange.into_transcript(self.blank.clone());
            // A mix-up has a check of its own, and would only mislead the others.
            if !invalid.as_ref().is_some_and(|failure| failure.kind.is_mix_up()) {
                self.monitors.observe(&transcript);
            }
            if let Some(failure) = invalid {
                let evidence = transcript.messages.last().map(Evidence::from);
                let evidence = evidence.or_else(|| transcript.frames.last().map(Evidence::from));
                self.invalid.entry(failure.kind).or_insert((failure, evidence));
            }
        }
        let quotas = samples.ordinary.iter().chain(&samples.invalid).chain([&samples.strays]);
        quotas.for_each(|quota| quota.0.store(QUOTA, Relaxed));
    }
}
