//! Faults for the `lifecycle/` checks.

use super::prelude::*;
use crate::protocol::HANDSHAKE_REVISIONS;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "lifecycle/initialize-result",
        &[OnResult("initialize", |result| remove(&mut result["serverInfo"], "version"))],
    ),
    Fault::new(
        "lifecycle/survives-failed-negotiation",
        &[Before("initialize", |call| crash_if(asks_for_unknown_version(call)))],
    )
    .also(&["robustness/server-survives"]),
    Fault::new(
        "lifecycle/counter-offers-version",
        &[OnResponse("initialize", |call, response| offer(call, response, call.params()["protocolVersion"].clone()))],
    ),
    Fault::new(
        "lifecycle/echoes-supported-version",
        &[OnResponse("initialize", |call, response| {
            if call.params()["protocolVersion"] != "2025-12-31" {
                offer(call, response, json!("2025-12-31"));
            }
        })],
    ),
    Fault::new(
        "lifecycle/counter-offer-is-latest",
        &[OnResponse("initialize", |call, response| offer(call, response, json!("2024-11-05")))],
    ),
    Fault::new(
        "lifecycle/no-early-requests",
        &[Before("initialize", |call| {
            if call.params()["capabilities"].get("roots").is_some() {
                ask_for_roots(call);
            }
        })],
    ),
    Fault::new(
        "lifecycle/keeps-to-version",
        &[Before("prompts/list", |call| {
            call.notify("notifications/subscriptions/acknowledged", json!({"notifications": {}}));
        })],
    ),
    Fault::new(
        "lifecycle/client-capabilities-respected",
        &[Before("notifications/initialized", |call| ask_for_roots(call))],
    )
    .also(&["roots/capability-checked"]),
    Fault::new(
        "lifecycle/own-capabilities-respected",
        &[OnResult("initialize", |result| remove(&mut result["capabilities"]["prompts"], "listChanged"))],
    ),
    Fault::new("lifecycle/cancels-on-timeout", &[Unsent("notifications/cancelled")]).under(&["impatient"]),
];

fn asks_for_unknown_version(call: &Call) -> bool {
    call.params()["protocolVersion"].as_str().is_some_and(|version| !HANDSHAKE_REVISIONS.contains(&version))
}

/// Makes `version` the counter-offer.
fn offer(call: &Call, response: &mut Value, version: Value) {
    if asks_for_unknown_version(call) && response.get("result").is_some() {
        response["result"]["protocolVersion"] = version;
    }
}

fn ask_for_roots(call: &Call) {
    call.outbox
        .send(json!({"jsonrpc": "2.0", "id": format!("roots-{}", rand::random::<u64>()), "method": "roots/list"}));
}
