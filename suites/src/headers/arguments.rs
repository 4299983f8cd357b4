//! `Mcp-Param-*`: the headers that repeat the tool arguments which `x-mcp-header` marks.

use mcpgrill_protocol::generate::sample;
use mcpgrill_protocol::headers::mirrored_arguments;
use mcpgrill_protocol::surface::Tool;

use super::{VALIDATION, VALUE_ENCODING, expect_mismatch, expect_no_mismatch};
use crate::prelude::*;

const NON_ASCII: &str = "Zürich";
const NON_ASCII_IN_LATIN_1: &[u8] = b"Z\xfcrich";
const BROKEN_BASE64: &str = "=?base64?*?=";

const CUSTOM_HEADERS: Check = Check {
    clauses: &[must(V2026_07_28, "basic/transports/streamable-http#server-behavior-for-custom-headers")],
    needs: &[Need::Capability("tools")],
    ..VALIDATION
};

/// A mirrored argument of a tool that may be called.
struct Argument {
    probe: Probe,
    header: String,
    path: Vec<String>,
    /// The probe's own value, or else one that the schema accepts.
    value: Value,
}

impl Argument {
    /// The first whose value is `wanted`: of the `mirrored` probe, or else of a tool that needs no probe.
    fn find(cx: &Cx, wanted: fn(&Value) -> bool) -> Result<Self, Stop> {
        let is_mirroring = |tool: &&Tool| !mirrored_arguments(&tool["inputSchema"]).is_empty();
        let mirroring = cx.surface().tools.iter().filter(is_mirroring);
        let of_wanted_type = |probe: Probe| Self::all_of(cx, &probe).into_iter().find(|found| wanted(&found.value));
        if mirroring.map(bare_call).find_map(of_wanted_type).is_none() {
            return Err(Stop::not_applicable("no tool marks such an argument with x-mcp-header"));
        }
        let named = cx.probe("mirrored").cloned();
        let derived = cx.callable_tools().filter(is_mirroring).filter_map(Probe::sample);
        let found = named.iter().cloned().chain(derived).find_map(of_wanted_type);
        let lacking = || Stop::untested("the tool of probes.mirrored has no such argument");
        found.ok_or_else(|| named.err().unwrap_or_else(lacking))
    }

    fn all_of(cx: &Cx, probe: &Probe) -> Vec<Self> {
        let Some(tool) = probe.tool.as_deref().and_then(|name| cx.surface().tool(name)) else { return Vec::new() };
        let (params, schema) = (probe.params(), &tool["inputSchema"]);
        let argument = |(header, path): (String, Vec<String>)| {
            let value = match path.iter().fold(&params["arguments"], |value, key| &value[key]) {
                Value::Null => sample::value_for(path.iter().fold(schema, |schema, key| &schema["properties"][key]))?,
                given => given.clone(),
            };
            let value = marker::fill(&value, marker::PLACEHOLDER, &marker::new());
            Some(Self { probe: probe.clone(), header, path, value })
        };
        mirrored_arguments(schema).into_iter().filter_map(argument).collect()
    }

    /// The call with this argument set to `value`, or left out, and with the headers that are then due.
    fn call(&self, cx: &Cx, value: Option<Value>) -> Call {
        let call = cx.session().call_tool(&self.probe).one_round().broken();
        call.edit(|message| set(&mut message["params"]["arguments"], &self.path, value))
    }

    fn usual_call(&self, cx: &Cx) -> Call {
        self.call(cx, Some(self.value.clone()))
    }
}

fn bare_call(tool: &Tool) -> Probe {
    Probe { tool: Some(tool.name().to_owned()), ..Probe::default() }
}

fn set(object: &mut Value, path: &[String], value: Option<Value>) {
    let (Some(members), [key, rest @ ..]) = (object.as_object_mut(), path) else { return };
    match (rest, value) {
        ([], Some(value)) => drop(members.insert(key.clone(), value)),
        ([], None) => drop(members.remove(key)),
        (_, value) => set(members.entry(key).or_insert(json!({})), rest, value),
    }
}

fn is_mirrorable(value: &Value) -> bool {
    value.is_string() || value.is_i64() || value.is_boolean()
}

pub(super) const MATCHES_BODY: Check = Check {
    id: "headers/param-matches-body",
    title: "An `Mcp-Param` header that differs from its argument is refused",
    sends: "A call of a tool that uses x-mcp-header, with another value in the header.",
    fix: "Compare each such header with its argument before the tool runs.",
    run: run!(matches_body),
    ..CUSTOM_HEADERS
};

async fn matches_body(cx: &Cx) -> Verdict {
    let argument = Argument::find(cx, is_mirrorable)?;
    let other = match &argument.value {
        Value::Bool(value) => (!value).to_string(),
        Value::Number(value) => (value.as_i64().unwrap_or_default() ^ 1).to_string(),
        _ => "mcpgrill-other".to_owned(),
    };
    expect_mismatch(&argument.usual_call(cx).header(&argument.header, other).await)
}

pub(super) const REQUIRED: Check = Check {
    id: "headers/param-required",
    title: "A mirrored argument without its header is refused",
    sends: "A call of a tool that uses x-mcp-header, with the argument but not its header.",
    fix: "Walk the marked arguments, not the headers that arrived, so that a missing header shows.",
    run: run!(required),
    ..CUSTOM_HEADERS
};

async fn required(cx: &Cx) -> Verdict {
    let argument = Argument::find(cx, is_mirrorable)?;
    expect_mismatch(&argument.usual_call(cx).without_header(&argument.header).await)
}

pub(super) const ABSENT_OK: Check = Check {
    id: "headers/param-absent-ok",
    title: "No header is demanded for an argument that is omitted or null",
    sends: "Calls with a mirrored argument left out and set to null, without its header.",
    passes: "Any answer but error -32020.",
    fix: "Expect the header only where the argument has a value.",
    run: run!(absent_ok),
    ..CUSTOM_HEADERS
};

async fn absent_ok(cx: &Cx) -> Verdict {
    let argument = Argument::find(cx, is_mirrorable)?;
    expect_no_mismatch(&argument.call(cx, None).await)?;
    expect_no_mismatch(&argument.call(cx, Some(Value::Null)).await)
}

pub(super) const DECODED: Check = Check {
    id: "headers/param-base64-decoded",
    title: "An `Mcp-Param` value in base64 is decoded before it is compared",
    clauses: &[must(V2026_07_28, VALUE_ENCODING)],
    sends: "A call whose mirrored argument is not ASCII, so that its header is `=?base64?…?=`.",
    passes: "Any answer but error -32020.",
    fix: "Strip `=?base64?` and `?=`, and decode what is between them as UTF-8.",
    run: run!(decoded),
    ..CUSTOM_HEADERS
};

async fn decoded(cx: &Cx) -> Verdict {
    expect_no_mismatch(&Argument::find(cx, Value::is_string)?.call(cx, Some(json!(NON_ASCII))).await)
}

pub(super) const INVALID_CHARACTERS: Check = Check {
    id: "headers/param-invalid-characters",
    title: "An `Mcp-Param` header with illegal characters is refused",
    needs: &[Need::Capability("tools"), Need::Passed(MATCHES_BODY.id), Need::Passed(DECODED.id)],
    sends: "Calls whose header repeats the argument as raw UTF-8, as raw Latin-1, and as broken base64.",
    passes: "HTTP 400, with error -32020 or from the HTTP layer with no JSON-RPC body.",
    fix: "Accept only visible ASCII, spaces and tabs in the header, and refuse base64 that does not decode.",
    run: run!(invalid_characters),
    ..CUSTOM_HEADERS
};

async fn invalid_characters(cx: &Cx) -> Verdict {
    let argument = Argument::find(cx, Value::is_string)?;
    let cases = [
        (NON_ASCII, NON_ASCII.as_bytes()),
        (NON_ASCII, NON_ASCII_IN_LATIN_1),
        (BROKEN_BASE64, BROKEN_BASE64.as_bytes()),
    ];
    for (in_body, in_header) in cases {
        let reply = argument.call(cx, Some(json!(in_body))).header(&argument.header, in_header).await;
        if reply.status() != Some(400) || reply.message.is_some() {
            expect_mismatch(&reply)?;
        }
    }
    Ok(())
}

pub(super) const INTEGERS_NUMERIC: Check = Check {
    id: "headers/param-integers-numeric",
    title: "An integer `Mcp-Param` header is compared by value",
    clauses: &[should(V2026_07_28, "basic/transports/streamable-http#server-validation")],
    sends: "A call whose header repeats an integer argument with `.0` after it.",
    passes: "Any answer but error -32020.",
    fix: "Parse the header as a number where the argument is one.",
    run: run!(integers_numeric),
    ..CUSTOM_HEADERS
};

async fn integers_numeric(cx: &Cx) -> Verdict {
    let argument = Argument::find(cx, Value::is_i64)?;
    expect_no_mismatch(&argument.usual_call(cx).header(&argument.header, format!("{}.0", argument.value)).await)
}
