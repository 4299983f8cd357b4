//! `Origin`, by which a server tells that a web page is calling it.

use super::streams::soon;
use crate::flawed_request::plain_request;
use crate::prelude::*;
use crate::production::is_loopback;

const SOURCE: &str = "basic/transports/streamable-http#security-endpoint";
const FOREIGN: &str = "http://mcpgrill.invalid";
/// These get past a test of how the origin begins.
const LOOKALIKES: [&str; 2] = ["http://localhost.mcpgrill.invalid", "http://127.0.0.1.mcpgrill.invalid"];

pub(super) const VALIDATED: Check = Check {
    id: "http/origin-validated",
    title: "A request from a foreign Origin is refused",
    clauses: &[must(V2024_11_05, SOURCE), must(V2025_03_26, SOURCE)],
    transports: HTTP_OR_SSE,
    sends: "POSTs and a GET whose Origin is a foreign site, some named like localhost, and one with that Host too.",
    passes: "Any HTTP error status. Service fails only on loopback, since a public server may allow every origin. \
             Serving an Origin that matches Host only warns.",
    fix: "Compare Origin, where present, with a list of whole origins; SDKs call this DNS rebinding protection.",
    run: run!(validated),
    ..CHECK
};

async fn validated(cx: &Cx) -> Verdict {
    for reply in from_foreign_origins(cx).await {
        match reply.status() {
            Some(400..) if !reply.is_throttled() => {}
            Some(status @ 200..300) if is_on_loopback(cx) => {
                return Err(reply.fail_finding("an HTTP error status", format!("HTTP {status}")));
            }
            Some(200..300) => {
                return Err(Stop::untested("a public server may allow every origin: test it on 127.0.0.1"));
            }
            _ => return Err(Stop::untested(format!("a request with a foreign Origin got {reply}"))),
        }
    }
    rebinding_refused(cx).await
}

/// After DNS rebinding a page's name is in `Host` too. It only warns, since no rule asks for a test of `Host`.
async fn rebinding_refused(cx: &Cx) -> Verdict {
    // A proxy in front of a public server routes by `Host`.
    if !is_on_loopback(cx) {
        return Ok(());
    }
    let request = plain_request(cx, &spare_session(cx).await).header("host", FOREIGN.trim_start_matches("http://"));
    let reply = request.header("origin", FOREIGN).broken().await;
    reply
        .expect(!matches!(reply.status(), Some(200..300)), "an HTTP error status, even where Host matches Origin")
        .only_warns()
}

fn is_on_loopback(cx: &Cx) -> bool {
    cx.server().endpoint().is_some_and(|endpoint| is_loopback(endpoint.url()))
}

/// A server that bears only one client is asked in the shared session.
async fn spare_session(cx: &Cx) -> Session {
    cx.fresh_session().await.unwrap_or_else(|_| cx.session().clone())
}

pub(super) const FORBIDDEN: Check = Check {
    id: "http/origin-403",
    title: "The refusal of a foreign Origin has status 403",
    clauses: &[must(V2025_11_25, SOURCE)],
    sends: "POSTs whose Origin is a foreign site, and which are otherwise sound.",
    passes: "HTTP 403, with any body.",
    fix: "Answer 403 where the Origin test fails.",
    run: run!(forbidden),
    ..STREAMABLE
};

async fn forbidden(cx: &Cx) -> Verdict {
    let mut refusals = from_foreign_origins(cx).await;
    refusals.retain(|reply| reply.exchange.uses(&Method::POST) && reply.status() >= Some(400));
    if refusals.is_empty() {
        return Err(Stop::untested("the server refused no foreign Origin"));
    }
    refusals.iter().try_for_each(|reply| reply.expect_status(403))
}

async fn from_foreign_origins(cx: &Cx) -> Vec<Reply> {
    let from = |origin: &str, call: Call| call.header("origin", origin).broken();
    let setup = async {
        let session = spare_session(cx).await;
        let mut replies = Vec::new();
        for origin in [FOREIGN].into_iter().chain(LOOKALIKES) {
            replies.push(from(origin, plain_request(cx, &session)).await);
        }
        if cx.revision.is_stateless() {
            return replies;
        }
        let get = from(FOREIGN, session.http(Method::GET)).send();
        if soon(&session, |_| get.exchange.head().is_some()).await {
            replies.push(get.head().await);
        }
        get.disconnect();
        if cx.transport == Transport::Http
            && let Ok(newcomer) = cx.connect(&cx.options()).await
        {
            let greeting = from(FOREIGN, newcomer.initialize(cx.revision.as_str())).await;
            // Taking up the session id, if one was given, lets the session be ended.
            let _ = newcomer.adopt(greeting.clone());
            replies.insert(0, greeting);
        }
        replies
    };
    cx.once("foreign origins", setup).await
}
