//! Faults for the `completion/` checks.

use super::prelude::*;
use super::tools::editing::*;

const COMPLETE: &str = "completion/complete";

pub(super) const PROFILES: &[Profile] = &[Profile {
    name: "no-completions",
    about: "Suggests no values, and says so",
    apply: |settings| settings.withdraw("completions"),
    target: "",
}];

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("completion/capability-declared", &[OnResult("*", |result| conceal(result, "completions"))]),
    Fault::new("completion/result-shape", &[Replaced(COMPLETE, "/completion/values", || json!([1]))]),
    Fault::new(
        "completion/at-most-100",
        &[Replaced(COMPLETE, "/completion/values", || (0..101).map(|n| n.to_string()).collect())],
    ),
    Fault::new(
        "completion/unsupported-code",
        &[OnError(COMPLETE, |error| recode(error, METHOD_NOT_FOUND, INVALID_REQUEST))],
    )
    .under(&["no-completions"]),
    Fault::new(
        "completion/unknown-prompt-error",
        &[OnResponse(COMPLETE, |call, sent| {
            let is_whole = call.params()["ref"]["type"] == "ref/prompt" && call.params()["argument"].is_object();
            serve_anyway(call, sent, is_whole, json!({"completion": {"values": []}}));
        })],
    ),
    Fault::new(
        "completion/missing-argument-error",
        &[OnResponse(COMPLETE, |call, sent| {
            if call.params()["argument"].is_null() {
                edit(sent, "/error", |error| recode(error, INVALID_PARAMS, INTERNAL_ERROR));
            }
        })],
    ),
    Fault::new(
        "completion/internal-error-code",
        &[OnError(COMPLETE, |error| recode(error, INTERNAL_ERROR, INVALID_PARAMS))],
    ),
    Fault::new(
        "completion/input-validated",
        &[Before(COMPLETE, |call| {
            if call.params()["ref"]["name"].is_string() {
                replace(&mut call.message, "/params/ref/type", json!("ref/prompt"));
            }
        })],
    ),
];
