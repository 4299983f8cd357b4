//! Telling clients of changes: pushed after a handshake, or on a `subscriptions/listen` stream.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::meta;
use crate::call::Call;
use crate::rpc::{Answer, Error, notification};

pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub const UPDATED: &str = "notifications/resources/updated";
/// Each key of a listen filter, the notification that it asks for, and the capability that offers it.
const KINDS: &[(&str, &str, &str)] = &[
    ("toolsListChanged", "notifications/tools/list_changed", "/tools/listChanged"),
    ("promptsListChanged", "notifications/prompts/list_changed", "/prompts/listChanged"),
    ("resourcesListChanged", "notifications/resources/list_changed", "/resources/listChanged"),
    ("resourceSubscriptions", UPDATED, "/resources/subscribe"),
];

pub fn subscribe(call: &Call) -> Answer {
    call.peer.state().subscriptions.insert(call.text("uri")?.to_owned());
    Ok(json!({}))
}

pub fn unsubscribe(call: &Call) -> Answer {
    call.peer.state().subscriptions.remove(call.text("uri")?);
    Ok(json!({}))
}

/// Passes changes on to the call's client until it leaves.
pub fn push_changes(call: &Call) {
    let (peer, mut changes) = (Arc::clone(&call.peer), call.server.changes.subscribe());
    tokio::spawn(call.peer.gone.clone().run_until_cancelled_owned(async move {
        while let Some(change) = next(&mut changes).await {
            let uri = change["params"]["uri"].as_str();
            if uri.is_none_or(|uri| peer.state().subscriptions.contains(uri)) {
                peer.push(change);
            }
        }
    }));
}

pub async fn listen(call: &Call) -> Answer {
    let asked = call.params()["notifications"].as_object();
    let asked = asked.ok_or_else(|| Error::invalid_params("notifications must be an object"))?;
    let offered =
        KINDS.iter().filter(|(.., capability)| call.server.settings.capabilities.pointer(capability).is_some());
    let granted: Map<_, _> =
        offered.filter_map(|(key, ..)| Some((key.to_string(), asked.get(*key)?.clone()))).collect();
    let tag = json!({meta::SUBSCRIPTION_ID: call.id()});

    let mut changes = call.server.changes.subscribe();
    call.notify(ACKNOWLEDGED, json!({"notifications": granted, "_meta": tag}));
    // A subscription to nothing is ended at once.
    while !granted.is_empty()
        && let Some(mut change) = next(&mut changes).await
    {
        let kind = KINDS.iter().find(|(_, method, _)| change["method"] == *method);
        let is_wanted = match kind.and_then(|(key, ..)| granted.get(*key)) {
            Some(Value::Array(uris)) => uris.contains(&change["params"]["uri"]),
            wanted => wanted == Some(&Value::Bool(true)),
        };
        if is_wanted {
            change["params"]["_meta"] = tag.clone();
            call.outbox.send(change);
        }
    }
    // Where the subscription has no stream of its own to close, a cancellation says that it is over.
    call.peer.push(notification("notifications/cancelled", json!({"requestId": call.id(), "_meta": tag})));
    Ok(json!({"_meta": tag}))
}

async fn next(changes: &mut Receiver<Value>) -> Option<Value> {
    loop {
        match changes.recv().await {
            Err(RecvError::Lagged(_)) => {}
            change => return change.ok(),
        }
    }
}
