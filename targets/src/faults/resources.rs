//! Faults for the `resources/` checks.

use super::prelude::*;
use super::tools::editing::*;
use crate::orders::interactive::LEDGER;
use crate::orders::resources::NOTICE;
use crate::protocol::subscriptions::UPDATED;

const READ: &str = "resources/read";

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("resources/capability-declared", &[OnResult("*", |result| conceal(result, "resources"))])
        .also(&["tools/embedding-implies-resources"]),
    Fault::new(
        "resources/list-served",
        &[OnResult("resources/list", |page| edit(page, "/resources/0", |first| remove(first, "name")))],
    ),
    Fault::new(
        "resources/list-connection-independent",
        &[NOTING_CALLS, OnResult("resources/list", |page| add_once_called(page, "resources", listed("orders://cart")))],
    ),
    Fault::new(
        "resources/templates-shape",
        &[OnResult("resources/templates/list", |page| {
            append(page, "resourceTemplates", json!({"name": "invoice", "uriTemplate": "orders://invoice/{order id}"}));
        })],
    ),
    Fault::new("resources/list-changed-sent", &[Unsent("notifications/resources/list_changed")]),
    Fault::new("resources/read-shape", &[Replaced(READ, "/contents/0/text", || json!({}))]),
    Fault::new("resources/blob-base64", &[Replaced(READ, "/contents/0/blob", || json!("-_-_"))]),
    Fault::new(
        "resources/uris-well-formed",
        &[OnResult("resources/list", |page| append(page, "resources", listed("file:///price list.txt")))],
    )
    .also(&["behaviour/listed-resource-readable"]),
    Fault::new(
        "resources/not-found-error",
        &[OnError(READ, |error| {
            if error["message"] == "Resource not found" {
                error["code"] = json!(404);
            }
        })],
    ),
    Fault::new(
        "resources/not-found-not-empty",
        &[OnResponse(READ, |call, sent| {
            serve_anyway(call, sent, uri(call).ends_with(".invalid"), json!({"contents": []}))
        })],
    ),
    Fault::new(
        "resources/internal-error-code",
        &[OnError(READ, |error| recode(error, INTERNAL_ERROR, INVALID_PARAMS))],
    ),
    Fault::new(
        "resources/uri-validated",
        &[OnResponse(READ, |call, sent| serve_anyway(call, sent, uri(call).contains(' '), contents(call, "")))],
    ),
    Fault::new(
        "resources/no-path-traversal",
        &[OnResponse(READ, |call, sent| {
            serve_anyway(call, sent, uri(call).contains("/%2e%2e/"), contents(call, LEDGER))
        })],
    ),
    Fault::new(
        "resources/subscribe-served",
        &[Instead("resources/unsubscribe", |_| Some(Err(Error::method_not_found())))],
    ),
    Fault::new("resources/updates-delivered", &[Unsent(UPDATED)]),
    Fault::new("resources/updates-only-if-subscribed", &[Instead("resources/unsubscribe", |_| Some(Ok(json!({}))))]),
    Fault::new(
        "resources/updates-only-if-subscribed:never",
        &[Before("resources/list", |call| call.notify(UPDATED, json!({"uri": NOTICE})))],
    ),
];

fn listed(uri: &str) -> Value {
    json!({"uri": uri, "name": "extra"})
}

fn uri(call: &Call) -> &str {
    call.text("uri").unwrap_or_default()
}

fn contents(call: &Call, text: &str) -> Value {
    json!({"contents": [{"uri": uri(call), "text": text}]})
}
