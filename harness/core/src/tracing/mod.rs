//! A span for each sampled call. The command line supplies the exporter.

mod span;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub use self::span::{OpenSpan, Span, TRACEPARENT, Traced};
use parking_lot::Mutex;

use crate::report::traces::{Trace, Traces};
use crate::report::{Report, Status};
use crate::scrub::Scrubber;

/// Where spans go.
pub trait Exporter: std::fmt::Debug + Send + Sync {
    fn start_span(&self, name: &str, attributes: Vec<(&'static str, String)>) -> OpenSpan;

    /// Sends what is left. It tells how many spans were taken since the last flush, and the first error.
    fn flush(&self) -> (u64, Option<String>);
}

#[derive(Debug)]
pub struct Tracing {
    exporter: Box<dyn Exporter>,
    started_at: Instant,
    spacing: Duration,
    /// Microseconds from the start until the next call is traced.
    next_due: AtomicU64,
    kept: Kept,
}

type Kept = Arc<Mutex<Notes>>;

#[derive(Debug, Default)]
struct Notes {
    traces: Traces,
    /// Each check's latest call.
    by_check: BTreeMap<&'static str, Trace>,
}

impl Tracing {
    /// Traced calls are at least `spacing` apart.
    pub fn new(exporter: Box<dyn Exporter>, spacing: Duration) -> Self {
        Self { exporter, started_at: Instant::now(), spacing, next_due: AtomicU64::new(0), kept: Kept::default() }
    }

    /// Whether the call that is about to be made should be traced.
    pub fn wants_call(&self) -> bool {
        let now = self.started_at.elapsed();
        let next = |due| (now.as_micros() as u64 >= due).then(|| now.saturating_add(self.spacing).as_micros() as u64);
        self.spacing.is_zero() || self.next_due.fetch_update(Relaxed, Relaxed, next).is_ok()
    }

    /// Exports what is left, and hands over what was kept since the last report.
    pub(crate) fn conclude(&self, report: &Report, scrubber: &Scrubber) -> Traces {
        let (exported, error) = self.exporter.flush();
        let Notes { mut traces, mut by_check } = std::mem::take(&mut *self.kept.lock());
        (traces.exported, traces.export_error) = (exported, error.map(|error| scrubber.text(&error)));
        for result in report.results.iter().filter(|result| result.status == Status::Fail) {
            let trace = by_check.remove(result.id.as_str());
            traces.failed.extend(trace.map(|trace| Trace { failure: Some(result.id.clone()), ..trace }));
        }
        traces
    }
}
