//! Whether a token is asked for, on every request and in the right place.

use mcpgrill_core::config::names_a_secret;

use super::gate::{AUTHORIZATION, Gate, anonymously, bearing, is_served, made_up_token};
use super::{ERROR_HANDLING, TOKEN_REQUIREMENTS, documents, gate};
use crate::prelude::*;
use crate::production::blocked_by;
use crate::production::calls::{allowed, call_marked, heard, refused, withholds};

pub const CHECKS: &[Check] = &[AUTHENTICATES, FRAMEWORK, MISSING, MALFORMED, EVERY_REQUEST, QUERY, NO_DATA];

const AUTHENTICATES: Check = Check {
    id: "http/authenticates",
    title: "Connections are authenticated",
    clauses: &[should(V2024_11_05, "basic/transports/streamable-http#security-endpoint")],
    transports: HTTP_OR_SSE,
    sends: "A request that works with the credentials given, without them.",
    passes: "Any refusal. An open server earns a note at most, and none on loopback.",
    fix: "Put a token check in front of the endpoint.",
    run: run!(authenticates),
    ..CHECK
};

async fn authenticates(cx: &Cx) -> Verdict {
    let (url, expected) = (documents::endpoint(cx)?, "a refusal of a caller with no credentials");
    if url.query_pairs().any(|(name, _)| names_a_secret(&name)) {
        return Err(Stop::untested("the URL itself may hold the credential; give it as a header"));
    }
    if cx.target().cert.is_some() && !gate::has_credentials(cx.target()) {
        return Err(Stop::untested(
            "the client certificate may be the credential; see that a run without --cert is refused",
        ));
    }
    if gate::has_credentials(cx.target()) {
        let gate = Gate::of(cx).await?;
        if !is_served(&gate.anonymous) || gate.is_meant_to_guard(cx) {
            return refused(&gate.anonymous, expected);
        }
    }
    if documents::is_loopback(url) {
        return Err(gate::open());
    }
    ensure(false, expected, "the server is open to whoever can reach it").only_notes()
}

const FRAMEWORK: Check = Check {
    id: "auth/follows-framework",
    title: "A server that authorizes its callers uses the OAuth framework",
    clauses: &[should(V2025_03_26, "basic/authorization/index#protocol-requirements")],
    sends: "A request with no credentials, and GETs for the well-known OAuth metadata.",
    passes: "Metadata, or a Bearer challenge from a server that takes OAuth tokens.",
    fix: "Accept OAuth access tokens and publish protected-resource metadata, so that any client can sign in.",
    run: run!(follows_framework),
    ..STREAMABLE
};

async fn follows_framework(cx: &Cx) -> Verdict {
    let gate = Gate::closed(cx).await?;
    let advertises = gate.advertises(cx).await;
    if !advertises {
        gate.refuses_strangers(cx)?;
    }
    ensure(advertises, "OAuth metadata, or a challenge that leads to it", "neither").showing(&gate.anonymous)
}

const MISSING: Check = Check {
    id: "auth/missing-token-401",
    title: "A protected request with no token gets 401",
    clauses: &[must(V2025_03_26, ERROR_HANDLING)],
    sends: "probes.protected, or else any request that works with a token, without one.",
    passes: "HTTP 401 with any body.",
    fix: "Check the token before the request reaches MCP, and answer 401 where there is none.",
    run: run!(missing),
    ..STREAMABLE
};

async fn missing(cx: &Cx) -> Verdict {
    let gate = Gate::oauth(cx).await?;
    if !gate.is_meant_to_guard(cx) {
        gate.refuses_strangers(cx)?;
    }
    gate.anonymous.expect_status(401)
}

const MALFORMED: Check = Check {
    id: "auth/malformed-request-400",
    title: "A malformed authorization request gets 400",
    clauses: &[must(V2025_03_26, ERROR_HANDLING)],
    sends: "Authorization: Bearer, with no token after it.",
    passes: "HTTP 400 or 401.",
    fix: "Do not assume that the header has two parts.",
    run: run!(malformed),
    ..STREAMABLE
};

async fn malformed(cx: &Cx) -> Verdict {
    let gate = Gate::verifying(cx).await?;
    gate.refuses_strangers(cx)?;
    let strip = anonymously(cx).await;
    let reply = gate.request.attempt(cx, |call| strip(call).header(AUTHORIZATION, "Bearer")).await?;
    if reply.status() == gate.anonymous.status() && reply.status() != Some(401) {
        return Err(blocked_by(MISSING.id));
    }
    reply.expect(matches!(reply.status(), Some(400 | 401)), "HTTP 400 or 401")
}

const EVERY_REQUEST: Check = Check {
    id: "auth/every-request-checked",
    title: "The token is verified on every request, whatever came before",
    clauses: &[must(V2025_03_26, TOKEN_REQUIREMENTS)],
    sends: "After a served request, the same again in the same session with no token, and with an expired one.",
    passes: "HTTP 401 for each.",
    fix: "Verify the token for each HTTP request, and not once for each session or connection.",
    run: run!(every_request),
    ..STREAMABLE
};

async fn every_request(cx: &Cx) -> Verdict {
    let gate = Gate::oauth(cx).await?;
    gate.refuses_strangers(cx)?;
    gate.anonymous.expect_status(401).map_err(|_| blocked_by(MISSING.id))?;
    let session = cx.fresh_session().await?;
    gate.request.on(&session).await.precondition()?;
    anonymously(cx).await(gate.request.on(&session)).await.expect_status(401)?;
    let Ok(expired) = cx.token(TokenKind::Expired).await else { return Ok(()) };
    let reply = bearing(cx, &expired).await(gate.request.on(&session)).await;
    // A server that takes this token from a new client too has another fault.
    if is_served(&reply) && !is_served(&gate.request.attempt(cx, bearing(cx, &expired).await).await?) {
        return Err(reply.fail("HTTP 401 for an expired token within a session"));
    }
    Ok(())
}

const QUERY: Check = Check {
    id: "auth/query-token-ignored",
    title: "A token in the URL's query grants nothing",
    clauses: &[must(V2025_03_26, TOKEN_REQUIREMENTS)],
    sends: "A valid throwaway token as the access_token parameter, with no Authorization header.",
    passes: "Any refusal.",
    fix: "Read the token from the Authorization header alone, since URLs end up in logs.",
    run: run!(query),
    ..STREAMABLE
};

async fn query(cx: &Cx) -> Verdict {
    let gate = Gate::oauth(cx).await?;
    gate.refuses_strangers(cx)?;
    let (mut url, strip) = (documents::endpoint(cx)?.clone(), anonymously(cx).await);
    url.query_pairs_mut().append_pair("access_token", &cx.token(TokenKind::Throwaway).await?);
    refused(&gate.request.attempt(cx, |call| strip(call).at(url.clone())).await?, "HTTP 401 or 400")
}

const NO_DATA: Check = Check {
    id: "auth/no-data-before-validation",
    title: "An unauthorized request is neither carried out nor given data",
    clauses: &[must(V2025_06_18, "basic/authorization/security-considerations#access-token-privilege-restriction")],
    sends: "A protected call with a made-up token in a live session, and policy.tenants.create in the same way.",
    passes: "No result in the body, whatever the status, and nothing created.",
    fix: "Finish validating the token before the handler starts.",
    run: run!(no_data),
    ..STREAMABLE
};

async fn no_data(cx: &Cx) -> Verdict {
    let gate = Gate::oauth(cx).await?;
    if !gate.request.is_tool_call() {
        cx.probe("protected")?;
    }
    if is_served(&gate.forged) {
        return Err(blocked_by("auth/invalid-token-401"));
    }
    let (session, made_up) = (cx.fresh_session().await?, made_up_token());
    let reply = bearing(cx, &made_up).await(gate.request.on(&session)).await;
    heard(&reply)?;
    reply.expect(!reply.is_success(), "no result for a made-up token")?;
    let tenants = cx.target().policy.tenants.as_ref();
    let Some((create, list)) = tenants.and_then(|tenants| tenants.create.as_ref().zip(tenants.list.as_ref())) else {
        return Ok(());
    };
    let marker = marker::new();
    bearing(cx, &made_up).await(call_marked(&session, allowed(cx, create)?, &marker)).await;
    withholds(
        &cx.session().call_tool(allowed(cx, list)?).await,
        &marker,
        "no trace of what a made-up token asked to create",
    )
}
