//! Exporting spans over OTLP/HTTP.

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::{Config, PORT, is_loopback, parse_url};
use mcpgrill_core::tracing::{Exporter, OpenSpan};
use opentelemetry::KeyValue;
use opentelemetry::trace::{Span, SpanKind, Status, Tracer, TracerProvider};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, SpanData, SpanExporter};
use parking_lot::Mutex;

const TRACES_PATH: &str = "/v1/traces";
/// Below the five seconds that the SDK waits for a flush.
const EXPORT_TIMEOUT: Duration = Duration::from_secs(4);

/// How many spans the collector took, and why the first export that failed did so.
type Tally = Arc<Mutex<(u64, Option<String>)>>;

#[derive(Debug)]
struct Otlp {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    /// The attributes of every span.
    peer: Vec<KeyValue>,
    tally: Tally,
}

/// An empty variable counts as one that is not set.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn exporter_setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// With no `url`, the standard variables name the collector. They can also turn the export off.
pub fn exporter(url: Option<&str>, target: &Config) -> Result<Option<Box<dyn Exporter>>, BadInput> {
    let says = |name, word| variable(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
    if says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    let bad = |cause| BadInput(format!("--otlp: {cause}"));
    let url = match url.map(parse_url).transpose().map_err(bad)? {
        Some(mut url) if url.path() == "/" => {
            url.set_path(TRACES_PATH);
            url
        }
        Some(url) => url,
        None => parse_url(&collector_of_variables().map_err(bad)?).map_err(bad)?,
    };
    let timeout =
        exporter_setting("TIMEOUT").and_then(|ms| ms.parse().ok()).map_or(EXPORT_TIMEOUT, Duration::from_millis);
    let client = reqwest::blocking::Client::builder().timeout(timeout);
    let client =
        if is_loopback(&url) { client.no_proxy() } else { client }.build().map_err(|error| bad(error.to_string()))?;
    let exporter =
        opentelemetry_otlp::SpanExporter::builder().with_http().with_http_client(client).with_timeout(timeout);
    let exporter = exporter
        .with_protocol(Protocol::HttpBinary)
        .with_endpoint(url)
        .build()
        .map_err(|error| bad(error.to_string()))?;
    let tally = Tally::default();
    let provider = SdkTracerProvider::builder()
        .with_resource(resource())
        .with_batch_exporter(Counted { exporter, tally: Arc::clone(&tally) })
        .build();
    Ok(Some(Box::new(Otlp { tracer: provider.tracer("mcpgrill"), provider, peer: peer(target), tally })))
}

fn collector_of_variables() -> Result<String, String> {
    if let Some(protocol) = exporter_setting("PROTOCOL").filter(|protocol| protocol == "grpc") {
        return Err(format!(
            "the variables name a {protocol} collector, and mcpgrill speaks http/protobuf; give its URL"
        ));
    }
    let base = variable("OTEL_EXPORTER_OTLP_ENDPOINT").unwrap_or_else(|| "http://localhost:4318".to_owned());
    Ok(variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        .unwrap_or_else(|| format!("{}{TRACES_PATH}", base.trim_end_matches('/'))))
}

fn resource() -> Resource {
    let among_attributes = Resource::builder().build().get(&"service.name".into()).map(|name| name.to_string());
    let name = variable("OTEL_SERVICE_NAME").or(among_attributes.filter(|name| !name.starts_with("unknown_service")));
    Resource::builder().with_service_name(name.unwrap_or_else(|| "mcpgrill".to_owned())).build()
}

fn peer(target: &Config) -> Vec<KeyValue> {
    let Some(url) = target.any_url() else { return Vec::new() };
    let address = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let port = url.port_or_known_default().filter(|_| target.url.as_ref().is_some_and(|url| !url.contains(PORT)));
    let port = port.map(|port| KeyValue::new("server.port", i64::from(port)));
    [KeyValue::new("network.protocol.name", "http"), KeyValue::new("server.address", address)]
        .into_iter()
        .chain(port)
        .collect()
}

/// A kind of failure as the conventions spell it, and its JSON-RPC code if it is one.
fn error_type(kind: &str) -> (&str, Option<&str>) {
    let kind =
        if kind == "is-error" { "tool_error" } else { kind.trim_start_matches("jsonrpc").trim_start_matches("http-") };
    let is_code = kind.parse::<i64>().is_ok_and(|number| !(300..600).contains(&number));
    (kind, is_code.then_some(kind))
}

impl Exporter for Otlp {
    fn start_span(&self, name: &str, attributes: Vec<(&'static str, String)>) -> OpenSpan {
        let attributes = attributes.into_iter().map(|(key, value)| KeyValue::new(key, value));
        let builder = self.tracer.span_builder(name.to_owned()).with_kind(SpanKind::Client);
        let mut span = builder.with_attributes(attributes.chain(self.peer.clone())).start(&self.tracer);
        let is_sampled = span.span_context().is_sampled();
        let (trace_id, span_id) =
            (span.span_context().trace_id().to_string(), span.span_context().span_id().to_string());
        let end = move |failure: Option<String>| {
            if let Some(kind) = failure {
                let (kind, code) = error_type(&kind);
                span.set_attribute(KeyValue::new("error.type", kind.to_owned()));
                span.set_attributes(code.map(|code| KeyValue::new("rpc.response.status_code", code.to_owned())));
                span.set_status(Status::error(kind.to_owned()));
            }
            span.end();
        };
        OpenSpan { trace_id, span_id, is_sampled, end: Box::new(end) }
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
