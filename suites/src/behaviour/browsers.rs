//! A server that lets pages in gives them all that they need.

use mcpgrill_protocol::headers::SESSION_ID;

use super::WARNING;
use crate::prelude::*;

const ALLOWED_ORIGIN: &str = "access-control-allow-origin";
/// Where the MCP Inspector's page is served.
const PAGE: &str = "http://localhost:6274";

pub(super) const CORS_COMPLETE: Check = Check {
    id: "behaviour/cors-complete",
    title: "A server that allows a page's origin lets it use the protocol's headers",
    clauses: WARNING,
    sends: "A no-op with a local Origin and, if the answer allows that origin, the preflight that a browser would send.",
    passes: "The session's id is exposed, and the preflight succeeds and allows each `mcp-` header. Otherwise it only warns.",
    fix: "Expose Mcp-Session-Id, allow it and MCP-Protocol-Version, and answer OPTIONS before authentication.",
    run: run!(cors_complete),
    ..STREAMABLE
};

async fn cors_complete(cx: &Cx) -> Verdict {
    let session = cx.session();
    let answer = session.noop().header("origin", PAGE).broken().await;
    if !answer.is_success() || answer.header(ALLOWED_ORIGIN).is_none() {
        return Err(Stop::not_applicable("the server allows no local page's origin"));
    }
    let is_exposed = session.session_id().is_none() || names(&answer, "access-control-expose-headers", SESSION_ID);
    ensure(is_exposed, "Mcp-Session-Id in Access-Control-Expose-Headers", "a page cannot read its session's id")
        .only_warns()?;

    let sent = answer.exchange.http.iter().flat_map(|request| request.headers.keys()).map(|name| name.as_str());
    let (mut asked, mut preflight) = (Vec::new(), session.http(Method::OPTIONS).broken());
    for name in sent {
        preflight = preflight.without_header(name);
        asked.extend(name.starts_with("mcp-").then_some(name));
    }
    asked.sort_unstable();
    let preflight = preflight.header("origin", PAGE).header("access-control-request-method", "POST");
    let reply = preflight.header("access-control-request-headers", asked.join(",")).await;
    reply.expect(reply.status().is_some_and(|status| status < 300), "a preflight that succeeds").only_warns()?;
    let refused = asked.iter().find(|name| !names(&reply, "access-control-allow-headers", name));
    let failure = |name| reply.fail_finding("each `mcp-` header in Access-Control-Allow-Headers", format!("no {name}"));
    refused.map(failure).map_or(Ok(()), Err).only_warns()
}

/// Whether the list in `header` covers `name`.
fn names(reply: &Reply, header: &str, name: &str) -> bool {
    let lines = reply.exchange.head().into_iter().flat_map(|head| head.headers.get_all(header));
    let mut listed = lines.filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(',')).map(str::trim);
    listed.any(|listed| listed == "*" || listed.eq_ignore_ascii_case(name))
}
