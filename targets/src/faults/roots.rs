//! Faults for the `roots/` checks.

use super::prelude::*;
use crate::orders::interactive::{LEDGER, LEDGER_URI};
use crate::orders::tool::text;
use crate::protocol::meta::CLIENT_CAPABILITIES;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("roots/capability-checked", &[Before("tools/call", |call| presume(call, "roots", json!({})))])
        .also(&["lifecycle/client-capabilities-respected", "mrtr/declared-capabilities-only"]),
    Fault::new(
        "roots/boundaries-respected",
        &[OnResponse("tools/call", |call, response| {
            if call.arguments()["uri"] == LEDGER_URI && response["result"]["isError"] == true {
                replace_content(response, LEDGER);
            }
        })],
    ),
    Fault::new(
        "roots/changes-tolerated",
        &[
            Before("notifications/roots/list_changed", |call| presume(call, "roots", json!({"stale": true}))),
            Instead("tools/list", |call| {
                let is_stale = call.client_capabilities()["roots"]["stale"] == true;
                is_stale.then(|| Err(Error::internal("The root does not exist")))
            }),
        ],
    ),
];

/// Has the server believe that the client declared `capability` as `value`.
pub(super) fn presume(call: &mut Call, capability: &str, value: Value) {
    let add = |declared: &mut Value| {
        declared.as_object_mut().map(|declared| declared.insert(capability.to_owned(), value));
    };
    match call.message.pointer_mut("/params/_meta").and_then(|meta| meta.get_mut(CLIENT_CAPABILITIES)) {
        Some(declared) => add(declared),
        None => add(&mut call.peer.state().capabilities),
    }
}

/// Turns a tool's failure into a success that says `words`.
pub(super) fn replace_content(response: &mut Value, words: &str) {
    response["result"]["content"] = text(words)["content"].take();
    remove(&mut response["result"], "isError");
}
