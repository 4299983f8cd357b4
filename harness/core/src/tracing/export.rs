//! The way to the collector.

use std::time::Duration;

use opentelemetry_otlp::WithExportConfig;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{Sampler, SdkTracerProvider, SpanData, SpanExporter};

use super::Kept;
use crate::BadInput;
use crate::target::parse_url;

/// Below the five seconds that the SDK waits for a flush.
const EXPORT_TIMEOUT: Duration = Duration::from_secs(4);

/// A `url` with no path gets the standard one.
pub(super) fn provider(url: &str, kept: Kept) -> Result<SdkTracerProvider, BadInput> {
    let bad = |cause| BadInput(format!("--otlp: {cause}"));
    let mut url = parse_url(url).map_err(bad)?;
    if url.path() == "/" {
        url.set_path("/v1/traces");
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_timeout(EXPORT_TIMEOUT);
    let exporter = exporter.with_endpoint(url).build().map_err(|error| bad(error.to_string()))?;
    Ok(SdkTracerProvider::builder()
        .with_sampler(Sampler::AlwaysOn)
        .with_resource(Resource::builder().with_service_name("mcpgrill").build())
        .with_batch_exporter(Counted { exporter, kept })
        .build())
}

/// The SDK only logs what becomes of a batch, and the report has to tell.
#[derive(Debug)]
struct Counted {
    exporter: opentelemetry_otlp::SpanExporter,
    kept: Kept,
}

impl SpanExporter for Counted {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len() as u64;
        let outcome = self.exporter.export(batch).await;
        let traces = &mut self.kept.lock().traces;
        match &outcome {
            Ok(()) => traces.exported += spans,
            Err(error) => drop(traces.export_error.get_or_insert(error.to_string())),
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
