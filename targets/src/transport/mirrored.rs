//! The headers in which a stateless request repeats parts of its body.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderMap;
use serde_json::Value;

use crate::protocol::meta;
use crate::rpc::{Error, HEADER_MISMATCH};
use crate::settings::Settings;

pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";

/// Refuses a request whose headers do not say what its body says.
pub fn validate(headers: &HeaderMap, message: &Value, settings: &Settings) -> Result<(), Error> {
    let params = &message["params"];
    let version = &params["_meta"][meta::PROTOCOL_VERSION];
    // A body with no version is refused for that, further in.
    if !version.is_null() {
        matches(headers, PROTOCOL_VERSION, version)?;
    }
    if message["method"].is_string() && !version.is_null() {
        matches(headers, "mcp-method", &message["method"])?;
    }
    match message["method"].as_str() {
        Some("resources/read") if params["uri"].is_string() => matches(headers, "mcp-name", &params["uri"]),
        Some("tasks/get" | "tasks/update" | "tasks/cancel") if !version.is_null() && params["taskId"].is_string() => {
            matches(headers, "mcp-name", &params["taskId"])
        }
        Some("prompts/get" | "tools/call") if params["name"].is_string() => {
            matches(headers, "mcp-name", &params["name"])?;
            let tool =
                settings.tools.iter().find(|tool| message["method"] == "tools/call" && params["name"] == tool.name());
            tool.map_or(Ok(()), |tool| arguments_match(headers, &tool.definition["inputSchema"], &params["arguments"]))
        }
        _ => Ok(()),
    }
}

fn arguments_match(headers: &HeaderMap, schema: &Value, arguments: &Value) -> Result<(), Error> {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(name) = property["x-mcp-header"].as_str() {
            matches(headers, &format!("mcp-param-{name}"), &arguments[key])?;
        }
        arguments_match(headers, property, &arguments[key])?;
    }
    Ok(())
}

fn matches(headers: &HeaderMap, name: &str, in_body: &Value) -> Result<(), Error> {
    let in_header = headers.get(name).map(|value| value.to_str().ok().and_then(decode));
    let is_same = match (in_header, in_body) {
        (None, Value::Null | Value::Array(_) | Value::Object(_)) => true,
        (Some(Some(text)), Value::String(expected)) => text == *expected,
        (Some(Some(text)), Value::Number(expected)) => text.parse().ok() == expected.as_f64(),
        (Some(Some(text)), Value::Bool(expected)) => text.parse() == Ok(*expected),
        _ => false,
    };
    if is_same {
        Ok(())
    } else {
        Err(Error::new(HEADER_MISMATCH, format!("The {name} header does not match the body")))
    }
}

fn decode(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(wrapped) => String::from_utf8(BASE64_STANDARD.decode(wrapped).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}
