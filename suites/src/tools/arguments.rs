//! Calls whose arguments break the tool's own `inputSchema`, each derived from a plain call.

use mcpgrill_protocol::generate::sample;
use mcpgrill_protocol::schema;
use mcpgrill_protocol::schema::Dialect;
use serde_json::Map;

use super::{DECLARED, OF_TOOLS};
use crate::calls::{Sample, lacking, sampled};
use crate::content::{ABSENT, items};
use crate::lists::admitted;
use crate::prelude::*;

type Arguments = Map<String, Value>;
/// Gives ways to spoil `arguments`, best first, for an `inputSchema`.
type Spoil = fn(&Value, &Arguments) -> Vec<Arguments>;

/// How many tools one check sends spoiled arguments to.
const MOST_SPOILED: usize = 6;
/// How many of a tool's arguments are looked at.
const MOST_ARGUMENTS: usize = 50;
/// What a tool's text says when it refuses but forgets `isError`.
const COMPLAINTS: &[&str] = &["error", "invalid", "missing", "required"];

pub(super) const INPUT_VALIDATED: Check = Check {
    id: "tools/input-validated",
    title: "A call that lacks a required argument is refused",
    clauses: &[must(V2024_11_05, "server/tools#security-considerations")],
    sends: "Calls to harmless or allowed tools, each without one argument that is required and has no default.",
    passes: "`isError`, a JSON-RPC error or a request for input. A complaint without `isError` only warns.",
    fix: "Validate the arguments against the tool's `inputSchema` before it runs.",
    run: run!(input_validated),
    ..OF_TOOLS
};

async fn input_validated(cx: &Cx) -> Verdict {
    expect_refused(cx, without_required, "a refusal, since a required argument is missing").await;
    Err(lacking(cx, "name a call with a required argument in probes.ok"))
}

/// An argument that may be null or has a default is one that servers rightly do without.
fn without_required(schema: &Value, arguments: &Arguments) -> Vec<Arguments> {
    let is_needed = |name: &&str| {
        let property = &schema["properties"][name];
        property.get("default").is_none() && property["type"].as_str().is_some_and(|kind| kind != "null")
    };
    let without = |name: &str| arguments.clone().into_iter().filter(|(key, _)| key != name).collect();
    items(&schema["required"]).filter_map(Value::as_str).filter(is_needed).take(1).map(without).collect()
}

pub(super) const BAD_INPUT_AS_ISERROR: Check = Check {
    id: "tools/bad-input-as-iserror",
    title: "A bad argument value is reported with `isError`",
    clauses: &[noted(V2025_11_25, "server/tools#error-handling")],
    sends: "Calls to harmless or allowed tools, each with one value out of range or else of the wrong type.",
    passes: "A result with `isError`. A JSON-RPC error is only noted, since the specification's schema still lists it.",
    fix: "Return what validation found as a result with `isError`, so that the model can correct its call.",
    run: run!(bad_input_as_iserror),
    ..OF_TOOLS
};

async fn bad_input_as_iserror(cx: &Cx) -> Verdict {
    for (_, reply) in send_spoiled(cx, with_bad_value).await {
        if reply.is_tool_error() || reply.is_error() {
            return reply.expect(reply.is_tool_error(), "a result with `isError: true`");
        }
    }
    Err(lacking(cx, "no bad value was refused: name a call with arguments in probes.ok"))
}

fn with_bad_value(schema: &Value, arguments: &Arguments) -> Vec<Arguments> {
    let out_of_range = |property: &Value| {
        // Going under a minimum cannot ask the server for more work.
        let below = property["minimum"].as_i64().and_then(|minimum| minimum.checked_sub(1)).map(Value::from);
        below.or_else(|| (property["enum"].is_array() || property["pattern"].is_string()).then(|| json!(ABSENT)))
    };
    let ranged = properties(schema).filter_map(|(name, property)| Some(with(arguments, name, out_of_range(property)?)));
    ranged.chain(properties(schema).map(|(name, property)| with(arguments, name, mistyped(property)))).collect()
}

pub(super) const SUPPORTS_2020_12: Check = Check {
    id: "jsonschema/supports-2020-12",
    title: "Arguments are held to the keywords of JSON Schema 2020-12",
    clauses: &[must(V2025_11_25, "basic/index#implementation-requirements")],
    needs: &[DECLARED, Need::Passed(INPUT_VALIDATED.id)],
    sends: "A call that breaks only `prefixItems` or `dependentRequired`, which draft-07 does not have.",
    passes: "`isError` or a JSON-RPC error.",
    fix: "Use a validator for 2020-12, such as Ajv's `Ajv2020`, on every schema that names no other dialect.",
    run: run!(supports_2020_12),
    ..CHECK
};

async fn supports_2020_12(cx: &Cx) -> Verdict {
    let has_new_keyword = |schema: &Value| !with_2020_12_breach(schema, &Map::new()).is_empty();
    if !cx.surface().tools.iter().any(|tool| has_new_keyword(&tool["inputSchema"])) {
        return Err(Stop::not_applicable("no tool's arguments have prefixItems or dependentRequired"));
    }
    expect_refused(cx, with_2020_12_breach, "a refusal, since the arguments break a keyword of 2020-12").await;
    Err(Stop::untested("name a call to a tool with prefixItems or dependentRequired in probes.ok"))
}

fn with_2020_12_breach(schema: &Value, arguments: &Arguments) -> Vec<Arguments> {
    let breach = |(name, property): (&String, &Value)| {
        let leading = property["prefixItems"].get(0);
        leading.or(schema["dependentRequired"].get(name))?;
        let mut value = arguments.get(name).cloned().or_else(|| sample::value_for(property))?;
        if let Some(leading) = leading {
            value = [mistyped(leading)].into_iter().chain(items(&value).skip(1).cloned()).collect();
        }
        Some(with(arguments, name, value))
    };
    properties(schema).filter(|_| Dialect::of(schema) == Some(Dialect::DEFAULT)).filter_map(breach).collect()
}

/// Records for each tool whether it refused the spoiled call.
async fn expect_refused(cx: &Cx, spoil: Spoil, expected: &str) {
    for (tool, reply) in send_spoiled(cx, spoil).await {
        let verdict = reply.expect(reply.is_refusal() || reply.needs_input(), expected);
        let mut texts = items(&reply.result()["content"]).filter_map(|block| block["text"].as_str());
        let complains = texts.any(|text| COMPLAINTS.iter().any(|word| text.to_lowercase().contains(word)));
        cx.about(&tool, if complains { verdict.only_warns() } else { verdict });
    }
}

/// Spoils each sampled call. A refusal counts only if the plain call succeeded, and no answer is another rule's matter.
async fn send_spoiled(cx: &Cx, spoil: Spoil) -> Vec<(String, Reply)> {
    let samples = sampled(cx).await;
    let mut answers = Vec::new();
    let mut ranked: Vec<_> = samples.iter().collect();
    ranked.sort_by_key(|sample| !sample.reply.is_success());
    for (plain, call) in
        ranked.into_iter().filter_map(|plain| Some((plain, spoiled(cx, plain, spoil)?))).take(MOST_SPOILED)
    {
        match admitted(cx.session().call_tool(&call).broken().one_round().await) {
            Ok(reply) if reply.is_silent() => break,
            Ok(reply) if !reply.is_throttled() && (reply.is_success() || plain.reply.is_success()) => {
                answers.push((call.tool.unwrap_or_default(), reply));
            }
            _ => {}
        }
    }
    answers
}

/// The first of the spoiled calls that the tool's schema really rejects.
fn spoiled(cx: &Cx, plain: &Sample, spoil: Spoil) -> Option<Probe> {
    let input = &cx.surface().tool(plain.call.tool.as_ref()?)?["inputSchema"];
    let candidates = Some(spoil(input, &plain.call.arguments)).filter(|candidates| !candidates.is_empty())?;
    let schema = schema::compile(input).ok()?;
    let mut calls = candidates.into_iter().map(|arguments| Probe { arguments, ..plain.call.clone() });
    calls.find(|call| schema.violation(&call.params()["arguments"]).is_some())
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten().take(MOST_ARGUMENTS)
}

fn with(arguments: &Arguments, name: &str, value: Value) -> Arguments {
    arguments.clone().into_iter().chain([(name.to_owned(), value)]).collect()
}

/// A value of another type, which no coercion turns into the right one.
fn mistyped(schema: &Value) -> Value {
    if schema["type"] == "object" { json!(ABSENT) } else { json!({ABSENT: true}) }
}
