//! `requestState` in the hands of a client that misuses it.
//!
//! State that can do no harm may go unprotected, so these checks need the user's word that it matters.

use super::{WORKFLOW, completing, last_retry, last_round_has, with_param};
use crate::asking::AskingCall;
use crate::prelude::*;

/// In how many places a state is altered. One change may only garble it, which even an unsigned state does not survive.
const ALTERATIONS: usize = 8;
/// An expiry is often kept in whole seconds.
const EXPIRY_SLACK: Duration = Duration::from_secs(1);
const TRUSTED: &str = "`trusts_state = true`";

const MISUSED: Check = Check {
    clauses: &[should(V2026_07_28, WORKFLOW)],
    passes: "An error, `isError`, or a new `input_required`.",
    ..CHECK
};

/// A call that uses `requestState`, and whose probe says what is `wanted`.
async fn stateful(cx: &Cx, wanted: fn(&Probe) -> bool, hint: &str) -> Result<AskingCall, Stop> {
    let found = completing(cx, |heard| wanted(&heard.probe) && last_round_has(heard, "requestState")).await;
    found.map_err(|_| Stop::untested(format!("give probes.elicits {hint}, and a call that succeeds with requestState")))
}

async fn is_not_honoured(retry: Call, what: &str) -> Verdict {
    let reply = retry.await;
    if reply.is_throttled() {
        return Err(reply.fail("an answer"));
    }
    reply.expect(reply.is_refusal() || reply.needs_input(), format!("a refusal of {what}"))
}

pub(super) const TAMPERED_STATE_REJECTED: Check = Check {
    id: "mrtr/tampered-state-rejected",
    title: "A `requestState` that matters is refused once it has been altered",
    clauses: &[must(V2026_07_28, WORKFLOW)],
    sends: "Retries of a probe with `trusts_state`, each with one character of the state changed.",
    fix: "Sign the state with an HMAC, or seal it with an AEAD, and verify it before reading it.",
    run: run!(tampered_state_rejected),
    ..MISUSED
};

async fn tampered_state_rejected(cx: &Cx) -> Verdict {
    let heard = stateful(cx, |probe| probe.trusts_state, TRUSTED).await?;
    for step in 0..ALTERATIONS {
        // Each takes a new state, since an attempt may use up the last.
        let retry = last_retry(cx, &heard).await?;
        let state = altered(retry.to_json()["params"]["requestState"].as_str().unwrap_or_default(), step);
        is_not_honoured(with_param(&retry, "requestState", state.into()).broken(), "the altered state").await?;
    }
    Ok(())
}

/// `state` with one letter or digit changed, at a place that moves from its start to its end with `step`.
fn altered(state: &str, step: usize) -> String {
    let mut letters: Vec<_> = state.chars().collect();
    // The last character of a run of Base64 has spare bits, so changing it may change nothing.
    let pairs = letters.windows(2).enumerate().filter(|(_, pair)| pair.iter().all(char::is_ascii_alphanumeric));
    let places: Vec<_> = pairs.map(|(at, _)| at).collect();
    match places.get(step * places.len().saturating_sub(1) / (ALTERATIONS - 1)) {
        Some(&at) => letters[at] = neighbour(letters[at]),
        None => letters.insert(0, '0'),
    }
    letters.into_iter().collect()
}

/// Another character of the same kind, so that hexadecimal stays hexadecimal.
fn neighbour(letter: char) -> char {
    char::from(if matches!(letter, '0' | 'a' | 'A') { letter as u8 + 1 } else { letter as u8 - 1 })
}

pub(super) const STATE_BOUND_TO_PRINCIPAL: Check = Check {
    id: "mrtr/state-bound-to-principal",
    title: "One user's `requestState` is of no use to another",
    transports: HTTP,
    sends: "The retry of a probe with `trusts_state`, under another user's token.",
    fix: "Put the token's subject inside the protected state, and compare it on the retry.",
    run: run!(state_bound_to_principal),
    ..MISUSED
};

async fn state_bound_to_principal(cx: &Cx) -> Verdict {
    let heard = stateful(cx, |probe| probe.trusts_state, TRUSTED).await?;
    let other = cx.session_as(TokenKind::OtherUser).await?;
    let params = last_retry(cx, &heard).await?.to_json()["params"].take();
    is_not_honoured(other.request("tools/call", params).one_round(), "another user's state").await
}

pub(super) const STATE_BOUND_TO_REQUEST: Check = Check {
    id: "mrtr/state-bound-to-request",
    title: "A `requestState` serves only the call that it was made for",
    sends: "The retry of a probe with `trusts_state`, with a new value for `{unique}` in its arguments.",
    fix: "Put the method, the name and a digest of the arguments inside the protected state.",
    run: run!(state_bound_to_request),
    ..MISUSED
};

async fn state_bound_to_request(cx: &Cx) -> Verdict {
    let hint = "`trusts_state = true` and {unique} in an argument that matters";
    let heard = stateful(cx, |probe| probe.trusts_state && probe.is_marked(), hint).await?;
    let retry = with_param(&last_retry(cx, &heard).await?, "arguments", heard.probe.params()["arguments"].take());
    is_not_honoured(retry, "a state that was made for other arguments").await
}

pub(super) const STATE_EXPIRES: Check = Check {
    id: "mrtr/state-expires",
    title: "A `requestState` expires",
    sends: "The retry of a probe with `trusts_state`, a second after its `input_timeout` has run out.",
    fix: "Put an expiry inside the protected state, and ask afresh once it has passed.",
    run: run!(state_expires),
    ..MISUSED
};

async fn state_expires(cx: &Cx) -> Verdict {
    let hint = "`trusts_state = true` and the state's lifetime as `input_timeout`";
    let heard = stateful(cx, |probe| probe.trusts_state && probe.input_timeout.is_some(), hint).await?;
    let retry = last_retry(cx, &heard).await?;
    tokio::time::sleep(heard.probe.input_timeout.unwrap_or_default().saturating_add(EXPIRY_SLACK)).await;
    is_not_honoured(retry, "the expired state").await
}

pub(super) const SINGLE_USE_ENFORCED: Check = Check {
    id: "mrtr/single-use-enforced",
    title: "A `requestState` that is meant for one use is redeemed only once",
    clauses: &[must(V2026_07_28, WORKFLOW)],
    sends: "The retry of a probe with `single_use`, twice.",
    fix: "Put a nonce in the state, and record it on the server, atomically, when it is redeemed.",
    run: run!(single_use_enforced),
    ..MISUSED
};

async fn single_use_enforced(cx: &Cx) -> Verdict {
    let retry = last_retry(cx, &stateful(cx, |probe| probe.single_use, "`single_use = true`").await?).await?;
    retry.clone().await.precondition()?;
    is_not_honoured(retry.id(cx.session().next_id()), "the state's second use").await
}

#[cfg(test)]
mod tests {
    use super::{ALTERATIONS, altered};

    #[test]
    fn alterations_reach_both_ends_but_not_the_spare_bits() {
        assert_eq!(altered("a9Q.0fQ=", 0), "b9Q.0fQ=");
        assert_eq!(altered("a9Q.0fQ=", ALTERATIONS - 1), "a9Q.0eQ=");
        assert_eq!(altered("é", 0), "0é");
    }
}
