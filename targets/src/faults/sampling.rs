//! Faults for the `sampling/` checks.

use std::time::Duration;

use super::prelude::*;
use crate::protocol::asking::SAMPLING;

pub(super) const PROFILES: &[Profile] = &[Profile {
    name: "impatient",
    about: "Waits only half a second for the client's input",
    apply: |settings| settings.asking.timeout = Duration::from_millis(500),
    target: "probes.samples.input_timeout = '500ms'\nprobes.elicits.input_timeout = '500ms'",
}];

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("sampling/request-shape", &[OnOutgoing(|sent| asked(sent, SAMPLING, |ask| remove(ask, "maxTokens")))]),
    Fault::new(
        "sampling/tools-need-capability",
        &[OnOutgoing(|sent| asked(sent, SAMPLING, |ask| ask["toolChoice"] = json!({"mode": "auto"})))],
    ),
    Fault::new(
        "sampling/context-needs-capability",
        &[OnOutgoing(|sent| asked(sent, SAMPLING, |ask| ask["includeContext"] = json!("allServers")))],
    ),
    Fault::new(
        "sampling/tool-results-unmixed",
        &[OnOutgoing(|sent| tool_results(sent, |results| results.push(json!({"type": "text", "text": "Go on."}))))],
    ),
    Fault::new("sampling/tool-uses-answered", &[OnOutgoing(|sent| tool_results(sent, |results| results.truncate(1)))]),
];

/// Rewrites the params of each request for `method`, whether `sent` is one or holds it in `inputRequests`.
pub(super) fn asked(sent: &mut Value, method: &str, rewrite: impl Fn(&mut Value)) {
    let requests = match sent.pointer_mut("/result/inputRequests").and_then(Value::as_object_mut) {
        Some(embedded) => embedded.values_mut().collect(),
        None => vec![sent],
    };
    for request in requests.into_iter().filter(|request| request["method"] == method) {
        rewrite(&mut request["params"]);
    }
}

/// Rewrites the message that answers the model's first use of tools.
fn tool_results(sent: &mut Value, rewrite: fn(&mut Vec<Value>)) {
    asked(sent, SAMPLING, |ask| {
        ask.pointer_mut("/messages/2/content").and_then(Value::as_array_mut).map(rewrite);
    });
}
