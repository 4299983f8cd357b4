//! Each user's calls reach the service behind the server under that user's own key.

use std::collections::BTreeSet;

use mcpgrill_core::fixtures::{Credentials, Downstream};

use super::calls::{allowed, session_of};
use super::downstream::DOWNSTREAM_PROMISED;
use super::{PROMISED, stated};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[OWN_CREDENTIALS];

const EXPECTED: &str = "another key at {downstream} for each user";

const OWN_CREDENTIALS: Check = Check {
    id: "downstream/own-credentials",
    title: "Two users' calls do not reach the service under one key",
    clauses: PROMISED,
    transports: HTTP_OR_SSE,
    needs: &[DOWNSTREAM_PROMISED, Need::Alone],
    sends: "With policy.downstream.own_credentials, its call as two users, in turn and then at once.",
    passes: "The credentials in the headers, query or body that reach {downstream} differ between the users.",
    fix: "Look the key up by the caller's identity at each call, and keep it out of globals and shared clients.",
    run: run!(own_credentials),
    ..CHECK
};

struct Caller<'a> {
    session: Session,
    call: &'a Probe,
    service: &'a Downstream,
}

/// What the requests of one call carried, all taken together.
struct Seen {
    reply: Reply,
    credentials: Credentials,
}

impl Caller<'_> {
    async fn call(&self) -> Result<Seen, Stop> {
        let before = self.service.received();
        let reply = self.session.call_tool(self.call).await;
        reply.precondition()?;
        let requests = self.service.credentials_since(before);
        if requests.is_empty() {
            return Err(Stop::untested(
                "policy.downstream.call sent nothing to {downstream}; put {unique} in it if it is cached",
            ));
        }
        Ok(Seen { reply, credentials: requests.into_iter().flatten().collect() })
    }
}

async fn own_credentials(cx: &Cx) -> Verdict {
    // One service account for all users is a sound design too.
    if !stated(&cx.target().policy.downstream)?.own_credentials {
        return Err(Stop::not_applicable("policy.downstream.own_credentials does not promise a key for each user"));
    }
    let (call, service) =
        (allowed(cx, &stated(&cx.target().policy.downstream)?.call)?, cx.server().fixtures().downstream());
    let other = match session_of(cx, TokenKind::OtherUser).await {
        Err(lack) => session_of(cx, TokenKind::OtherTenant).await.or(Err(lack))?,
        Ok(other) => other,
    };
    let service = *stated(&service)?;
    let [first, second] = [cx.session().clone(), other].map(|session| Caller { session, call, service });
    let seen = [first.call().await?, second.call().await?, first.call().await?, second.call().await?];
    let [ours, theirs] = [0, 1].map(|user| &seen[user].credentials & &seen[user + 2].credentials);
    if ours != theirs {
        return kept_apart_at_once(&first, &second, [ours, theirs]).await;
    }
    if seen.iter().any(|seen| seen.credentials != ours) {
        return Err(Stop::untested(
            "the credentials that reach {downstream} change from call to call, so none shows whose it is",
        ));
    }
    if ours.is_empty() {
        return Err(Stop::untested(
            "no request to {downstream} has a header, parameter or member that is named like a key",
        ));
    }
    let names = Vec::from_iter(BTreeSet::from_iter(ours.iter().map(|(name, _)| name.as_str()))).join(" and ");
    Err(Stop::fail(EXPECTED, format!("the same {names} for both")).showing(&seen[0].reply).showing(&seen[1].reply))
}

/// A key that is kept in a global is right until two calls overlap.
async fn kept_apart_at_once(first: &Caller<'_>, second: &Caller<'_>, keys: [Credentials; 2]) -> Verdict {
    let overlap = async || {
        let before = first.service.received();
        let replies = join_all([first, second].map(|caller| caller.session.call_tool(caller.call).into_future())).await;
        let requests = first.service.credentials_since(before);
        let count = |key: &Credentials| requests.iter().filter(|request| request.is_superset(key)).count();
        let counts = keys.each_ref().map(count);
        let is_mixed_up = replies.iter().all(Reply::is_success) && counts.contains(&0) && counts.iter().any(|n| *n > 1);
        is_mixed_up.then_some(replies)
    };
    let Some(replies) = overlap().await.and(overlap().await) else { return Ok(()) };
    Err(Stop::fail(EXPECTED, "one user's key for both, when their calls overlap")
        .showing(&replies[0])
        .showing(&replies[1]))
}
