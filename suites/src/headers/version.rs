//! `MCP-Protocol-Version`.

use mcpgrill_protocol::headers::PROTOCOL_VERSION;

use super::expect_mismatch;
use crate::flawed_request::{Flawed, UNKNOWN_VERSION, plain_request};
use crate::prelude::*;
use crate::versioning::{Handshake, handshake};

const SOURCE: &str = "basic/transports/streamable-http#protocol-version-header";

pub(super) const BAD: Check = Check {
    id: "headers/bad-version-400",
    title: "An unknown or malformed version gets HTTP 400",
    clauses: &[must(V2025_06_18, SOURCE), must(V2026_07_28, SOURCE)],
    sends: "A request whose version header says 1999-01-01, as from 2026-07-28 on its `_meta` does too.",
    passes: "HTTP 400.",
    fix: "Compare the header with the versions that you serve before handling the request.",
    run: run!(bad),
    ..STREAMABLE
};

async fn bad(cx: &Cx) -> Verdict {
    if cx.revision.is_stateless() {
        return Flawed::UnknownVersion.without_context(cx).await?.expect_status(400);
    }
    for version in [UNKNOWN_VERSION, "not-a-version"] {
        cx.session().noop().header(PROTOCOL_VERSION, version).broken().await.expect_status(400)?;
    }
    Ok(())
}

pub(super) const ABSENT: Check = Check {
    id: "headers/absent-version",
    title: "A request with no version header is read as an old one, or refused",
    clauses: &[should(V2025_06_18, SOURCE), must(V2026_07_28, SOURCE)],
    sends: "Sound requests without MCP-Protocol-Version.",
    passes: "Service as 2025-03-26 or the agreed revision, or HTTP 400 from a server that has dropped 2025-03-26. \
             A 2026-07-28 request may always get 400 with error -32020, and is never served as 2026-07-28.",
    fix: "Fall back to the session's revision or 2025-03-26, and refuse a 2026-07-28 request that lacks the header.",
    run: run!(absent),
    ..STREAMABLE
};

async fn absent(cx: &Cx) -> Verdict {
    let without_header = |call: Call| call.without_header(PROTOCOL_VERSION).broken();
    if cx.revision.is_stateless() {
        return refused_or_read_as_old(cx, V2025_03_26, without_header).await;
    }
    let reply = without_header(plain_request(cx, cx.session())).await;
    if reply.is_result() || (reply.status() == Some(400) && !speaks_as_old_as(cx, V2025_03_26).await?) {
        return Ok(());
    }
    plain_request(cx, cx.session()).await.precondition()?;
    Err(reply.fail("the usual result"))
}

pub(super) const MATCHES_BODY: Check = Check {
    id: "headers/version-matches-body",
    title: "A version header that differs from `_meta` is refused",
    clauses: &[must(V2026_07_28, SOURCE)],
    sends: "Requests with another version in the header than in `_meta`, each way round.",
    passes: "HTTP 400 with error -32020, or -32022 for an unknown version. An old header may get old service.",
    fix: "Compare the two before you look at either.",
    run: run!(matches_body),
    ..STREAMABLE
};

async fn matches_body(cx: &Cx) -> Verdict {
    let in_use = cx.revision.as_str();
    // A date to come, since a server of both kinds may hand any earlier one to its older half.
    for (in_header, in_body) in [("2099-01-01", in_use), (in_use, "2099-01-01")] {
        let request = plain_request(cx, cx.session()).meta(meta::PROTOCOL_VERSION, json!(in_body));
        let reply = request.header(PROTOCOL_VERSION, in_header).broken().await;
        if reply.error_code() != Some(UNSUPPORTED_VERSION) {
            expect_mismatch(&reply)?;
        }
    }
    let old = Revision::NEWEST_HANDSHAKE;
    refused_or_read_as_old(cx, old, |call| call.header(PROTOCOL_VERSION, old.as_str()).broken()).await
}

/// Judges stateless requests whose headers, once `disguise` has changed them, are those of a client of `old`.
async fn refused_or_read_as_old(cx: &Cx, old: Revision, disguise: impl Fn(Call) -> Call) -> Verdict {
    let has_new_form = |reply: &Reply| reply.result().get("resultType").is_some();
    for request in [plain_request(cx, cx.session()), cx.session().request("server/discover", json!({}))] {
        let reply = disguise(request.clone()).await;
        if expect_mismatch(&reply).is_ok() || reply.error_code() == Some(UNSUPPORTED_VERSION) {
            continue;
        }
        if !speaks_as_old_as(cx, old).await? {
            return expect_mismatch(&reply);
        }
        // Some servers give old clients the new members too, and then these prove nothing.
        let as_old_client = request.id(cx.session().next_id()).edit(|message| message["params"] = json!({}));
        if has_new_form(&reply) && !has_new_form(&disguise(as_old_client).await) {
            let expected = format!("HTTP 400 with error -32020, or service as {old}");
            return Err(reply.fail_finding(expected, format!("service as {}", cx.revision)));
        }
    }
    Ok(())
}

async fn speaks_as_old_as(cx: &Cx, old: Revision) -> Result<bool, Stop> {
    Ok(matches!(handshake(cx, old).await?, Handshake::Agreed(version) if version.as_str() <= old.as_str()))
}
