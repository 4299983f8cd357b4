//! What calls return, whoever made them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use mcpgrill_protocol::schema;
use mcpgrill_protocol::schema::{Fit, Schema};
use mcpgrill_protocol::surface::{Tool, declares};
use parking_lot::Mutex;

use super::DECLARED;
use crate::calls::{NO_CALL, provoke};
use crate::content::{asked, expect_base64, finished, items, of_type, output_schema, quoted, tool_blocks};
use crate::message_schemas::CALL_TOOL_RESULT;
use crate::prelude::*;

const NO_STRUCTURED: &str = "no call returned structured content: name one that does in probes.ok";

const OF_RESULTS: Check = Check {
    needs: &[DECLARED],
    sends: "One call to each of up to 16 harmless or allowed tools. It watches every other call too.",
    ..CHECK
};

pub(super) const SHAPE: Check = Check {
    id: "tools/result-shape",
    title: "A call returns `content` blocks of types that the revision has",
    clauses: &[must(V2024_11_05, "server/tools#tool-result")],
    passes: "Each result is a valid CallToolResult. Audio needs 2025-03-26, and a resource link 2025-06-18.",
    fix: "Always send a `content` array, and turn newer blocks into text for a client on an older revision.",
    unseen: NO_CALL,
    run: run!(provoke, NO_CALL),
    watch: Some(shape),
    ..OF_RESULTS
};

fn shape(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in finished(transcript, "tools/call") {
        let verdict = CALL_TOOL_RESULT.judge(transcript.revision, result).showing(message);
        match called(transcript, message) {
            Some(tool) => tally.about(tool.name(), verdict),
            // A sound refusal of an unknown tool shows nothing of what the real ones return.
            None if verdict.is_err() => tally.record(verdict),
            None => {}
        }
    }
}

pub(super) const BINARY_CONTENT: Check = Check {
    id: "tools/binary-content-base64",
    title: "An image or audio block has base64 `data` and a `mimeType`",
    clauses: &[must(V2024_11_05, "schema#imagecontent")],
    passes: "`data` decodes as standard base64, and `mimeType` is a string.",
    fix: "Send the bare base64 text, with no `data:` prefix and not in the URL-safe alphabet.",
    unseen: "no call returned an image or audio: name one that does in probes.ok",
    watch: Some(binary_content),
    ..OF_RESULTS
};

fn binary_content(transcript: &Transcript, tally: &mut Tally) {
    for (message, block) in tool_blocks(transcript).filter(|found| of_type("image")(found) || of_type("audio")(found)) {
        let typed = ensure(block["mimeType"].is_string(), "a string in `mimeType`", quoted(&block["mimeType"]));
        about_call(tally, message, expect_base64(block, "data").and(typed));
    }
}

pub(super) const STRUCTURED_IS_OBJECT: Check = Check {
    id: "tools/structured-is-object",
    title: "`structuredContent` is an object",
    clauses: &[must(V2025_06_18, "server/tools#structured-content"), dropped(V2026_07_28)],
    passes: "It is an object, or absent.",
    fix: "Wrap a list or a plain value in an object, and leave the member out in place of `null`.",
    unseen: NO_STRUCTURED,
    watch: Some(structured_is_object),
    ..OF_RESULTS
};

fn structured_is_object(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in finished(transcript, "tools/call") {
        let found = match result.get("structuredContent") {
            None => continue,
            Some(Value::Null) => "null",
            Some(Value::Array(_)) => "an array",
            Some(_) => "a plain value",
        };
        about_call(tally, message, ensure(result["structuredContent"].is_object(), "an object", found));
    }
}

pub(super) const STRUCTURED_MATCHES_SCHEMA: Check = Check {
    id: "tools/structured-matches-schema",
    title: "A tool with an `outputSchema` returns `structuredContent` that fits it",
    clauses: &[must(V2025_06_18, "server/tools#output-schema")],
    passes: "Each result without `isError` has structured content that is valid under the schema. `format` is not held \
             against it.",
    fix: "Validate what a tool returns before it is sent: stored records often carry members that the schema forbids.",
    unseen: NO_STRUCTURED,
    run: run!(call_tools_with_schemas),
    watch: Some(structured_matches_schema),
    ..OF_RESULTS
};

async fn call_tools_with_schemas(cx: &Cx) -> Verdict {
    if cx.surface().tools.iter().all(|tool| output_schema(tool).is_err()) {
        return output_schema(&Value::Null).map(drop);
    }
    provoke(cx, NO_STRUCTURED).await
}

fn structured_matches_schema(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in successes(transcript) {
        let Some(schema) = called(transcript, message).and_then(|tool| output_schema(tool).ok()) else { continue };
        let verdict = match result.get("structuredContent") {
            None => Err(Stop::fail("`structuredContent`, since the tool has an `outputSchema`", "none")),
            Some(content) if is_allowed(content, transcript.revision) => expect_fit(schema, content),
            Some(_) => Err(Stop::untested("fix tools/structured-is-object first")),
        };
        about_call(tally, message, verdict);
    }
}

fn expect_fit(schema: &Value, content: &Value) -> Verdict {
    let schema = compiled(schema).map_err(|why| Stop::untested(format!("the outputSchema cannot be used: {why}")))?;
    match schema.fit(content) {
        Fit::Fits => Ok(()),
        Fit::Breaks(violation) => Err(Stop::fail("`structuredContent` that fits the `outputSchema`", violation)),
        Fit::Undecided(why) => Err(Stop::untested(why)),
    }
}

type Compiled = Result<Arc<Schema>, String>;

/// `fuzz` and `load` show a monitor one short transcript after another, so each schema is kept for the whole run.
fn compiled(schema: &Value) -> Compiled {
    static KEPT: LazyLock<Mutex<HashMap<Value, Compiled>>> = LazyLock::new(Mutex::default);
    let mut kept = KEPT.lock();
    let known = kept.get(schema).cloned();
    known.unwrap_or_else(|| kept.entry(schema.clone()).or_insert(schema::compile(schema).map(Arc::new)).clone())
}

pub(super) const STRUCTURED_MIRRORED: Check = Check {
    id: "tools/structured-mirrored-as-text",
    title: "Structured content is repeated as JSON in a text block",
    clauses: &[should(V2025_06_18, "server/tools#structured-content")],
    passes: "A text block parses to the same value. Other text is only noted.",
    fix: "Add the serialized value as a text block, for clients that do not read `structuredContent`. Where an \
          SDK wraps a string or a list as `{\"result\": …}`, return an object or turn structured output off.",
    unseen: NO_STRUCTURED,
    watch: Some(structured_mirrored),
    ..OF_RESULTS
};

fn structured_mirrored(transcript: &Transcript, tally: &mut Tally) {
    const EXPECTED: &str = "a text block with the JSON of `structuredContent`";
    for (message, result) in successes(transcript).filter(|(_, result)| result["content"].is_array()) {
        let content = &result["structuredContent"];
        if content.is_null() || !is_allowed(content, transcript.revision) {
            continue;
        }
        let texts: Vec<_> = items(&result["content"]).filter_map(|block| block["text"].as_str()).collect();
        let is_mirrored =
            texts.iter().any(|text| serde_json::from_str(text).is_ok_and(|parsed| same(&parsed, content)));
        let has_text = ensure(!texts.is_empty(), EXPECTED, "no text block");
        about_call(tally, message, has_text.and(ensure(is_mirrored, EXPECTED, "only other text").only_notes()));
    }
}

/// Equality as JSON has it, where 1 and 1.0 are one number.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

pub(super) const EMBEDDING_IMPLIES_RESOURCES: Check = Check {
    id: "tools/embedding-implies-resources",
    title: "A server whose tools embed resources declares `resources`",
    clauses: &[should(V2025_06_18, "server/tools#embedded-resources")],
    passes: "The capability is declared. A resource link does not need it.",
    fix: "Serve resources/list and resources/read, or return the content as a text block.",
    unseen: "no call returned an embedded resource: name one that does in probes.ok",
    watch: Some(embedding_implies_resources),
    ..OF_RESULTS
};

fn embedding_implies_resources(transcript: &Transcript, tally: &mut Tally) {
    let capabilities = &transcript.server_capabilities;
    for (message, _) in tool_blocks(transcript).filter(of_type("resource")).filter(|_| capabilities.is_object()) {
        let is_declared = declares(capabilities, "resources");
        tally.record(
            ensure(is_declared, "the `resources` capability", "an embedded resource without it").showing(message),
        );
    }
}

fn is_allowed(structured: &Value, revision: Revision) -> bool {
    structured.is_object() || revision >= V2026_07_28
}

/// An `isError` that is not a boolean leaves open whether the call failed.
fn successes(transcript: &Transcript) -> impl Iterator<Item = (&Message, &Value)> {
    finished(transcript, "tools/call")
        .filter(|(_, result)| matches!(result["isError"], Value::Null | Value::Bool(false)))
}

fn called<'a>(transcript: &'a Transcript, message: &Message) -> Option<&'a Tool> {
    transcript.surface.tool(asked(message)["name"].as_str()?)
}

fn about_call(tally: &mut Tally, message: &Message, verdict: Verdict) {
    tally.about(asked(message)["name"].as_str().unwrap_or_default(), verdict.showing(message));
}
