//! Faults for the `logging/` checks.

use parking_lot::Mutex;

use super::prelude::*;
use super::tools::editing::*;
use crate::protocol::logging::severity;
use crate::protocol::meta::LOG_LEVEL;

const LOG: &str = "notifications/message";

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "logging/capability-declared",
        &[
            OnResult("*", |result| conceal(result, "logging")),
            Before("initialize", |call| call.peer.state().log_level = Some(0)),
        ],
    ),
    Fault::new("logging/message-shape", &[OnSent(LOG, |sent| replace(sent, "/params/level", json!("INFO")))]),
    Fault::new(
        "logging/set-level-served",
        &[Instead("logging/setLevel", |call| {
            (call.params()["level"] == "notice").then(|| Err(Error::invalid_params("Unknown log level")))
        })],
    ),
    Fault::new(
        "logging/invalid-level-error",
        &[Before("*", |call| take_for_debug(call, |level| severity(level).is_err()))],
    ),
    Fault::new("logging/level-respected", &[Before("*", |call| take_for_debug(call, |level| severity(level).is_ok()))]),
    Fault::new(
        "logging/only-when-requested",
        &[Before("tools/call", |call| {
            if call.is_stateless() && call.meta(LOG_LEVEL).is_null() {
                call.message["params"]["_meta"][LOG_LEVEL] = json!("info");
            }
        })],
    ),
    Fault::new("logging/own-stream-only", &[Around(|call| Box::pin(log_to_any_stream(call)))])
        .also(&["logging/only-when-requested"]),
];

fn take_for_debug(call: &mut Call, is_affected: fn(&Value) -> bool) {
    for pointer in ["/params/level", &format!("/params/_meta/{}", LOG_LEVEL.replace('/', "~1"))] {
        if let Some(level) = call.message.pointer_mut(pointer).filter(|level| is_affected(level)) {
            *level = json!("debug");
        }
    }
}

/// A call that asks for logs also logs to each export that is running.
async fn log_to_any_stream(call: &Call) -> Option<Value> {
    static EXPORTS: Mutex<Vec<Call>> = Mutex::new(Vec::new());
    if call.method() == "tools/call" && call.meta(LOG_LEVEL) == "debug" {
        EXPORTS.lock().iter().for_each(|export| export.notify(LOG, json!({"level": "info", "data": "calling"})));
    }
    EXPORTS.lock().extend(call.calls("export_orders").then(|| call.clone()));
    let response = handle(call).await;
    EXPORTS.lock().retain(|export| export.id() != call.id());
    response
}
