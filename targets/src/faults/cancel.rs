//! Faults for the `cancel/` checks.

use std::collections::BTreeSet;
use std::sync::Mutex;

use futures_util::future::BoxFuture;

use super::prelude::*;
use crate::server::lock;

pub(super) const AREA: Area = Area { faults: FAULTS, profiles: &[] };

pub(super) const CANCELLED: &str = "notifications/cancelled";

const FAULTS: &[Fault] = &[
    Fault::new(
        "cancel/own-requests-only",
        &[Before("prompts/list", |call| call.notify(CANCELLED, json!({"requestId": call.id()})))],
    ),
    Fault::new(
        "cancel/race-tolerated",
        &[
            OnResponse("ping", note_answer),
            OnResponse("server/discover", note_answer),
            Before(CANCELLED, crash_if_late),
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
    Fault::new("cancel/stops-and-stays-silent", &[Around(answer_when_cancelled)]),
    Fault::new(
        "cancel/disconnect-cancels",
        &[Before("tools/call", |call| {
            if call.calls("export_orders") {
                call.peer = Default::default();
            }
        })],
    ),
];

/// Whether `cancellation` names a request that is being worked on.
pub(super) fn hits_running_call(cancellation: &Call) -> bool {
    cancellation.peer.state().running.contains_key(&cancellation.params()["requestId"].to_string())
}

fn answer_when_cancelled(call: &Call) -> BoxFuture<'_, Option<Value>> {
    let cancelled = || call.calls("export_orders").then(|| call.response(Err(Error::new(0, "Request cancelled"))));
    Box::pin(async move { handle(call).await.or_else(cancelled) })
}

/// The ids that [`note_answer`] has seen.
static ANSWERED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub(super) fn note_answer(call: &Call, _: &mut Value) {
    lock(&ANSWERED).insert(call.id().to_string());
}

pub(super) fn crash_if_late(cancellation: &mut Call) {
    if lock(&ANSWERED).contains(&cancellation.params()["requestId"].to_string()) {
        crash();
    }
}
