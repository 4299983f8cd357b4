//! `Mcp-Method` and `Mcp-Name`, which repeat the body for the sake of gateways.

use std::io;

use mcpgrill_core::wire::Endpoint;
use mcpgrill_protocol::headers::{METHOD, NAME, wrapped};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{VALIDATION, VALUE_ENCODING, expect_mismatch, expect_no_mismatch};
use crate::flawed_request::plain_request;
use crate::prelude::*;

const MADE_UP_NAME: &str = "mcpgrill-absent";

pub(super) const METHOD_REQUIRED: Check = Check {
    id: "headers/method-required",
    title: "A request without `Mcp-Method` is refused",
    sends: "A list request without the header.",
    fix: "Treat a missing header as one that does not match.",
    run: run!(method_required),
    ..VALIDATION
};

async fn method_required(cx: &Cx) -> Verdict {
    expect_mismatch(&plain_request(cx, cx.session()).without_header(METHOD).broken().await)
}

pub(super) const METHOD_MATCHES_BODY: Check = Check {
    id: "headers/method-matches-body",
    title: "An `Mcp-Method` that differs from the body is refused",
    sends: "A list request whose header names another method, and one whose header is in upper case.",
    fix: "Compare the header with the body's method, byte for byte.",
    run: run!(method_matches_body),
    ..VALIDATION
};

async fn method_matches_body(cx: &Cx) -> Verdict {
    let request = || plain_request(cx, cx.session()).broken();
    let shouted = request().to_json()["method"].as_str().unwrap_or_default().to_ascii_uppercase();
    for method in [Listing::TEMPLATES.method, &shouted] {
        expect_mismatch(&request().header(METHOD, method).await)?;
    }
    Ok(())
}

/// A harmless request that carries `Mcp-Name`.
struct Named {
    call: Call,
    name: String,
}

/// One for each such method that the server declares, for a listed item where that is safe.
async fn named_requests(cx: &Cx) -> Result<Vec<Named>, Stop> {
    let surface = cx.surface();
    let first = |items: &[Value], key| items.first().and_then(|item| item[key].as_str()).map(str::to_owned);
    let tool_call = cx.ok_call().await.map_or_else(|_| json!({"name": MADE_UP_NAME}), |probe| probe.params());
    let uri = first(&surface.resources, "uri").unwrap_or(format!("test://{MADE_UP_NAME}"));
    let prompt = first(&surface.prompts, "name").unwrap_or(MADE_UP_NAME.to_owned());
    let all = [
        ("resources", "resources/read", "uri", json!({"uri": uri})),
        ("prompts", "prompts/get", "name", json!({"name": prompt})),
        ("tools", "tools/call", "name", tool_call),
    ];
    let declared = all.into_iter().filter(|(capability, ..)| surface.declares(capability));
    let named = declared.map(|(_, method, key, params)| {
        let name = params[key].as_str().unwrap_or_default().to_owned();
        Named { call: cx.session().request(method, params).one_round().broken(), name }
    });
    let named: Vec<_> = named.collect();
    if named.is_empty() {
        Err(Stop::not_applicable("the server has no tools, prompts or resources"))
    } else {
        Ok(named)
    }
}

async fn name_refused(cx: &Cx, spoil: fn(Call) -> Call) -> Verdict {
    let mut verdict = Err(Stop::untested("name a quick call that succeeds: probes.ok = { tool = \"…\" }"));
    for Named { call, .. } in named_requests(cx).await? {
        let reply = spoil(call).await;
        // A request with two faults may get either error.
        if !matches!(reply.error_code(), Some(INVALID_PARAMS | METHOD_NOT_FOUND)) {
            verdict = Ok(expect_mismatch(&reply)?);
        }
    }
    verdict
}

pub(super) const NAME_REQUIRED: Check = Check {
    id: "headers/name-required",
    title: "A call, read or prompt request without `Mcp-Name` is refused",
    sends: "resources/read, prompts/get and tools/call, as far as they are declared, without the header.",
    fix: "Require the header on these three methods.",
    run: run!(name_refused, |call| call.without_header(NAME)),
    ..VALIDATION
};

pub(super) const NAME_MATCHES_BODY: Check = Check {
    id: "headers/name-matches-body",
    title: "An `Mcp-Name` that differs from the body is refused",
    sends: "resources/read, prompts/get and tools/call, as far as they are declared, with another name in the header.",
    fix: "Compare the header with `params.name` or `params.uri`, since a gateway may have authorized by the header.",
    run: run!(name_refused, |call| call.header(NAME, "mcpgrill-other")),
    ..VALIDATION
};

pub(super) const NAME_DECODED: Check = Check {
    id: "headers/name-base64-decoded",
    title: "An `Mcp-Name` in base64 is decoded before it is compared",
    clauses: &[must(V2026_07_28, VALUE_ENCODING)],
    sends: "Requests whose header holds the right name as `=?base64?…?=`.",
    passes: "Any answer but error -32020.",
    fix: "Strip `=?base64?` and `?=`, and decode what is between them as UTF-8.",
    run: run!(name_decoded),
    ..VALIDATION
};

async fn name_decoded(cx: &Cx) -> Verdict {
    for Named { call, name } in named_requests(cx).await? {
        expect_no_mismatch(&call.header(NAME, wrapped(&name)).await)?;
    }
    Ok(())
}

pub(super) const CASE_INSENSITIVE: Check = Check {
    id: "headers/names-case-insensitive",
    title: "Header names match in any letter case",
    clauses: &[must(V2026_07_28, "basic/transports/streamable-http#case-sensitivity")],
    sends: "A list request with the MCP header names in lower case, and again in upper case, over HTTP/1.1.",
    passes: "HTTP 200 both times.",
    fix: "Look headers up through the HTTP library, or lower their names first.",
    run: run!(case_insensitive),
    ..VALIDATION
};

async fn case_insensitive(cx: &Cx) -> Verdict {
    let lower = plain_request(cx, cx.session()).await;
    lower.precondition()?;
    let (Some(endpoint), Some(request)) = (cx.server().endpoint(), plain_request(cx, cx.session()).to_http_bytes())
    else {
        return Err(Stop::Error("there is no HTTP endpoint".to_owned()));
    };
    let request = with_upper_case_names(&request);
    match tokio::time::timeout(cx.target().limits.timeout, status_of(endpoint, &request)).await {
        Ok(Ok(200)) => Ok(()),
        Ok(Ok(status @ 400..=428)) => {
            Err(lower.fail_finding("HTTP 200 with these header names in upper case too", format!("HTTP {status}")))
        }
        _ => Err(Stop::untested("the request in upper case was neither served nor refused")),
    }
}

fn with_upper_case_names(request: &[u8]) -> Vec<u8> {
    let mut request = request.to_vec();
    for line in request.split_mut(|&byte| byte == b'\n').filter(|line| line.starts_with(b"mcp-")) {
        line.iter_mut().take_while(|byte| **byte != b':').for_each(u8::make_ascii_uppercase);
    }
    request
}

/// It goes below the HTTP client, which writes all names in lower case.
async fn status_of(endpoint: &Endpoint, request: &[u8]) -> io::Result<u16> {
    let mut socket = endpoint.connect().await?;
    socket.write_all(request).await?;
    socket.flush().await?;
    let mut start = *b"HTTP/1.1 000";
    socket.read_exact(&mut start).await?;
    let [.., hundreds, tens, ones] = start;
    http::StatusCode::from_bytes(&[hundreds, tens, ones]).map(u16::from).map_err(io::Error::other)
}
