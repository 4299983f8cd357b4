//! One call's span, named and attributed as OpenTelemetry's conventions for MCP say.

use std::time::Instant;

use mcpgrill_protocol::{Revision, Transport, text};
use serde_json::Value;

use super::{Kept, Tracing};
use crate::report::traces::Trace;
use crate::scrub::Scrubber;

/// The name of the header, and of the member of `_meta`.
pub const TRACEPARENT: &str = "traceparent";
const LONGEST_ATTRIBUTE: usize = 200;

/// A call that is about to be sent.
#[derive(Debug, Clone, Copy)]
pub struct Traced<'a> {
    pub method: &'a str,
    pub params: &'a Value,
    pub id: &'a Value,
    pub revision: Revision,
    pub transport: Transport,
    /// Its author in `check`, where errors are often asked for. With none, the report lists it if it fails.
    pub check: Option<&'static str>,
}

/// An exporter's side of a span.
pub struct OpenSpan {
    pub trace_id: String,
    pub span_id: String,
    /// The user's sampler lets it be exported.
    pub is_sampled: bool,
    /// It is given the kind of failure, if the call failed.
    pub end: Box<dyn FnOnce(Option<String>) + Send + Sync>,
}

pub struct Span {
    span: OpenSpan,
    name: String,
    check: Option<&'static str>,
    started_at: Instant,
    kept: Kept,
}

impl Tracing {
    /// Arguments and results stay out of the span, since they may be confidential.
    pub fn begin(&self, call: Traced, scrubber: &Scrubber) -> Span {
        let Traced { method, params, id, revision, transport, check } = call;
        let clean = |words: &str| text::clip(&scrubber.text(words), LONGEST_ATTRIBUTE).to_string();
        let of = |wanted, member| params[member].as_str().filter(|_| method == wanted);
        let (tool, prompt) = (of("tools/call", "name"), of("prompts/get", "name"));
        let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        let attributes = [
            ("mcp.method.name", Some(method)),
            ("mcp.protocol.version", Some(revision.as_str())),
            ("mcp.resource.uri", params["uri"].as_str().filter(|_| method.starts_with("resources/"))),
            ("jsonrpc.request.id", Some(&id)),
            ("gen_ai.operation.name", tool.map(|_| "execute_tool")),
            ("gen_ai.tool.name", tool),
            ("gen_ai.prompt.name", prompt),
            ("network.transport", Some(if transport == Transport::Stdio { "pipe" } else { "tcp" })),
            ("mcpgrill.check", check.filter(|id| !id.is_empty())),
        ];
        let attributes = attributes.into_iter().filter_map(|(key, value)| Some((key, clean(value?))));
        let name = clean(&tool.or(prompt).map_or(method.to_owned(), |subject| format!("{method} {subject}")));
        let span = self.exporter.start_span(&name, attributes.collect());
        Span { span, name, check, started_at: Instant::now(), kept: self.kept.clone() }
    }
}

impl Span {
    /// Its W3C trace context.
    pub fn traceparent(&self) -> String {
        format!("00-{}-{}-0{}", self.span.trace_id, self.span.span_id, u8::from(self.span.is_sampled))
    }

    /// `failure` is a short name for the kind of failure.
    pub fn end(self, failure: Option<String>) {
        let ms = self.started_at.elapsed().as_micros() as f64 / 1000.0;
        (self.span.end)(failure.clone());
        if !self.span.is_sampled {
            return;
        }
        let trace = Trace { id: self.span.trace_id, call: self.name, ms, failure };
        let mut notes = self.kept.lock();
        notes.traces.spans += 1;
        notes.traces.keep_if_slow(&trace);
        match self.check {
            Some(check) => drop(notes.by_check.insert(check, trace)),
            None if trace.failure.is_some() => notes.traces.keep_failed(&trace),
            None => {}
        }
    }
}
