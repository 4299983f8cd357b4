//! The limits on open sessions and on the size of one result.

use mcpgrill_core::session::{Credential, NotOpened, SessionOptions};

use super::burst::{TOLERANCE, is_limit};
use crate::prelude::*;
use crate::production::calls::{allowed, heard};
use crate::production::{PROMISED, stated};

pub const CHECKS: &[Check] = &[SESSIONS, RESULT];

const MOST_SESSIONS: u32 = 500;
/// How many sessions other checks may hold open under the same token.
const HELD_ELSEWHERE: u32 = 8;
/// Room for the JSON around a result's content, and for a note that it was cut.
const WRAPPING_BYTES: usize = 1024;

const SESSIONS: Check = Check {
    id: "rate-limit/sessions-capped",
    title: "One token can hold only so many sessions open",
    clauses: &[policy(V2024_11_05), dropped(V2026_07_28)],
    transports: HTTP_OR_SSE,
    needs: &[
        Need::Promise {
            stated: |target| target.policy.rate_limit.sessions.is_some(),
            hint: "state how many sessions one token may hold: policy.rate_limit.sessions = 50",
        },
        Need::Alone,
    ],
    sends: "Handshakes under one token, a second user's if there is one, until one is refused.",
    passes: "A refusal near the stated figure.",
    fix: "Count open sessions for each token or subject, and refuse initialize at the limit.",
    run: run!(sessions),
    ..CHECK
};

async fn sessions(cx: &Cx) -> Verdict {
    let cap = stated(&cx.target().policy.rate_limit.sessions)?.get();
    if cap > MOST_SESSIONS {
        return Err(Stop::untested(format!("set a limit for testing of up to {MOST_SESSIONS} sessions")));
    }
    let credential = cx.token(TokenKind::OtherUser).await.map_or(Credential::Usual, Credential::Bearer);
    let options = cx.options().credential(credential);
    let (expected, margin) = (format!("a refusal at about {cap} sessions"), (f64::from(cap) * TOLERANCE) as u32);
    let mut last = None;
    for opened in 0..=cap + margin {
        let is_near = opened + margin + HELD_ELSEWHERE >= cap;
        match open_beside(cx, &options, last.as_ref().filter(|_| is_near)).await {
            Ok(session) => last = Some(session),
            Err(NotOpened::Refused(reply)) if is_limit(&reply) && reply.status() != Some(401) => {
                return ensure(is_near, expected, "a refusal at far fewer").showing(&*reply);
            }
            Err(other) => return Err(other.into()),
        }
    }
    Err(Stop::fail(expected, format!("{} sessions opened", cap + margin + 1)))
}

/// A refusal stands at once while a `sibling` is still served. Otherwise it may be a limit on requests, to wait out.
async fn open_beside(cx: &Cx, options: &SessionOptions, sibling: Option<&Session>) -> Result<Session, NotOpened> {
    let Some(sibling) = sibling else { return cx.open(options).await };
    let session = cx.connect(options).await?;
    match session.adopt(session.initialize(cx.revision.as_str()).without_backoff().await) {
        Ok(()) => {
            session.confirm().await;
            Ok(session)
        }
        Err(refusal) if !sibling.noop().without_backoff().await.is_throttled() => Err(refusal),
        Err(_) => cx.open(options).await,
    }
}

const RESULT: Check = Check {
    id: "rate-limit/result-capped",
    title: "One result is only so large",
    clauses: PROMISED,
    needs: &[Need::Promise {
        stated: |target| target.policy.rate_limit.result_bytes.is_some(),
        hint: "state the largest result: policy.rate_limit = { result_bytes = 100000, large = { tool = \"…\" } }",
    }],
    sends: "policy.rate_limit.large, a call that asks for more than result_bytes.",
    passes: "A refusal, or content and structured content that are each within the limit.",
    fix: "Cut or page the result, and say that there is more.",
    run: run!(result),
    ..CHECK
};

async fn result(cx: &Cx) -> Verdict {
    let limits = &cx.target().policy.rate_limit;
    let most = *stated(&limits.result_bytes)?;
    let large = limits.large.as_ref();
    let large = large.ok_or_else(|| Stop::untested("name a call that asks for too much: policy.rate_limit.large"))?;
    let reply = cx.session().call_tool(allowed(cx, large)?).await;
    heard(&reply)?;
    let size = ["content", "structuredContent"].map(|member| text_bytes(&reply.result()[member])).into_iter().max();
    let holds = size.unwrap_or_default() <= most.saturating_add(WRAPPING_BYTES);
    ensure(holds, format!("at most {most} bytes"), "a larger result").showing(&reply)
}

/// Its size without escapes and punctuation, which a server may not count.
fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(members) => members.iter().map(|(name, member)| name.len() + text_bytes(member)).sum(),
        other => other.to_string().len(),
    }
}
