//! The `WWW-Authenticate` header of a 401.

use super::gate::{Challenge, Gate};
use super::{TOKEN_HANDLING, documents, resource};
use crate::prelude::*;
use crate::production::blocked_by;

pub const CHECKS: &[Check] = &[HEADER, ERROR_CODE, NAMES_SCOPE, NO_OFFLINE_ACCESS];

const SCOPE_SELECTION: &str = "basic/authorization/index#scope-selection-strategy";

const HEADER: Check = Check {
    id: "auth/challenge-header",
    title: "A 401 carries a Bearer challenge",
    clauses: &[must(V2025_03_26, TOKEN_HANDLING), should(V2025_11_25, SCOPE_SELECTION)],
    sends: "A protected request with no token.",
    passes: "A WWW-Authenticate header that parses and has the Bearer scheme, in any case and beside any others.",
    fix: "Send WWW-Authenticate: Bearer resource_metadata=\"…\" with every 401.",
    run: run!(header),
    ..super::WITHOUT_TOKEN
};

async fn header(cx: &Cx) -> Verdict {
    let gate = Gate::advertised(cx).await?;
    let reply = gate.unauthorized()?;
    let found = if reply.header("www-authenticate").is_some() { "none that parses" } else { "no WWW-Authenticate" };
    ensure(gate.challenge().is_some(), "a Bearer challenge", found).showing(reply)
}

const ERROR_CODE: Check = Check {
    id: "auth/challenge-error-code",
    title: "The challenge names an error for a bad token, and none for a missing one",
    clauses: &[noted(V2025_03_26, TOKEN_HANDLING)],
    sends: "A protected request with a made-up token, and with none.",
    passes: "error=\"invalid_token\" for the first and no error for the second. Anything else earns a note.",
    fix: "Tell the two cases apart when building the challenge.",
    run: run!(error_code),
    ..super::WITHOUT_TOKEN
};

async fn error_code(cx: &Cx) -> Verdict {
    let gate = Gate::advertised(cx).await?;
    gate.challenge().ok_or_else(|| blocked_by(HEADER.id))?;
    let cases = [
        (&gate.forged, Some("invalid_token"), "the error invalid_token for a bad token"),
        (&gate.anonymous, None, "no error where no token was sent"),
    ];
    cases.into_iter().filter(|(reply, ..)| reply.status() == Some(401)).try_for_each(|(reply, due, expected)| {
        let challenge = Challenge::of(reply);
        let error = challenge.as_ref().and_then(|challenge| challenge.get("error"));
        ensure(error == due, expected, error.unwrap_or("none")).showing(reply)
    })
}

const NAMES_SCOPE: Check = Check {
    id: "auth/challenge-names-scope",
    title: "The challenge of a 401 names the scopes to ask for",
    clauses: &[should(V2025_11_25, SCOPE_SELECTION)],
    sends: "A protected request with no token.",
    passes: "A scope parameter with any value. It does not apply to a server that uses no scopes.",
    fix: "Add scope=\"…\" with the least that a client needs to start.",
    run: run!(names_scope),
    ..super::WITHOUT_TOKEN
};

async fn names_scope(cx: &Cx) -> Verdict {
    let gate = Gate::advertised(cx).await?;
    if gate.challenge().ok_or_else(|| blocked_by(HEADER.id))?.get("scope").is_some() {
        return Ok(());
    }
    let lists_scopes = resource::document(cx).await.is_ok_and(|reply| supported_scopes(&reply).next().is_some());
    if !lists_scopes && cx.target().auth.issuer.as_ref().is_none_or(|issuer| issuer.scopes.is_empty()) {
        return Err(Stop::not_applicable("the server uses no scopes"));
    }
    Err(gate.unauthorized()?.fail_finding("scope in the challenge", "none"))
}

const NO_OFFLINE_ACCESS: Check = Check {
    id: "auth/no-offline-access-scope",
    title: "offline_access is not advertised as a scope of the resource",
    clauses: &[should(V2026_07_28, "basic/authorization/index#refresh-tokens")],
    sends: "A protected request with no token, and a GET for the resource metadata.",
    passes: "Neither the challenge's scope nor scopes_supported has offline_access.",
    fix: "Leave offline_access to the authorization server's own metadata.",
    run: run!(no_offline_access),
    ..super::WITHOUT_TOKEN
};

async fn no_offline_access(cx: &Cx) -> Verdict {
    let (gate, is_offline) = (Gate::advertised(cx).await?, |scope: &str| scope == "offline_access");
    if gate.challenge().is_some_and(|challenge| challenge.scopes().any(is_offline)) {
        return Err(gate.unauthorized()?.fail_finding("no offline_access", "it is in the challenge"));
    }
    let reply = resource::document(cx).await?;
    ensure(!supported_scopes(&reply).any(is_offline), "no offline_access", "it is in scopes_supported").showing(&reply)
}

fn supported_scopes(reply: &Reply) -> impl Iterator<Item = &str> {
    documents::json(reply)["scopes_supported"].as_array().into_iter().flatten().filter_map(Value::as_str)
}
