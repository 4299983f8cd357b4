//! Faults for the `progress/` checks.

use super::prelude::*;

const PROGRESS: &str = "notifications/progress";

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "progress/known-token-only",
        &[OnSent(PROGRESS, |report| {
            let token = &mut report["params"]["progressToken"];
            if token.is_number() {
                *token = json!(token.to_string());
            }
        })],
    ),
    Fault::new("progress/increases", &[OnSent(PROGRESS, |report| report["params"]["progress"] = json!(1))]),
    Fault::new(
        "progress/stops-at-completion",
        &[OnResponse("tools/call", |call, response| {
            if call.calls("export_orders") {
                call.outbox.send(response.take());
                call.progress(5, 5);
            }
        })],
    ),
    Fault::new(
        "progress/own-tokens-valid",
        &[OnSent("sampling/createMessage", |request| request["params"]["_meta"]["progressToken"] = json!(0.5))],
    ),
];
