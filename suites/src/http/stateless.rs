//! The statuses of 2026-07-28, and how a server with no other revision treats what older clients send.

use mcpgrill_protocol::headers::{LAST_EVENT_ID, SESSION_ID};

use crate::errors::unknown_method;
use crate::flawed_request::{Flawed, plain_request};
use crate::prelude::*;
use crate::stateless::{REQUIRED_META, served_as_usual};
use crate::versioning::stateless_only;

const EARLIER_REVISIONS: Check = Check {
    clauses: &[should(V2026_07_28, "basic/transports/streamable-http#earlier-streamable-http-revisions")],
    ..STREAMABLE
};

pub(super) const UNKNOWN_METHOD_404: Check = Check {
    id: "http/unknown-method-404",
    title: "An unknown method gets HTTP 404 with error -32601",
    clauses: &[must(V2026_07_28, "basic/transports/streamable-http#protocol-version-header")],
    sends: "A request for a method that no server has, with matching headers.",
    passes: "Both the status and the code, by which a client tells this from a wrong URL.",
    fix: "Look the method up before you commit to status 200.",
    run: run!(unknown_method_404),
    ..STREAMABLE
};

async fn unknown_method_404(cx: &Cx) -> Verdict {
    let reply = unknown_method(cx).await;
    reply.expect_status(404)?;
    reply.expect_error(METHOD_NOT_FOUND)
}

pub(super) const MISSING_META_400: Check = Check {
    id: "http/missing-meta-400",
    title: "A request that lacks a required `_meta` field gets HTTP 400",
    clauses: &[must(V2026_07_28, "basic/index#meta")],
    sends: "A request with the usual headers whose `_meta` lacks clientCapabilities.",
    passes: "HTTP 400.",
    fix: "Validate `_meta` before you commit to status 200.",
    run: run!(missing_meta_400),
    ..STREAMABLE
};

async fn missing_meta_400(cx: &Cx) -> Verdict {
    match Flawed::NoCapabilities.without_context(cx).await? {
        reply if reply.is_result() => Err(Stop::untested(format!("fix {} first", REQUIRED_META.id))),
        reply => reply.expect_status(400),
    }
}

pub(super) const LEGACY_VERBS_405: Check = Check {
    id: "http/legacy-verbs-405",
    title: "A server with no handshake answers GET and DELETE with HTTP 405",
    sends: "A GET and a DELETE.",
    passes: "HTTP 405 to both.",
    fix: "Route POST alone, and answer any other method with 405.",
    run: run!(legacy_verbs_405),
    ..EARLIER_REVISIONS
};

async fn legacy_verbs_405(cx: &Cx) -> Verdict {
    stateless_only(cx).await?;
    for method in [Method::GET, Method::DELETE] {
        cx.session().http(method).broken().send().head().await.expect_status(405)?;
    }
    Ok(())
}

pub(super) const SESSION_HEADER_IGNORED: Check = Check {
    id: "http/session-header-ignored",
    title: "A server with no handshake neither reads nor gives session ids",
    sends: "A list request with a made-up Mcp-Session-Id.",
    passes: "The usual result, with no such header.",
    fix: "Remove the session look-up along with the handshake.",
    run: run!(session_header_ignored),
    ..EARLIER_REVISIONS
};

async fn session_header_ignored(cx: &Cx) -> Verdict {
    let reply = served_despite(cx, SESSION_ID).await?;
    ensure(reply.header(SESSION_ID).is_none(), "no session id in the reply", "a session id").showing(&reply)
}

pub(super) const LAST_EVENT_ID_IGNORED: Check = Check {
    id: "http/last-event-id-ignored",
    title: "A server with no handshake ignores `Last-Event-ID`",
    sends: "A list request with a made-up Last-Event-ID.",
    passes: "The usual result.",
    fix: "Remove resumption along with the handshake.",
    run: run!(last_event_id_ignored),
    ..EARLIER_REVISIONS
};

async fn last_event_id_ignored(cx: &Cx) -> Verdict {
    served_despite(cx, LAST_EVENT_ID).await.map(drop)
}

async fn served_despite(cx: &Cx, header: &str) -> Result<Reply, Stop> {
    stateless_only(cx).await?;
    served_as_usual(cx, plain_request(cx, cx.session()).header(header, "mcpgrill-made-up").broken()).await
}
