//! Faults for the `headers/` checks. Most mend a header before the server can object to it.

use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, StatusCode};

use super::http::editing::{set, text};
use super::prelude::*;
use crate::orders::{Tool, tool};
use crate::protocol::{HANDSHAKE_REVISIONS, STATELESS, meta};
use crate::transport::http::{PROTOCOL_VERSION, SESSION_ID};

const METHOD: &str = "mcp-method";
const NAME: &str = "mcp-name";
const DEPOT: &str = "mcp-param-depot";
const SHELF: &str = "mcp-param-shelf";
const MIRRORING: &[&str] = &["mirroring"];

pub(super) const PROFILES: &[Profile] = &[Profile {
    name: "mirroring",
    about: "Has a tool whose arguments are repeated in headers",
    apply: |settings| settings.tools.push(stock_taking()),
    target: "probes.mirrored = { tool = 'take_stock', arguments = { depot = 'north', shelf = 42 } }",
}];

fn stock_taking() -> Tool {
    let depot = json!({"type": "string", "maxLength": 80, "x-mcp-header": "Depot", "description": "Where to count"});
    let shelf = json!({"type": "integer", "x-mcp-header": "Shelf", "description": "The shelf's number"});
    Tool::new("take_stock", "Orders a count of the stock. Use it when the books look wrong.", |_| {
        Box::pin(async { Ok(tool::text("The count is ordered.")) })
    })
    .taking(json!({"depot": depot, "shelf": shelf}), &[])
}

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "headers/bad-version-400",
        &[OnHeaders(|headers| {
            if headers.contains_key(SESSION_ID) && !HANDSHAKE_REVISIONS.contains(&text(headers, PROTOCOL_VERSION)) {
                headers.remove(PROTOCOL_VERSION);
            }
        })],
    )
    .only(&["2025-11-25"]),
    Fault::new(
        "headers/bad-version-400:status",
        &[OnHttpResponseTo(
            |request, _| text(request.headers(), PROTOCOL_VERSION).starts_with("19"),
            |response| *response.status_mut() = StatusCode::OK,
        )],
    )
    .only(&[STATELESS]),
    Fault::new(
        "headers/absent-version",
        &[OnHeadersFor(|headers, sent| fill(headers, PROTOCOL_VERSION, version(sent)))],
    )
    .only(&[STATELESS]),
    Fault::new(
        "headers/absent-version:refused",
        &[OnHttpResponseTo(
            |request, message| message["method"] == "tools/list" && !request.headers().contains_key(PROTOCOL_VERSION),
            |response| *response = StatusCode::BAD_REQUEST.into_response(),
        )],
    )
    .only(&["2025-11-25"]),
    Fault::new(
        "headers/version-matches-body",
        &[OnHeadersFor(|headers, sent| mend(headers, PROTOCOL_VERSION, version(sent)))],
    ),
    Fault::new("headers/method-required", &[OnHeadersFor(|headers, sent| fill(headers, METHOD, &sent["method"]))]),
    Fault::new("headers/method-matches-body", &[OnHeadersFor(|headers, sent| mend(headers, METHOD, &sent["method"]))]),
    Fault::new("headers/name-required", &[OnHeadersFor(|headers, sent| fill(headers, NAME, &sent["params"]["name"]))]),
    Fault::new(
        "headers/name-matches-body",
        &[OnHeadersFor(|headers, sent| mend(headers, NAME, &sent["params"]["uri"]))],
    ),
    Fault::new("headers/name-base64-decoded", &[OnHeaders(|headers| leave_wrapped(headers, NAME))]),
    Fault::new("headers/names-case-insensitive", &[OnSocket(hide_upper_case_names)]),
    Fault::new("headers/param-matches-body", &[OnHeadersFor(|headers, sent| mend(headers, DEPOT, depot(sent)))])
        .under(MIRRORING),
    Fault::new("headers/param-required", &[OnHeadersFor(|headers, sent| fill(headers, DEPOT, depot(sent)))])
        .under(MIRRORING),
    Fault::new(
        "headers/param-absent-ok",
        &[OnHeadersFor(|headers, sent| {
            if depot(sent).is_null() {
                set(headers, DEPOT, "expected");
            }
        })],
    )
    .under(MIRRORING),
    Fault::new("headers/param-base64-decoded", &[OnHeaders(|headers| leave_wrapped(headers, DEPOT))]).under(MIRRORING),
    Fault::new(
        "headers/param-invalid-characters",
        &[OnHeaders(|headers| {
            if let Some(raw) = headers.get(DEPOT).filter(|value| !value.as_bytes().is_ascii()).cloned() {
                set(headers, DEPOT, &wrapped(raw));
            }
        })],
    )
    .under(MIRRORING),
    Fault::new(
        "headers/param-integers-numeric",
        &[OnHeaders(|headers| {
            if text(headers, SHELF).contains('.') {
                set(headers, SHELF, "other text");
            }
        })],
    )
    .under(MIRRORING),
];

fn version(message: &Value) -> &Value {
    &message["params"]["_meta"][meta::PROTOCOL_VERSION]
}

fn depot(message: &Value) -> &Value {
    &message["params"]["arguments"]["depot"]
}

fn wrapped(value: impl AsRef<[u8]>) -> String {
    format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
}

/// Supplies a header that is missing.
fn fill(headers: &mut HeaderMap, name: &'static str, in_body: &Value) {
    if let Some(value) = in_body.as_str().filter(|_| !headers.contains_key(name)) {
        set(headers, name, value);
    }
}

/// Makes a header that is present say what the body says.
fn mend(headers: &mut HeaderMap, name: &'static str, in_body: &Value) {
    if let Some(value) = in_body.as_str().filter(|value| value.is_ascii() && headers.contains_key(name)) {
        set(headers, name, value);
    }
}

/// Wraps a wrapped value once more, so that the server's decoding leaves it as it came.
fn leave_wrapped(headers: &mut HeaderMap, name: &'static str) {
    if text(headers, name).starts_with("=?base64?") {
        set(headers, name, &wrapped(text(headers, name)));
    }
}

fn hide_upper_case_names(bytes: &mut [u8]) {
    for line in bytes.split_mut(|byte| *byte == b'\n').filter(|line| line.starts_with(b"MCP-")) {
        line[0] = b'X';
    }
}
