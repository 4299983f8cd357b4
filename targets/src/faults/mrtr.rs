//! Faults for the checks of multi round-trip requests, and of the capabilities that they need.

use std::collections::BTreeSet;

use http::StatusCode;
use parking_lot::Mutex;

use super::http::editing::swap_status;
use super::prelude::*;
use super::roots::presume;
use crate::protocol::asking::state::{Claims, fingerprint};

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "mrtr/allowed-methods-only",
        &[OnResult("resources/templates/list", |result| {
            (result["resultType"], result["requestState"]) = (json!("input_required"), json!("later"));
            ["ttlMs", "cacheScope"].into_iter().for_each(|hint| remove(result, hint));
        })],
    ),
    Fault::new(
        "mrtr/has-requests-or-state",
        &[OnResult("tools/call", |result| {
            if result["inputRequests"].get("payment").is_some() {
                ["inputRequests", "requestState"].into_iter().for_each(|member| remove(result, member));
            }
        })],
    ),
    Fault::new(
        "mrtr/request-kinds",
        &[OnResult("tools/call", |result| {
            if let Some(requests) = result.get_mut("inputRequests") {
                requests["alive"] = json!({"method": "ping"});
            }
        })],
    ),
    Fault::new("mrtr/keys-unique", &[OnOutput(repeat_a_key)]),
    Fault::new("mrtr/declared-capabilities-only", &[Before("tools/call", presume_sampling)]),
    Fault::new(
        "stateless/missing-capability-error",
        &[OnError("tools/call", |error| {
            if error["code"] == MISSING_CAPABILITY {
                *error = json!({"code": INVALID_PARAMS, "message": "The client cannot do that"});
            }
        })],
    ),
    Fault::new(
        "http/missing-capability-400",
        &[OnHttpResponseTo(
            |_, message| message["params"]["name"] == "summarize_order",
            |response| swap_status(response, StatusCode::BAD_REQUEST, StatusCode::OK),
        )],
    ),
    Fault::new("mrtr/tampered-state-rejected", &[Before("tools/call", |call| reissue(call, |_, _| {}))]),
    Fault::new(
        "mrtr/state-bound-to-principal",
        &[Before("tools/call", |call| overlook(call, |claims, call| claims.subject.clone_from(&call.caller.subject)))],
    )
    .under(&["authorized"]),
    Fault::new(
        "mrtr/state-bound-to-request",
        &[Before("tools/call", |call| overlook(call, |claims, call| claims.call = fingerprint(call)))],
    ),
    Fault::new(
        "mrtr/state-expires",
        &[Before("tools/call", |call| overlook(call, |claims, _| claims.expires_ms = i64::MAX))],
    )
    .under(&["impatient"]),
    Fault::new(
        "mrtr/single-use-enforced",
        &[Before("tools/call", |call| overlook(call, |claims, _| claims.nonce = rand::random()))],
    ),
    Fault::new("mrtr/retry-not-assumed", &[Instead("tools/call", hold_until_retried)]),
    Fault::new(
        "mrtr/responses-validated",
        &[Before("tools/call", |call| {
            if call.params()["inputResponses"].is_string() {
                let guess = json!({"action": "accept", "content": {"country": "home"}});
                call.message["params"]["inputResponses"] = json!({"destination": guess});
            }
        })],
    ),
    Fault::new(
        "mrtr/extra-responses-ignored",
        &[Instead("tools/call", |call| refuse_answers(call, |count| count > 1))],
    ),
    Fault::new(
        "mrtr/missing-responses-reasked",
        &[Instead("tools/call", |call| refuse_answers(call, |count| count == 0))],
    ),
];

fn presume_sampling(call: &mut Call) {
    if call.client_capabilities().get("sampling").is_none() {
        presume(call, "sampling", json!({}));
    }
}

fn repeat_a_key(bytes: &mut Vec<u8>) {
    let (once, twice) = (r#"{"roots":{"method""#, r#"{"roots":{"method":"roots/list"},"roots":{"method""#);
    *bytes = String::from_utf8_lossy(bytes).replace(once, twice).into_bytes();
}

/// Signs whatever the request's state says, after `change`, without verifying it.
fn reissue(call: &mut Call, change: fn(&mut Claims, &Call)) {
    if let Some(mut claims) = call.params()["requestState"].as_str().and_then(Claims::unverified) {
        change(&mut claims, call);
        call.message["params"]["requestState"] = json!(call.server.settings.asking.notary.sign(&claims));
    }
}

/// Makes one claim of a genuine state fit the request, as if the server did not look at it.
fn overlook(call: &mut Call, change: fn(&mut Claims, &Call)) {
    let notary = &call.server.settings.asking.notary;
    if call.params()["requestState"].as_str().and_then(|state| notary.verify(state)).is_some() {
        reissue(call, change);
    }
}

/// Keeps a lock on each estimate from its question to its retry.
fn hold_until_retried(call: &Call) -> Option<Answer> {
    static HELD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let asks = call.calls("estimate_delivery") && call.client_capabilities().get("elicitation").is_some();
    if call.params().get("requestState").is_some() {
        HELD.lock().remove(&fingerprint(call));
    } else if asks && !HELD.lock().insert(fingerprint(call)) {
        return Some(Err(Error::internal("This estimate is waiting for its answer")));
    }
    None
}

fn refuse_answers(call: &Call, is_wrong: fn(usize) -> bool) -> Option<Answer> {
    let count = call.params()["inputResponses"].as_object()?.len();
    is_wrong(count).then(|| Err(Error::invalid_params("inputResponses must hold exactly one answer")))
}
