//! Faults for the `subscriptions/` checks.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::prelude::*;
use crate::protocol::meta::SUBSCRIPTION_ID;
use crate::protocol::subscriptions::ACKNOWLEDGED;

const LISTEN: &str = "subscriptions/listen";
const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

const GRANT_PROMPTS: Flaw =
    OnSent(ACKNOWLEDGED, |sent| sent["params"]["notifications"]["promptsListChanged"] = json!(true));
const LOG_THE_END: Flaw = OnResponse(LISTEN, |call, _| {
    let params = json!({"level": "info", "data": "subscription ends", "_meta": {SUBSCRIPTION_ID: call.id()}});
    call.notify("notifications/message", params);
});

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("subscriptions/listen-served", &[Instead(LISTEN, |_| Some(Err(Error::method_not_found())))]),
    Fault::new(
        "subscriptions/ack-first",
        &[Before(LISTEN, |call| {
            if call.params()["notifications"]["toolsListChanged"] == true {
                call.notify(TOOLS_CHANGED, json!({"_meta": {SUBSCRIPTION_ID: call.id()}}));
            }
        })],
    )
    .only(&["stdio", "http"]),
    Fault::new("subscriptions/ack-is-subset", &[GRANT_PROMPTS]),
    Fault::new("subscriptions/ack-is-subset:late", &[GRANT_PROMPTS, Around(|call| hold_back(call, false))])
        .only(&["stdio", "http"]),
    Fault::new(
        "subscriptions/tagged-with-id",
        &[OnSent(ACKNOWLEDGED, |sent| {
            let tag = &mut sent["params"]["_meta"][SUBSCRIPTION_ID];
            if tag.is_number() {
                *tag = json!(tag.to_string());
            }
        })],
    )
    .only(&["stdio", "http"]),
    Fault::new(
        "subscriptions/tagged-with-id:absent",
        &[OnSent(ACKNOWLEDGED, |sent| remove(&mut sent["params"], "_meta"))],
    )
    .only(&["stdio", "http"]),
    Fault::new(
        "subscriptions/only-requested-kinds",
        &[OnSent(TOOLS_CHANGED, |sent| {
            if sent["params"]["_meta"][SUBSCRIPTION_ID].is_string() {
                sent["method"] = json!("notifications/prompts/list_changed");
            }
        })],
    )
    .only(&["stdio", "http"]),
    Fault::new("subscriptions/no-request-scoped-traffic", &[LOG_THE_END]).only(&["stdio", "http"]),
    Fault::new("subscriptions/no-request-scoped-traffic:early", &[LOG_THE_END, Around(|call| hold_back(call, true))])
        .only(&["stdio", "http"]),
    Fault::new("subscriptions/graceful-result", &[Unanswered(LISTEN, |_, _| true)]).only(&["stdio", "http"]),
    Fault::new(
        "subscriptions/result-tagged",
        &[OnResult(LISTEN, |result| remove(&mut result["_meta"], SUBSCRIPTION_ID))],
    ),
    Fault::new(
        "subscriptions/teardown-cancel",
        &[
            Unsent("notifications/cancelled"),
            OnResponse(LISTEN, |call, response| *response = call.response(Err(Error::internal("Subscription closed")))),
        ],
    )
    .also(&["subscriptions/graceful-result"]),
];

/// Takes up the subscriptions that ask for prompts after the others, or the other way round.
fn hold_back(call: &Call, with_prompts: bool) -> BoxFuture<'_, Option<Value>> {
    Box::pin(async move {
        if call.method() == LISTEN && (call.params()["notifications"]["promptsListChanged"] == true) == with_prompts {
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        handle(call).await
    })
}
