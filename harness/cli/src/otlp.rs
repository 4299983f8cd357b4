//! Exporting spans over OTLP/HTTP.

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::parse_url;
use mcpgrill_core::tracing::{Exporter, OpenSpan};
use opentelemetry::KeyValue;
use opentelemetry::trace::{Span, SpanKind, Status, Tracer, TracerProvider};
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{Sampler, SdkTracer, SdkTracerProvider, SpanData, SpanExporter};
use parking_lot::Mutex;

/// Below the five seconds that the SDK waits for a flush.
const EXPORT_TIMEOUT: Duration = Duration::from_secs(4);

/// How many spans the collector took, and why the first export that failed did so.
type Tally = Arc<Mutex<(u64, Option<String>)>>;

#[derive(Debug)]
struct Otlp {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    tally: Tally,
}

/// A `url` with no path gets the standard one.
pub fn exporter(url: &str) -> Result<Box<dyn Exporter>, BadInput> {
    let bad = |cause| BadInput(format!("--otlp: {cause}"));
    let mut url = parse_url(url).map_err(bad)?;
    if url.path() == "/" {
        url.set_path("/v1/traces");
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_timeout(EXPORT_TIMEOUT);
    let exporter = exporter.with_endpoint(url).build().map_err(|error| bad(error.to_string()))?;
    let tally = Tally::default();
    let provider = SdkTracerProvider::builder()
        .with_sampler(Sampler::AlwaysOn)
        .with_resource(Resource::builder().with_service_name("mcpgrill").build())
        .with_batch_exporter(Counted { exporter, tally: Arc::clone(&tally) })
        .build();
    Ok(Box::new(Otlp { tracer: provider.tracer("mcpgrill"), provider, tally }))
}

impl Exporter for Otlp {
    fn start_span(&self, name: &str, attributes: Vec<(&'static str, String)>) -> OpenSpan {
        let attributes = attributes.into_iter().map(|(key, value)| KeyValue::new(key, value));
        let builder = self.tracer.span_builder(name.to_owned()).with_kind(SpanKind::Client);
        let mut span = builder.with_attributes(attributes).start(&self.tracer);
        let (trace_id, span_id) =
            (span.span_context().trace_id().to_string(), span.span_context().span_id().to_string());
        let end = move |failure: Option<String>| {
            if let Some(kind) = failure {
                span.set_attribute(KeyValue::new("error.type", kind.clone()));
                span.set_status(Status::error(kind));
            }
            span.end();
        };
        OpenSpan { trace_id, span_id, end: Box::new(end) }
    }

    fn flush(&self) -> (u64, Option<String>) {
        let flushed = self.provider.force_flush();
        let (exported, error) = std::mem::take(&mut *self.tally.lock());
        (exported, error.or(flushed.err().map(|error| error.to_string())))
    }
}

/// The SDK only logs what becomes of a batch, and the report has to tell.
#[derive(Debug)]
struct Counted {
    exporter: opentelemetry_otlp::SpanExporter,
    tally: Tally,
}

impl SpanExporter for Counted {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len() as u64;
        let outcome = self.exporter.export(batch).await;
        let (exported, first_error) = &mut *self.tally.lock();
        match &outcome {
            Ok(()) => *exported += spans,
            Err(error) => drop(first_error.get_or_insert(error.to_string())),
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
