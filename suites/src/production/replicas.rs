//! A client may land on any replica.

use mcpgrill_core::session::Credential;
use mcpgrill_protocol::headers;
use url::Url;

use super::calls::heard;
use super::{PROMISED, stated};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[SESSION_SHARED];

const SESSION_SHARED: Check = Check {
    id: "replicas/session-shared",
    title: "A session opened on one replica works on another",
    clauses: PROMISED,
    needs: &[Need::Promise {
        stated: |target| target.policy.replicas.is_some(),
        hint: "if the server runs as several replicas, give a second one's address: policy.replicas.url = \"…\"",
    }],
    sends: "A request to policy.replicas.url in a session that was opened at the target's URL.",
    passes: "It is served, or the server gives out no session ids and the replica serves a client of its own.",
    fix: "Keep sessions in a shared store, or turn them off.",
    run: run!(session_shared),
    ..STREAMABLE
};

async fn session_shared(cx: &Cx) -> Verdict {
    let port = cx.server().endpoint().map(|endpoint| endpoint.port().to_string()).unwrap_or_default();
    let url = stated(&cx.target().policy.replicas)?.url.replace("{port}", &port);
    let url = Url::parse(&url).map_err(|error| Stop::untested(format!("policy.replicas.url is not a URL: {error}")))?;
    let replica = cx.server().at(url).map_err(|cause| Stop::untested(cause.0))?;
    // Replicas are one resource, so the token is the one for the target's own URL.
    let credential = cx.token(TokenKind::Valid).await.map_or(Credential::Usual, Credential::Bearer);
    let here = cx.fresh_session().await?;
    let there = replica.open(&cx.options().credential(credential)).await;
    let there = there.map_err(|cause| Stop::untested(format!("at policy.replicas.url, {cause}")))?;
    let control = there.noop().await;
    let carried_over = match here.session_id() {
        Some(id) => there.noop().header(headers::SESSION_ID, id).await,
        None => control.clone(),
    };
    there.close().await;
    control.precondition()?;
    heard(&carried_over)?;
    carried_over.expect(carried_over.is_result(), "service for the first replica's session")
}
