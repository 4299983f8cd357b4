//! The calls of a run: which comes next, its bytes, and whether its answer is good.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use mcpgrill_core::scrub::Scrubber;
use mcpgrill_core::tracing::{Span, TRACEPARENT, Traced, Tracing};
use mcpgrill_protocol::raw::{judge_array_result, judge_tool_result};
use mcpgrill_protocol::schema::Schema;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::{Revision, Transport, marker, schema};
use serde_json::Value;

use super::choice::Chosen;
use super::markers::Markers;
use super::{Draft, OPENING_ID, Template};
use crate::{Failure, Kind};

/// 2⁶⁴ over the golden ratio. Its multiples spread evenly, so even a short run keeps to the weights.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) struct Mix {
    revision: Revision,
    surface: Arc<Surface>,
    operations: Vec<Operation>,
    markers: Markers,
    serial: AtomicU64,
    has_skipped_schema: AtomicBool,
}

struct Operation {
    chosen: Chosen,
    /// Its weight and those of all before it.
    weight_so_far: u64,
    /// One for each set of params.
    templates: Vec<Template>,
    hides_marker: bool,
    output_schema: Option<Schema>,
    has_echoed_marker: AtomicBool,
}

/// What a traced call needs.
pub(crate) struct Tracer {
    pub tracing: Arc<Tracing>,
    pub scrubber: Scrubber,
    pub transport: Transport,
}

/// One call. Its id is the only one of its kind in the run, and also tells its operation.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ticket {
    pub id: u64,
    pub operation: usize,
    variant: usize,
}

impl Mix {
    pub fn new(chosen: Vec<Chosen>, revision: Revision, surface: Arc<Surface>) -> Self {
        let mut weight_so_far = 0;
        let operation = |chosen: Chosen| {
            weight_so_far += chosen.weight;
            let render = |params: &Value| Template::new(chosen.method, params.clone(), revision, &surface);
            let templates: Vec<_> = chosen.params.iter().map(render).collect();
            let output_schema = chosen.output_schema.as_ref().filter(|_| revision >= Revision::V2025_06_18);
            Operation {
                weight_so_far,
                hides_marker: templates.iter().any(Template::hides_marker),
                templates,
                output_schema: output_schema.and_then(|schema| schema::compile(schema).ok()),
                has_echoed_marker: AtomicBool::new(false),
                chosen,
            }
        };
        let operations = chosen.into_iter().map(operation).collect();
        let (serial, has_skipped_schema) = (AtomicU64::new(OPENING_ID + 1), AtomicBool::new(false));
        Self { revision, surface, operations, markers: Markers::new(), serial, has_skipped_schema }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.operations.iter().map(|operation| operation.chosen.name.as_str())
    }

    /// Whether some structured content was too large to be held against its schema.
    pub fn has_skipped_schema(&self) -> bool {
        self.has_skipped_schema.load(Relaxed)
    }

    pub fn next(&self) -> Ticket {
        let serial = self.serial.fetch_add(1, Relaxed);
        let total_weight = self.operations.last().map_or(0, |last| last.weight_so_far);
        let point = ((u128::from(serial.wrapping_mul(SPREAD)) * u128::from(total_weight)) >> 64) as u64;
        let operation = self.operations.partition_point(|operation| operation.weight_so_far <= point);
        let variant = serial as usize % self.operations[operation].templates.len();
        Ticket { id: serial * self.operations.len() as u64 + operation as u64, operation, variant }
    }

    /// Writes the request of `ticket`.
    pub fn write(&self, ticket: Ticket, draft: &mut Draft) {
        let (operation, marker) = (&self.operations[ticket.operation], self.markers.of(ticket.id));
        if !operation.hides_marker {
            return operation.templates[ticket.variant].fill(ticket.id, &marker, draft);
        }
        self.render(ticket, self.params(ticket), draft);
    }

    /// Writes the request of `ticket` with a trace context, and starts its span.
    pub fn write_traced(&self, ticket: Ticket, tracer: &Tracer, draft: &mut Draft) -> Span {
        let (method, mut params) = (self.operations[ticket.operation].chosen.method, self.params(ticket));
        let (revision, transport) = (self.revision, tracer.transport);
        let call = Traced { method, params: &params, id: &ticket.id.into(), revision, transport, check: None };
        let span = tracer.tracing.begin(call, &tracer.scrubber);
        params["_meta"][TRACEPARENT] = span.traceparent().into();
        self.render(ticket, params, draft);
        draft.headers.extend(format!("{TRACEPARENT}: {}\r\n", span.traceparent()).bytes());
        span
    }

    fn params(&self, ticket: Ticket) -> Value {
        let params = &self.operations[ticket.operation].chosen.params[ticket.variant];
        marker::fill(params, marker::PLACEHOLDER, &String::from_utf8_lossy(&self.markers.of(ticket.id)))
    }

    fn render(&self, ticket: Ticket, params: Value, draft: &mut Draft) {
        let method = self.operations[ticket.operation].chosen.method;
        Template::new(method, params, self.revision, &self.surface).fill(ticket.id, &self.markers.of(ticket.id), draft);
    }

    /// Judges the JSON text of the result that answers `ticket`.
    pub fn judge(&self, ticket: Ticket, result: &str) -> Result<(), Failure> {
        let operation = &self.operations[ticket.operation];
        if operation.templates[ticket.variant].is_marked() && self.is_for_another(ticket, result) {
            return Err(Kind::WrongMarker.quoting("the result has another call's marker, and not its own", result));
        }
        let is_judged_whole = match operation.chosen.member {
            Some(member) => judge_array_result(result, member).map(|()| true),
            None => judge_tool_result(result, operation.output_schema.as_ref()),
        };
        if !is_judged_whole.map_err(|verdict| Failure::of(verdict, result))? {
            self.has_skipped_schema.store(true, Relaxed);
        }
        Ok(())
    }

    /// An operation that never repeats its own marker may rightly show those that other operations stored.
    fn is_for_another(&self, ticket: Ticket, result: &str) -> bool {
        let (echoes, operations) = (&self.operations[ticket.operation].has_echoed_marker, self.operations.len() as u64);
        let mut is_foreign = false;
        for id in self.markers.ids_in(result) {
            if id == ticket.id {
                if !echoes.load(Relaxed) {
                    echoes.store(true, Relaxed);
                }
                return false;
            }
            let was_sent = id < self.serial.load(Relaxed) * operations;
            is_foreign |= was_sent && (echoes.load(Relaxed) || id % operations == ticket.operation as u64);
        }
        is_foreign
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn mix(revision: Revision, uris: &[(&str, u64)]) -> Mix {
        let chosen = |&(uri, weight): &(&str, u64)| Chosen {
            name: uri.to_owned(),
            weight,
            method: "resources/read",
            member: Some("contents"),
            output_schema: None,
            params: vec![json!({"uri": uri})],
        };
        Mix::new(uris.iter().map(chosen).collect(), revision, Arc::default())
    }

    fn sent(mix: &Mix, ticket: Ticket) -> (String, String) {
        let mut draft = Draft::default();
        mix.write(ticket, &mut draft);
        let uri = serde_json::from_slice::<Value>(&draft.body).unwrap()["params"]["uri"].as_str().unwrap().to_owned();
        (uri, String::from_utf8(draft.headers).unwrap())
    }

    #[test]
    fn a_hundred_calls_keep_to_the_weights() {
        let mix = mix(Revision::V2025_06_18, &[("a:", 7), ("b:", 3)]);
        assert!((68..=72).contains(&(0..100).filter(|_| mix.next().operation == 0).count()));
    }

    #[test]
    fn only_another_calls_marker_in_place_of_its_own_is_a_mix_up() {
        let mix = mix(Revision::V2025_06_18, &[("a:{unique}", 1)]);
        let (first, second) = (mix.next(), mix.next());
        let (own, other) = (sent(&mix, first).0, sent(&mix, second).0);
        let judge = |text: &str| mix.judge(first, &json!({"contents": [text]}).to_string()).map_err(|f| f.kind);
        assert_eq!(judge(&other), Err(Kind::WrongMarker));
        for text in [own.clone(), format!("{other} {own}"), marker::new(), "a grill".to_owned()] {
            assert_eq!(judge(&text), Ok(()), "{text}");
        }
    }

    #[test]
    fn a_mirrored_header_carries_the_marker_even_in_base64() {
        for template in ["a:{unique}", "é:{unique}"] {
            let mix = mix(Revision::V2026_07_28, &[(template, 1)]);
            let (uri, headers) = sent(&mix, mix.next());
            assert!(!uri.contains("unique"));
            assert!(headers.contains(&format!("mcp-name: {}\r\n", mcpgrill_protocol::headers::encode(&uri))));
        }
    }
}
