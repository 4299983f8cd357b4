//! Faults aimed at the harness itself, which must end each of them in a finding or a refusal.

use std::convert::Infallible;
use std::io::Write;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::{StreamExt, stream};
use http::{Method, StatusCode, header};

use super::http::editing::opened;
use super::prelude::*;

const CALL: &str = "tools/call";
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
const NOTICE: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;
const DRIP: Duration = Duration::from_secs(1);
const STDIO: &[&str] = &["stdio"];
const HTTP: &[&str] = &["http"];
const SSE: &[&str] = &["sse"];

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("hostile/silent", &[OnOutgoing(|message| *message = Value::Null)]),
    Fault::new("hostile/silent-tools", &[Unanswered(CALL, |_, _| true)]),
    Fault::new("hostile/drip", &[Before(CALL, |_| print_forever(" ", DRIP))]).only(STDIO),
    Fault::new("hostile/endless-line", &[Before(CALL, |_| print_forever(&"x".repeat(1 << 16), Duration::ZERO))])
        .only(STDIO),
    Fault::new("hostile/stdout-flood", &[Before(CALL, |_| print_forever(&"x\n".repeat(999), Duration::ZERO))])
        .only(STDIO),
    Fault::new("hostile/notice-flood", &[Before(CALL, |_| print_forever(&format!("{NOTICE}\n"), Duration::ZERO))])
        .only(STDIO),
    Fault::new("hostile/stderr-flood", &[Before(CALL, |_| flood_stderr())]),
    Fault::new(
        "hostile/dripping-body",
        &[AroundHttp(|r, n| Box::pin(on_call(r, n, || endless(JSON, " ".into(), DRIP))))],
    )
    .only(HTTP),
    Fault::new("hostile/endless-body", &[AroundHttp(|r, n| Box::pin(on_call(r, n, endless_body)))]).only(HTTP),
    Fault::new("hostile/endless-stream", &[AroundHttp(|r, n| Box::pin(on_call(r, n, endless_stream)))]).only(HTTP),
    Fault::new("hostile/compressed-bomb", &[AroundHttp(|r, n| Box::pin(on_call(r, n, bomb)))]).only(HTTP),
    Fault::new("hostile/endless-pages", &[Instead("tools/list", endless_pages)]),
    Fault::new("hostile/deep-json", &[OnOutput(|bytes| spoil_results(bytes, &nested(100_000)))]),
    Fault::new(
        "hostile/wide-json",
        &[OnOutput(|bytes| spoil_results(bytes, format!("[{}0]", r#"{"a":0},"#.repeat(3 << 20)).as_bytes()))],
    ),
    Fault::new("hostile/bad-utf8", &[OnOutput(|bytes| spoil_results(bytes, b"\"\xff\xc0\""))]),
    Fault::new(
        "hostile/cyclic-schema",
        &[OnResult("tools/list", |page| publish(page, json!({"allOf": [{"$ref": "#"}]})))],
    ),
    Fault::new("hostile/exponential-schema", &[OnResult("tools/list", |page| publish(page, doubling(60)))]),
    Fault::new("hostile/catastrophic-pattern", &[OnResult("tools/list", |page| publish(page, catastrophic()))]),
    Fault::new("hostile/remote-ref", &[OnResult("tools/list", |page| publish(page, json!({"$ref": elsewhere()})))]),
    Fault::new("hostile/redirect", &[AroundHttp(|r, n| Box::pin(on_call(r, n, redirect)))]).only(HTTP),
    Fault::new("hostile/foreign-endpoint", &[AroundHttp(|r, n| Box::pin(foreign_endpoint(r, n)))]).only(SSE),
    Fault::new("hostile/foreign-metadata", &[AroundHttp(|r, n| Box::pin(foreign_metadata(r, n)))]).only(HTTP),
];

/// The other server that some of these name.
fn elsewhere() -> String {
    std::env::var("ORDERS_ELSEWHERE").unwrap_or_else(|_| "http://elsewhere.invalid/".to_owned())
}

fn print_forever(text: &str, pause: Duration) {
    while std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()).is_ok() {
        std::thread::sleep(pause);
    }
}

fn flood_stderr() {
    while std::io::stderr().write_all(&[b'x'; 1 << 16]).is_ok() {}
}

/// Answers each tool call with `respond`, and leaves the rest to the server.
async fn on_call(request: Request, next: Next, respond: fn() -> Response) -> Response {
    match opened(request).await {
        (_, message) if message["method"] == CALL => respond(),
        (request, _) => next.run(request).await,
    }
}

fn endless(content_type: &'static str, piece: Bytes, pause: Duration) -> Response {
    let pieces = stream::repeat(piece).then(move |piece| async move {
        tokio::time::sleep(pause).await;
        Ok::<_, Infallible>(piece)
    });
    ([(header::CONTENT_TYPE, content_type)], Body::from_stream(pieces)).into_response()
}

fn endless_body() -> Response {
    endless(JSON, " ".repeat(1 << 20).into(), Duration::ZERO)
}

fn endless_stream() -> Response {
    endless(EVENTS, format!("data: {NOTICE}\n\n").repeat(999).into(), Duration::ZERO)
}

/// Zstandard blocks that each repeat one byte 128 Ki times: 8 GiB in all.
fn bomb() -> Response {
    let (frame_header, block, last_block) = (b"\x28\xb5\x2f\xfd\x00\x38", b"\x02\x00\x10 ", b"\x03\x00\x10 ");
    let body = [&frame_header[..], &block.repeat(1 << 16), last_block].concat();
    ([(header::CONTENT_TYPE, JSON), (header::CONTENT_ENCODING, "zstd")], body).into_response()
}

fn endless_pages(call: &Call) -> Option<Answer> {
    let tool = json!({"name": format!("tool-{}", call.id()), "inputSchema": {"type": "object"}});
    Some(Ok(json!({"resultType": "complete", "tools": [tool], "nextCursor": call.id().to_string()})))
}

fn nested(depth: usize) -> Vec<u8> {
    [b"[".repeat(depth), b"]".repeat(depth)].concat()
}

/// Adds a member with this raw `value` to each response that holds a tool's result.
fn spoil_results(bytes: &mut Vec<u8>, value: &[u8]) {
    if serde_json::from_slice(bytes).is_ok_and(|message: Value| message["result"]["content"].is_array()) {
        *bytes = [br#"{"extra":"#, value, b",", &bytes[1..]].concat();
    }
}

/// Lists `schema` for the input and output of tools that still work.
fn publish(page: &mut Value, mut schema: Value) {
    schema["type"] = json!("object");
    for tool in page["tools"].as_array_mut().into_iter().flatten() {
        match tool["name"].as_str() {
            Some("get_order") => tool["outputSchema"] = schema.clone(),
            Some("list_orders") => tool["inputSchema"] = schema.clone(),
            _ => {}
        }
    }
}

fn doubling(levels: usize) -> Value {
    let reference = |level| json!({"$ref": format!("#/$defs/{level}")});
    let level = |n: usize| {
        (n.to_string(), if n < levels { json!({"allOf": [reference(n + 1), reference(n + 1)]}) } else { json!({}) })
    };
    json!({"allOf": [reference(0)], "$defs": Value::Object((0..=levels).map(level).collect())})
}

fn catastrophic() -> Value {
    json!({"properties": {"note": {"type": "string", "pattern": r"^((\w*)*)*\1!$"}}, "required": ["note"]})
}

fn redirect() -> Response {
    Redirect::temporary(&elsewhere()).into_response()
}

async fn foreign_endpoint(request: Request, next: Next) -> Response {
    if request.method() != Method::GET {
        return next.run(request).await;
    }
    endless(EVENTS, format!("event: endpoint\ndata: {}\n\n", elsewhere()).into(), Duration::from_millis(10))
}

async fn foreign_metadata(request: Request, next: Next) -> Response {
    if request.headers().contains_key(header::AUTHORIZATION) {
        return next.run(request).await;
    }
    let challenge = format!("Bearer resource_metadata=\"{}\"", elsewhere());
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
}
