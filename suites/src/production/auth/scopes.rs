//! What a token with too few scopes, or a broader one, gets.

use super::gate::{Challenge, Gate, Guarded, bearing, is_served};
use super::{ERROR_HANDLING, documents};
use crate::prelude::*;
use crate::production::blocked_by;
use crate::production::calls::heard;

pub const CHECKS: &[Check] = &[INSUFFICIENT, CHALLENGE, COMPLETE, HIERARCHY];

const RUNTIME_ERRORS: &str = "basic/authorization/index#runtime-insufficient-scope-errors";

/// What the request that needs a scope gets under `token`, once the valid token has had it served.
async fn scoped_request(cx: &Cx, gate: Gate, token: &str) -> Result<Reply, Stop> {
    let mut request = gate.request;
    if cx.target().probes.contains_key("scoped") {
        request = Guarded::call(cx.probe("scoped")?);
        request.on(cx.session()).await.precondition()?;
    }
    let reply = request.attempt(cx, bearing(cx, token).await).await?;
    heard(&reply).map(|()| reply)
}

async fn under_narrow_token(cx: &Cx) -> Result<Reply, Stop> {
    let attempt = async {
        let gate = Gate::verifying(cx).await?;
        let reply = scoped_request(cx, gate, &cx.token(TokenKind::NarrowScope).await?).await?;
        if is_served(&reply) {
            // Only the user can say that this request needs more.
            cx.probe("scoped")?;
        }
        Ok(reply)
    };
    cx.once("narrow token", attempt).await
}

async fn scope_refusal(cx: &Cx) -> Result<Reply, Stop> {
    let reply = under_narrow_token(cx).await?;
    if reply.status() == Some(403) { Ok(reply) } else { Err(blocked_by(INSUFFICIENT.id)) }
}

const INSUFFICIENT: Check = Check {
    id: "auth/insufficient-scope-403",
    title: "A token that lacks a scope gets 403",
    clauses: &[must(V2025_03_26, ERROR_HANDLING)],
    sends: "probes.scoped, or else the protected request, with the narrow_scope token.",
    passes: "HTTP 403. A refusal within MCP only warns.",
    fix: "Check scopes after the token is verified, and answer 403 so that the client asks for more.",
    run: run!(insufficient),
    ..STREAMABLE
};

async fn insufficient(cx: &Cx) -> Verdict {
    let reply = under_narrow_token(cx).await?;
    let is_in_band = reply.message.is_some() && reply.is_refusal() && reply.status() != Some(401);
    if is_in_band { reply.expect_status(403).only_warns() } else { reply.expect_status(403) }
}

const CHALLENGE: Check = Check {
    id: "auth/scope-challenge",
    title: "A refusal for lack of scope says which scopes to ask for, and where",
    clauses: &[should(V2025_11_25, RUNTIME_ERRORS)],
    sends: "A request with the narrow_scope token.",
    passes: "A Bearer challenge with error=\"insufficient_scope\", scope and resource_metadata.",
    fix: "Add those three parameters to the 403's WWW-Authenticate header.",
    run: run!(challenge),
    ..STREAMABLE
};

async fn challenge(cx: &Cx) -> Verdict {
    let reply = scope_refusal(cx).await?;
    let challenge = Challenge::of(&reply).ok_or_else(|| reply.fail_finding("a Bearer challenge", "none"))?;
    let error = challenge.get("error");
    ensure(error == Some("insufficient_scope"), "the error insufficient_scope", error.unwrap_or("none"))
        .showing(&reply)?;
    ["scope", "resource_metadata"].into_iter().try_for_each(|name| {
        ensure(challenge.get(name).is_some(), format!("{name} in the challenge"), "none").showing(&reply)
    })
}

const COMPLETE: Check = Check {
    id: "auth/scope-challenge-complete",
    title: "One challenge names every scope that the operation needs",
    clauses: &[should(V2026_07_28, RUNTIME_ERRORS)],
    sends: "The refused request again, with the narrow token's scopes and those that its challenge named.",
    passes: "Anything but a second 403.",
    fix: "Collect all missing scopes before answering, in place of refusing at the first.",
    run: run!(complete),
    ..STREAMABLE
};

async fn complete(cx: &Cx) -> Verdict {
    let first = scope_refusal(cx).await?;
    let challenge = Challenge::of(&first).filter(|challenge| challenge.scopes().next().is_some());
    let challenge = challenge.ok_or_else(|| blocked_by(CHALLENGE.id))?;
    let token = match (cx.token(TokenKind::SteppedUp).await, cx.server().fixtures().issuer()) {
        (Err(_), Some(issuer)) => {
            let scopes: Vec<_> =
                issuer.settings.narrow_scopes.iter().map(String::as_str).chain(challenge.scopes()).collect();
            let minted = issuer.mint(documents::endpoint(cx)?, json!({"scope": scopes.join(" ")}));
            minted.map_err(|cause| Stop::Error(cause.0))?
        }
        (given, _) => given?,
    };
    not_forbidden(cx, &token, "no second challenge").await.showing(&first)
}

const HIERARCHY: Check = Check {
    id: "auth/scope-hierarchy",
    title: "A broader scope satisfies the narrower ones that it implies",
    clauses: &[must(V2026_07_28, "basic/authorization/index#step-up-authorization-flow")],
    sends: "The request that needs a scope, with the broad_scope token.",
    passes: "Anything but 403.",
    fix: "Expand a token's scopes by the hierarchy before comparing them.",
    run: run!(hierarchy),
    ..STREAMABLE
};

async fn hierarchy(cx: &Cx) -> Verdict {
    Gate::verifying(cx).await?;
    not_forbidden(cx, &cx.token(TokenKind::BroadScope).await?, "service for the broader scope").await
}

async fn not_forbidden(cx: &Cx, token: &str, expected: &str) -> Verdict {
    let reply = scoped_request(cx, Gate::verifying(cx).await?, token).await?;
    reply.expect(reply.status() != Some(403), expected)?;
    reply.precondition().map(drop)
}
