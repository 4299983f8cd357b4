//! The HTTP headers of Streamable HTTP, and the mirroring of a stateless request into them.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::Value;

use crate::meta;
use crate::surface::Surface;

pub const SESSION_ID: &str = "mcp-session-id";
pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";
pub const LAST_EVENT_ID: &str = "last-event-id";
const EVENT_STREAM: &str = "text/event-stream";
pub const ACCEPT_BOTH: &str = "application/json, text/event-stream";

/// What a client sends with every request of this HTTP method.
pub fn usual(method: &Method) -> HeaderMap {
    let accepted = if method == Method::GET { EVENT_STREAM } else { ACCEPT_BOTH };
    let body = (method == Method::POST).then_some((CONTENT_TYPE, "application/json"));
    // With no Accept-Encoding, HTTP lets the server choose any coding.
    let all = [(ACCEPT, accepted), (ACCEPT_ENCODING, "identity")].into_iter().chain(body);
    all.map(|(name, value)| (name, HeaderValue::from_static(value))).collect()
}

pub fn is_event_stream(content_type: &[u8]) -> bool {
    let media_type = content_type.split(|byte| *byte == b';').next().unwrap_or_default();
    media_type.trim_ascii().eq_ignore_ascii_case(EVENT_STREAM.as_bytes())
}

/// The headers that repeat parts of a stateless `message`.
pub fn mirrored(message: &Value, surface: &Surface) -> HeaderMap {
    let params = &message["params"];
    let mut pairs = vec![
        (PROTOCOL_VERSION.to_owned(), &params["_meta"][meta::PROTOCOL_VERSION]),
        (METHOD.to_owned(), &message["method"]),
    ];
    match message["method"].as_str() {
        Some("resources/read") => pairs.push((NAME.to_owned(), &params["uri"])),
        Some("prompts/get") => pairs.push((NAME.to_owned(), &params["name"])),
        Some("tasks/get" | "tasks/update" | "tasks/cancel") => pairs.push((NAME.to_owned(), &params["taskId"])),
        Some("tools/call") => {
            pairs.push((NAME.to_owned(), &params["name"]));
            let tool = params["name"].as_str().and_then(|name| surface.tool(name));
            for (header, path) in tool.map(|tool| mirrored_arguments(&tool["inputSchema"])).unwrap_or_default() {
                pairs.push((header, path.iter().fold(&params["arguments"], |value, key| &value[key])));
            }
        }
        _ => {}
    }
    let header = |(name, value): (String, &Value)| {
        let text = match value {
            Value::String(text) => encode(text),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return None,
        };
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(text).ok()?))
    };
    pairs.into_iter().filter_map(header).collect()
}

/// The header name and property path of each argument that `x-mcp-header` marks.
pub fn mirrored_arguments(schema: &Value) -> Vec<(String, Vec<String>)> {
    let mut found = Vec::new();
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        let own = property["x-mcp-header"].as_str().map(|name| (format!("mcp-param-{name}"), Vec::new()));
        for (header, mut path) in own.into_iter().chain(mirrored_arguments(property)) {
            path.insert(0, key.clone());
            found.push((header, path));
        }
    }
    found
}

/// `text` as a header value: itself where that is safe, and otherwise [`wrapped`].
pub fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text.trim() == text;
    let looks_wrapped = text.starts_with("=?base64?") && text.ends_with("?=");
    if is_plain && !looks_wrapped { text.to_owned() } else { wrapped(text) }
}

pub fn wrapped(text: &str) -> String {
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::surface::Tool;

    #[test]
    fn nested_arguments_are_mirrored_and_unsafe_values_wrapped() {
        let place = json!({"properties": {"city": {"x-mcp-header": "City"}, "zip": {"x-mcp-header": "Zip"}}});
        let tool = Tool(json!({"name": "ship", "inputSchema": {"properties": {"to": place}}}));
        let call = json!({"method": "tools/call", "params": {"name": "ship", "arguments": {"to": {"city": "é"}}}});
        let headers = mirrored(&call, &Surface { tools: vec![tool], ..Surface::default() });
        assert_eq!(headers["mcp-name"], "ship");
        assert_eq!(headers["mcp-param-city"], "=?base64?w6k=?=");
        assert!(!headers.contains_key("mcp-param-zip"));
    }
}
