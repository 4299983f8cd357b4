//! Counting what passes, in memory that does not grow with it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use hdrhistogram::Histogram;
use mcpgrill_core::report::traffic::{ToolTraffic, Traffic};
use mcpgrill_core::scrub::Scrubber;
use mcpgrill_protocol::schema::{self, Schema};
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::{text, tokens};
use serde_json::{Value, json};

/// Of tools, codes and revisions alike. Further ones are counted together.
pub(crate) const MOST_NAMES: usize = 1000;
const NAME_BYTES: usize = 200;
const OTHERS: &str = "(others)";

#[derive(Debug, Default)]
pub(crate) struct Figures {
    pub traffic: Traffic,
    pub notes: BTreeSet<String>,
    tools: BTreeMap<String, ToolFigures>,
    schemas: HashMap<String, Schema>,
}

#[derive(Debug, Default)]
struct ToolFigures {
    shown: ToolTraffic,
    succeeded: u64,
    tokens: u64,
    micros: Option<Histogram<u64>>,
}

pub(crate) fn entry<'a, T: Default>(counts: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    let name = text::clip(name, NAME_BYTES);
    let has_room = counts.len() < MOST_NAMES || counts.contains_key(&name);
    counts.entry(if has_room { name } else { OTHERS.to_owned() }).or_default()
}

impl Figures {
    pub fn learn(&mut self, tool: &Tool) {
        self.schemas.extend(schema::compile(&tool["inputSchema"]).map(|schema| (tool.name().to_owned(), schema)));
    }

    pub fn call(&mut self, params: &Value) {
        let name = params["name"].as_str().unwrap_or_default();
        let tool = &mut entry(&mut self.tools, name).shown;
        tool.calls += 1;
        if let Some(schema) = self.schemas.get(name) {
            let is_invalid = schema.violation(params.get("arguments").unwrap_or(&json!({}))).is_some();
            *tool.invalid_arguments.get_or_insert(0) += u64::from(is_invalid);
        }
    }

    /// `result` is null for an error.
    pub fn answer(&mut self, params: &Value, result: &Value, elapsed: Duration) {
        let tool = entry(&mut self.tools, params["name"].as_str().unwrap_or_default());
        tool.micros = tool.micros.take().or_else(|| Histogram::new(2).ok());
        tool.micros.iter_mut().for_each(|micros| _ = micros.record(elapsed.as_micros() as u64));
        if result.is_object() && result["isError"] != true {
            let tokens = tokens::of_result(result) as u64;
            (tool.succeeded, tool.tokens) = (tool.succeeded + 1, tool.tokens + tokens);
            tool.shown.max_result_tokens = tool.shown.max_result_tokens.max(tokens);
        }
    }

    pub fn report(&self, scrubber: &Scrubber) -> Traffic {
        let shown = |(name, tool): (&String, &ToolFigures)| {
            let at = |share| tool.micros.as_ref().map_or(0.0, |micros| micros.value_at_quantile(share) as f64 / 1000.0);
            let shown = ToolTraffic {
                failed: tool.shown.calls.saturating_sub(tool.succeeded),
                p50_ms: at(0.5),
                p95_ms: at(0.95),
                max_ms: at(1.0),
                mean_result_tokens: tool.tokens.checked_div(tool.succeeded).unwrap_or_default(),
                ..tool.shown
            };
            (scrubber.text(name), shown)
        };
        let notes = self.notes.iter().map(|note| scrubber.text(note)).collect();
        Traffic { tools: self.tools.iter().map(shown).collect(), notes, ..self.traffic.clone() }
    }
}
