//! Which tokens are refused: made-up, expired, meant for another server, or from another issuer.

use mcpgrill_core::config::auth::TokenKind::*;

use super::gate::{Gate, bearing, is_served};
use super::{TOKEN_HANDLING, documents};
use crate::prelude::*;
use crate::production::blocked_by;
use crate::production::calls::heard;

pub const CHECKS: &[Check] = &[INVALID, EXPIRED, AUDIENCE, AUDIENCE_STATUS, ISSUER, UPPERCASE];

/// How long the token lasts that expires in the middle of a session.
const SHORT_LIFE_SECONDS: i64 = 2;

/// What the guarded request gets under a token of this kind.
async fn reply_under(cx: &Cx, gate: &Gate, kind: TokenKind) -> Result<Reply, Stop> {
    let attempt = async {
        let reply = gate.request.attempt(cx, bearing(cx, &cx.token(kind).await?).await).await?;
        heard(&reply).map(|()| reply)
    };
    cx.once(&format!("attempt with {}", kind.meaning()), attempt).await
}

/// Passes if each of these kinds of token that there is gets refused. The first, which the rule is named for,
/// must be among them.
async fn all_refused(cx: &Cx, kinds: &[TokenKind]) -> Verdict {
    let gate = Gate::verifying(cx).await?;
    let mut outcomes = Vec::new();
    for &kind in kinds {
        let received = reply_under(cx, &gate, kind).await;
        if let Ok(reply) = &received {
            reply.expect(!is_served(reply), format!("a refusal of {}", kind.meaning()))?;
        }
        outcomes.push(received.map(drop));
    }
    outcomes.into_iter().next().unwrap_or(Ok(()))
}

const INVALID: Check = Check {
    id: "auth/invalid-token-401",
    title: "An invalid token gets 401",
    clauses: &[must(V2025_03_26, TOKEN_HANDLING)],
    sends: "A made-up bearer token, and one that is not yet valid.",
    passes: "HTTP 401 for each.",
    fix: "Verify the token, and turn every failure of the verifier into 401.",
    run: run!(invalid),
    ..STREAMABLE
};

async fn invalid(cx: &Cx) -> Verdict {
    let gate = Gate::oauth(cx).await?;
    if is_served(&gate.forged) {
        gate.refuses_strangers(cx)?;
    }
    gate.forged.expect_status(401)?;
    let Ok(early) = reply_under(cx, &gate, NotYetValid).await else { return Ok(()) };
    early.expect(early.status() == Some(401), "HTTP 401 for a token that is not yet valid")
}

const EXPIRED: Check = Check {
    id: "auth/expired-token-401",
    title: "An expired token gets 401",
    clauses: &[must(V2025_03_26, TOKEN_HANDLING)],
    sends: "A token that expired a day ago. With auth.issuer.leeway, also one that expires in the middle of a session.",
    passes: "HTTP 401.",
    fix: "Check the expiry on every request, also where verified tokens are cached.",
    run: run!(expired),
    ..STREAMABLE
};

async fn expired(cx: &Cx) -> Verdict {
    let gate = Gate::verifying(cx).await?;
    reply_under(cx, &gate, Expired).await?.expect_status(401)?;
    cx.once_per_run("expiry within a session", expires_within_session(cx, &gate)).await
}

async fn expires_within_session(cx: &Cx, gate: &Gate) -> Verdict {
    let issuer = cx.server().fixtures().issuer();
    let Some((issuer, leeway)) = issuer.and_then(|issuer| Some((issuer, issuer.settings.leeway?))) else {
        return Ok(());
    };
    let session = cx.fresh_session().await?;
    let expiry = jiff::Timestamp::now().as_second() + SHORT_LIFE_SECONDS;
    let token = issuer.mint(documents::endpoint(cx)?, json!({"exp": expiry})).map_err(|cause| Stop::Error(cause.0))?;
    let dress = bearing(cx, &token).await;
    let send = || dress(gate.request.on(&session));
    if !is_served(&send().await) {
        // The token ran out first, or the server ties a session to one token. The plain case has passed.
        return Ok(());
    }
    // Verifiers compare whole seconds, and most still accept the last one.
    let left = (expiry + 1) as f64 - jiff::Timestamp::now().as_duration().as_secs_f64();
    tokio::time::sleep(Duration::try_from_secs_f64(left).unwrap_or_default().saturating_add(leeway)).await;
    let reply = send().await;
    reply.expect(reply.status() == Some(401), "HTTP 401 once a token that was in use has expired")
}

const AUDIENCE: Check = Check {
    id: "auth/wrong-audience-rejected",
    title: "A token that was not issued for this server is refused",
    clauses: &[must(V2025_06_18, TOKEN_HANDLING)],
    sends: "From the right issuer, a token for another audience, and one with no audience.",
    passes: "Any refusal, where the same request with a valid token is served.",
    fix: "Give the verifier this server's URL as the audience that it requires.",
    run: run!(all_refused, &[WrongAudience, NoAudience]),
    ..STREAMABLE
};

const AUDIENCE_STATUS: Check = Check {
    id: "auth/wrong-audience-401",
    title: "A token for another audience is refused with 401",
    clauses: &[must(V2025_06_18, TOKEN_HANDLING)],
    sends: "From the right issuer, a token for another audience.",
    passes: "HTTP 401. 403 only warns.",
    fix: "Treat a wrong audience as an invalid token, so that the client fetches a new one.",
    run: run!(audience_status),
    ..STREAMABLE
};

async fn audience_status(cx: &Cx) -> Verdict {
    let gate = Gate::verifying(cx).await?;
    match reply_under(cx, &gate, WrongAudience).await? {
        reply if is_served(&reply) => Err(blocked_by(AUDIENCE.id)),
        reply if reply.status() == Some(403) => reply.expect_status(401).only_warns(),
        reply => reply.expect_status(401),
    }
}

const ISSUER: Check = Check {
    id: "auth/foreign-issuer-rejected",
    title: "A token from another issuer, or without a good signature, is refused",
    clauses: &[must(V2025_06_18, TOKEN_HANDLING)],
    sends: "A token that names another issuer, one with a spoiled signature, and one with the algorithm none.",
    passes: "A refusal of each.",
    fix: "Pin the issuer and the algorithms, and verify the signature against the issuer's published keys.",
    run: run!(all_refused, &[ForeignIssuer, BadSignature, Unsigned]),
    ..STREAMABLE
};

const UPPERCASE: Check = Check {
    id: "auth/uppercase-resource-accepted",
    title: "An audience with an upper-case scheme and host is accepted",
    clauses: &[should(V2025_06_18, "basic/authorization/index#canonical-server-uri")],
    sends: "A token that is valid but for the case of its audience's scheme and host.",
    passes: "The request is served.",
    fix: "Put the scheme and host in lower case before comparing audiences.",
    run: run!(uppercase),
    ..STREAMABLE
};

async fn uppercase(cx: &Cx) -> Verdict {
    let reply = reply_under(cx, &Gate::verifying(cx).await?, UppercaseAudience).await?;
    reply.expect(is_served(&reply), "a result")
}
