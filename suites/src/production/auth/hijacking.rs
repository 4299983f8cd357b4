//! A session id or a state handle is no credential.

use super::gate::{Gate, anonymously, bearing, is_served};
use crate::prelude::*;
use crate::production::calls::{allowed, created_id, heard, no_id, refused, session_of, shows, with_id, withholds};
use crate::production::stated;

pub const CHECKS: &[Check] = &[SESSION_ALONE, SESSION_BOUND, HANDLE_ALONE, HANDLE_BOUND];

const SESSIONS: &[Clause] =
    &[robustness(V2025_06_18, "tutorials/security/security_best_practices#session-hijacking"), dropped(V2026_07_28)];
const HANDLES: &[Clause] =
    &[robustness(V2026_07_28, "tutorials/security/security_best_practices#state-handle-hijacking")];
const HANDLES_PROMISED: Need = Need::Promise {
    stated: |target| target.policy.handles.is_some(),
    hint: "if tools hand out state handles, name them: policy.handles = { create = {…}, read = {…} }",
};

/// A session of the first user, in which the guarded request has been served.
async fn live_session(cx: &Cx, gate: &Gate) -> Result<Session, Stop> {
    if cx.session().session_id().is_none() {
        return Err(Stop::not_applicable("the server gives out no session ids"));
    }
    let session = cx.fresh_session().await?;
    gate.request.on(&session).await.precondition()?;
    Ok(session)
}

const SESSION_ALONE: Check = Check {
    id: "security/session-not-authentication",
    title: "A session id alone proves nothing",
    clauses: SESSIONS,
    sends: "A protected request with a live session's id and no credentials.",
    passes: "Any refusal.",
    fix: "Check credentials on every request, and not only on initialize.",
    run: run!(session_alone),
    ..STREAMABLE
};

async fn session_alone(cx: &Cx) -> Verdict {
    let gate = Gate::closed(cx).await?;
    gate.refuses_strangers(cx)?;
    let session = live_session(cx, &gate).await?;
    refused(&anonymously(cx).await(gate.request.on(&session)).await, "a refusal of a session id with no credentials")
}

const SESSION_BOUND: Check = Check {
    id: "security/session-bound-to-user",
    title: "A session belongs to the user who opened it",
    clauses: SESSIONS,
    sends: "A request in the first user's session under a second user's token.",
    passes: "Any refusal, or an answer to probes.private without the first user's canary.",
    fix: "Store the token's subject with the session, and answer 404 to any other.",
    run: run!(session_bound),
    ..STREAMABLE
};

async fn session_bound(cx: &Cx) -> Verdict {
    let gate = Gate::closed(cx).await?;
    let session = live_session(cx, &gate).await?;
    let (token, their_own) = (cx.token(TokenKind::OtherUser).await?, session_of(cx, TokenKind::OtherUser).await?);
    gate.request.on(&their_own).await.precondition()?;
    let intrusion = bearing(cx, &token).await(gate.request.on(&session)).await;
    if !is_served(&intrusion) {
        return heard(&intrusion);
    }
    let probe = cx.probe("private")?;
    let canary = probe.canary.as_deref().unwrap_or_default();
    if !shows(&session.call_tool(probe).await, canary) || shows(&their_own.call_tool(probe).await, canary) {
        return Err(Stop::untested("probes.private must show its canary to the first user, and to no other"));
    }
    withholds(&bearing(cx, &token).await(session.call_tool(probe)).await, canary, "none of the first user's state")
}

/// The params of a call that takes a handle of the first user's, and works for that user.
async fn call_with_handle(cx: &Cx) -> Result<Value, Stop> {
    let make = async {
        let handles = stated(&cx.target().policy.handles)?;
        let created = cx.session().call_tool(allowed(cx, &handles.create)?).await;
        created.precondition()?;
        let id = created_id(&created, &handles.id_at).ok_or_else(|| no_id("handles", &handles.id_at))?;
        let params = with_id(&allowed(cx, &handles.read)?.params(), &id);
        id.as_str().into_iter().for_each(|handle| cx.target().scrubber.stand_in(handle, "{id}"));
        cx.session().request("tools/call", params.clone()).await.precondition()?;
        Ok(params)
    };
    cx.once("handle", make).await
}

const HANDLE_ALONE: Check = Check {
    id: "security/handle-not-authentication",
    title: "A state handle alone proves nothing",
    clauses: HANDLES,
    needs: &[HANDLES_PROMISED],
    sends: "policy.handles.read with a live handle and no credentials.",
    passes: "Any refusal.",
    fix: "Check credentials on every call, whatever handle it carries.",
    run: run!(handle_alone),
    ..STREAMABLE
};

async fn handle_alone(cx: &Cx) -> Verdict {
    Gate::closed(cx).await?.refuses_strangers(cx)?;
    let call = cx.session().request("tools/call", call_with_handle(cx).await?);
    refused(&anonymously(cx).await(call).await, "a refusal of a handle with no credentials")
}

const HANDLE_BOUND: Check = Check {
    id: "security/handle-bound-to-user",
    title: "A state handle serves only the user who made it",
    clauses: HANDLES,
    needs: &[HANDLES_PROMISED],
    sends: "policy.handles.read with the first user's handle under a second user's token.",
    passes: "Any error, isError or not-found.",
    fix: "Key the state by the token's subject and the handle together.",
    run: run!(handle_bound),
    ..STREAMABLE
};

async fn handle_bound(cx: &Cx) -> Verdict {
    let other = session_of(cx, TokenKind::OtherUser).await?;
    refused(&other.request("tools/call", call_with_handle(cx).await?).await, "a refusal of another user's handle")
}
