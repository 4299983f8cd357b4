//! Faults for the `cancel/` checks.

use std::collections::BTreeSet;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::prelude::*;

pub(super) const CANCELLED: &str = "notifications/cancelled";

static ANSWERED: Seen = Seen::new();

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "cancel/own-requests-only",
        &[Before("prompts/list", |call| call.notify(CANCELLED, json!({"requestId": call.id()})))],
    )
    .under(&["impatient"]),
    Fault::new(
        "cancel/race-tolerated",
        &[
            Before("ping", |call| ANSWERED.note(call.id())),
            Before("server/discover", |call| ANSWERED.note(call.id())),
            Before(CANCELLED, |call| crash_if(named_id(call) != 0 && ANSWERED.has(named_id(call)))),
        ],
    )
    .also(&["robustness/server-survives"]),
    Fault::new(
        "cancel/invalid-ignored",
        &[Before(CANCELLED, |call| {
            if call.params().get("requestId").is_none() {
                call.outbox.send(refusal(Error::invalid_params("requestId is missing")));
            }
        })],
    ),
    Fault::new("cancel/no-further-messages", &[Around(answer_when_cancelled)]),
    Fault::new("cancel/stops-and-stays-silent", &[Around(answer_when_cancelled)]).only(&["2025-11-25"]),
    Fault::new(
        "cancel/disconnect-cancels",
        &[Before("tools/call", |call| {
            if call.calls("export_orders") {
                call.peer = Default::default();
            }
        })],
    ),
];

fn answer_when_cancelled(call: &Call) -> BoxFuture<'_, Option<Value>> {
    let cancelled = || call.calls("export_orders").then(|| call.response(Err(Error::new(0, "Request cancelled"))));
    Box::pin(async move { handle(call).await.or_else(cancelled) })
}

/// The id of the request that `cancellation` names.
pub(super) fn named_id(cancellation: &Call) -> &Value {
    &cancellation.params()["requestId"]
}

/// Values that a fault remembers from one message to the next.
pub(super) struct Seen(Mutex<BTreeSet<String>>);

impl Seen {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeSet::new()))
    }

    pub fn note(&self, value: &Value) {
        self.is_repeat(value);
    }

    /// Notes `value`, and tells whether it had been noted before.
    pub fn is_repeat(&self, value: &Value) -> bool {
        !self.0.lock().insert(value.to_string())
    }

    pub fn has(&self, value: &Value) -> bool {
        self.0.lock().contains(&value.to_string())
    }
}
