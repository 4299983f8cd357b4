//! A span for each sampled call, exported over OTLP.

mod export;
mod span;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

pub use self::span::{Span, TRACEPARENT, Traced};
use crate::BadInput;
use crate::report::traces::{Trace, Traces};
use crate::report::{Report, Status};
use crate::scrub::Scrubber;

#[derive(Debug)]
pub struct Tracing {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    started_at: Instant,
    spacing: Duration,
    /// Microseconds from the start until the next call is traced.
    next_due: AtomicU64,
    kept: Kept,
}

#[derive(Debug, Clone, Default)]
struct Kept(Arc<Mutex<Notes>>);

#[derive(Debug, Default)]
struct Notes {
    traces: Traces,
    /// Each check's latest call.
    by_check: BTreeMap<&'static str, Trace>,
}

impl Tracing {
    /// Exports to the collector at `url`. Traced calls are at least `spacing` apart.
    pub fn start(url: &str, spacing: Duration) -> Result<Self, BadInput> {
        let kept = Kept::default();
        let provider = export::provider(url, kept.clone())?;
        let tracer = provider.tracer("mcpgrill");
        Ok(Self { provider, tracer, started_at: Instant::now(), spacing, next_due: AtomicU64::new(0), kept })
    }

    /// Whether the call that is about to be made should be traced.
    pub fn wants_call(&self) -> bool {
        let now = self.started_at.elapsed();
        let next = |due| (now.as_micros() as u64 >= due).then(|| now.saturating_add(self.spacing).as_micros() as u64);
        self.spacing.is_zero() || self.next_due.fetch_update(Relaxed, Relaxed, next).is_ok()
    }

    /// Exports what is left, and hands over what was kept since the last report.
    pub(crate) fn conclude(&self, report: &Report, scrubber: &Scrubber) -> Traces {
        let flushed = self.provider.force_flush();
        let Notes { mut traces, mut by_check } = std::mem::take(&mut *self.kept.lock());
        let error = traces.export_error.take().or(flushed.err().map(|error| error.to_string()));
        traces.export_error = error.map(|error| scrubber.text(&error));
        for result in report.results.iter().filter(|result| result.status == Status::Fail) {
            let trace = by_check.remove(result.id.as_str());
            traces.failed.extend(trace.map(|trace| Trace { failure: Some(result.id.clone()), ..trace }));
        }
        traces
    }
}

impl Kept {
    fn lock(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
