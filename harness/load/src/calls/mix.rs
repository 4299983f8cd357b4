//! The calls of a run: which comes next, its bytes, and whether its answer is good.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use mcpgrill_core::scrub::Scrubber;
use mcpgrill_core::tracing::{Span, TRACEPARENT, Traced, Tracing};
use mcpgrill_protocol::raw::{judge_array_result, judge_tool_result};
use mcpgrill_protocol::scenario::{Operation as StepOperation, Step, Values};
use mcpgrill_protocol::schema::Schema;
use mcpgrill_protocol::surface::{Surface, Tool};
use mcpgrill_protocol::{Revision, Transport, json, marker, schema};
use serde_json::Value;

use super::choice::{Choice, Chosen};
use super::markers::Markers;
use super::scenarios::{self, Script};
use super::{Draft, OPENING_ID, Template};
use crate::{Failure, Kind};

/// 2⁶⁴ over the golden ratio. Its multiples spread evenly, so even a short run keeps to the weights.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) struct Mix {
    revision: Revision,
    surface: Arc<Surface>,
    operations: Vec<Operation>,
    /// Empty unless the operations are the steps of scenarios.
    pub scripts: Vec<Script>,
    markers: Markers,
    /// How many scenarios have been picked.
    picks: AtomicU64,
    serial: AtomicU64,
    has_skipped_schema: AtomicBool,
}

struct Operation {
    chosen: Chosen,
    /// Its weight and those of all before it.
    weight_so_far: u64,
    /// One for each set of params.
    templates: Vec<Template>,
    /// Its headers change from call to call, in a way that no template can hold.
    is_rendered_anew: bool,
    is_marked_step: bool,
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
    pub fn new(Choice { operations, scripts, .. }: Choice, revision: Revision, surface: Arc<Surface>) -> Self {
        let mut weight_so_far = 0;
        let operation = |chosen: Chosen| {
            weight_so_far += chosen.weight;
            let (method, step) = (chosen.method, chosen.step.as_ref());
            let render = |params: &Value| match step
                .map(|step| (step.params.is_fixed(), step.params.fill(&Values::default())))
            {
                Some((true, own)) => Template::new(method, joined(own, params), revision, &surface),
                Some((false, example)) => Template::of_step(method, example, params.clone(), revision, &surface),
                None => Template::new(method, params.clone(), revision, &surface),
            };
            let mirrors_values = revision.is_stateless() && step.is_some_and(|step| mirrors_values(step, &surface));
            let templates: Vec<_> = chosen.params.iter().map(render).collect();
            let output_schema = chosen.output_schema.as_ref().filter(|_| revision >= Revision::V2025_06_18);
            Operation {
                weight_so_far,
                is_rendered_anew: mirrors_values || templates.iter().any(Template::hides_marker),
                is_marked_step: step.is_some_and(Step::is_marked),
                templates,
                output_schema: output_schema.and_then(|schema| schema::compile(schema).ok()),
                has_echoed_marker: AtomicBool::new(false),
                chosen,
            }
        };
        let operations = operations.into_iter().map(operation).collect();
        let (serial, has_skipped_schema) = (AtomicU64::new(OPENING_ID + 1), AtomicBool::new(false));
        Self {
            revision,
            surface,
            operations,
            scripts,
            markers: Markers::new(),
            picks: AtomicU64::new(0),
            serial,
            has_skipped_schema,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.operations.iter().map(|operation| operation.chosen.name.as_str())
    }

    /// Whether some structured content was too large to be held against its schema.
    pub fn has_skipped_schema(&self) -> bool {
        self.has_skipped_schema.load(Relaxed)
    }

    pub fn only_reads(&self, operation: usize) -> bool {
        self.operations[operation].chosen.only_reads
    }

    pub fn is_task(&self, operation: usize) -> bool {
        self.operations[operation].chosen.is_task
    }

    pub fn step(&self, operation: usize) -> Option<&Step> {
        self.operations[operation].chosen.step.as_ref()
    }

    /// The place of the scenario that `operation` is a step of.
    pub fn script_of(&self, operation: usize) -> Option<usize> {
        Some(self.scripts.partition_point(|script| script.operations.end <= operation))
            .filter(|at| *at < self.scripts.len())
    }

    /// An id that no call has.
    pub fn spare_id(&self) -> u64 {
        self.ticket(0).id
    }

    /// A call of `operation`, whatever the weights say.
    pub fn ticket(&self, operation: usize) -> Ticket {
        self.ticket_numbered(self.serial.fetch_add(1, Relaxed), operation)
    }

    /// The next call by the weights, or the first of the next scenario.
    pub fn next(&self) -> Ticket {
        let serial = self.serial.fetch_add(1, Relaxed);
        let total_weight = self.operations.last().map_or(0, |last| last.weight_so_far);
        let pick = if self.scripts.is_empty() { serial } else { self.picks.fetch_add(1, Relaxed) };
        let point = ((u128::from(pick.wrapping_mul(SPREAD)) * u128::from(total_weight)) >> 64) as u64;
        let operation = self.operations.partition_point(|operation| operation.weight_so_far <= point);
        self.ticket_numbered(serial, operation)
    }

    fn ticket_numbered(&self, serial: u64, operation: usize) -> Ticket {
        let variant = serial as usize % self.operations[operation].templates.len();
        Ticket { id: serial * self.operations.len() as u64 + operation as u64, operation, variant }
    }

    /// Writes the request of `ticket`. `values` are those of its scenario's pass.
    pub fn write(&self, ticket: Ticket, values: &mut Values, draft: &mut Draft) {
        let operation = &self.operations[ticket.operation];
        if operation.is_rendered_anew {
            return self.render(ticket, self.params(ticket, values), draft);
        }
        let (template, marker) = (&operation.templates[ticket.variant], self.markers.of(ticket.id));
        let Some(step) = &operation.chosen.step else { return template.fill(ticket.id, &marker, draft) };
        if operation.is_marked_step {
            values.set_marker(&String::from_utf8_lossy(&marker));
        }
        template.fill_step(ticket.id, &marker, draft, |json| step.params.write(values, json));
    }

    /// Writes the request of `ticket` with a trace context, and starts its span.
    pub fn write_traced(&self, ticket: Ticket, values: &mut Values, tracer: &Tracer, draft: &mut Draft) -> Span {
        let (method, mut params) = (self.operations[ticket.operation].chosen.method, self.params(ticket, values));
        let (revision, transport) = (self.revision, tracer.transport);
        let call = Traced { method, params: &params, id: &ticket.id.into(), revision, transport, check: None };
        let span = tracer.tracing.begin(call, &tracer.scrubber);
        params["_meta"][TRACEPARENT] = span.traceparent().into();
        self.render(ticket, params, draft);
        draft.headers.extend(format!("{TRACEPARENT}: {}\r\n", span.traceparent()).bytes());
        span
    }

    fn params(&self, ticket: Ticket, values: &mut Values) -> Value {
        let (operation, marker) = (&self.operations[ticket.operation], self.markers.of(ticket.id));
        let (params, marker) = (&operation.chosen.params[ticket.variant], String::from_utf8_lossy(&marker));
        let Some(step) = &operation.chosen.step else { return marker::fill(params, marker::PLACEHOLDER, &marker) };
        if operation.is_marked_step {
            values.set_marker(&marker);
        }
        joined(step.params.fill(values), params)
    }

    fn render(&self, ticket: Ticket, params: Value, draft: &mut Draft) {
        let method = self.operations[ticket.operation].chosen.method;
        Template::new(method, params, self.revision, &self.surface).fill(ticket.id, &self.markers.of(ticket.id), draft);
    }

    /// Judges the JSON text of the result that answers `ticket`, and takes a step's captures from it.
    pub fn judge(&self, ticket: Ticket, result: &str, sent_at: Instant, values: &mut Values) -> Result<(), Failure> {
        let shape = self.judge_shape(ticket, result);
        let Some(step) = self.step(ticket.operation) else { return shape };
        scenarios::judge_result(step, shape, result, step.within.map_or(Duration::ZERO, |_| sent_at.elapsed()), values)
    }

    fn judge_shape(&self, ticket: Ticket, result: &str) -> Result<(), Failure> {
        let operation = &self.operations[ticket.operation];
        if (operation.is_marked_step || operation.templates[ticket.variant].is_marked())
            && self.is_for_another(ticket, result)
        {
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

    /// Holds a failure against the step, which may expect it.
    pub fn excuse(
        &self,
        ticket: Ticket,
        failure: Failure,
        elapsed: Duration,
        values: &mut Values,
    ) -> Result<(), Failure> {
        match self.step(ticket.operation) {
            Some(step) => scenarios::judge_refusal(step, failure, elapsed, values),
            None => Err(failure),
        }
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

/// Whether a stateless request of `step` repeats some of its placeholders in its headers.
fn mirrors_values(step: &Step, surface: &Surface) -> bool {
    let tool = step.operation.tool().and_then(|name| surface.tool(name));
    let has_mirror =
        |tool: &Tool| json::any_within(&tool["inputSchema"], &|schema| schema.get("x-mcp-header").is_some());
    !step.params.is_fixed() && (step.operation == StepOperation::Resource || tool.is_some_and(has_mirror))
}

fn joined(mut params: Value, more: &Value) -> Value {
    more.as_object().into_iter().flatten().for_each(|(name, value)| params[name] = value.clone());
    params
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
            only_reads: true,
            is_task: false,
            step: None,
            params: vec![json!({"uri": uri})],
        };
        Mix::new(
            Choice { operations: uris.iter().map(chosen).collect(), ..Choice::default() },
            revision,
            Arc::default(),
        )
    }

    fn sent(mix: &Mix, ticket: Ticket) -> (String, String) {
        let mut draft = Draft::default();
        mix.write(ticket, &mut Values::default(), &mut draft);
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
        let judge = |text: &str| mix.judge_shape(first, &json!({"contents": [text]}).to_string()).map_err(|f| f.kind);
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
