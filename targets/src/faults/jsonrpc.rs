//! Faults for the `jsonrpc/` checks.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::prelude::*;

const PROGRESS: &str = "notifications/progress";

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("jsonrpc/version-member", &[OnResponse("tools/list", |_, response| response["jsonrpc"] = json!("1.0"))]),
    Fault::new(
        "jsonrpc/message-shape",
        &[Before("tools/list", |call| call.notify("notifications/orders/listed", json!(["tools"])))],
    ),
    Fault::new(
        "jsonrpc/utf8",
        &[
            OnError("*", |error| error["message"] = json!("Requ\u{7f}te incorrecte")),
            OnOutput(|bytes| bytes.iter_mut().filter(|byte| **byte == 0x7f).for_each(|byte| *byte = 0xea)),
        ],
    ),
    Fault::new(
        "jsonrpc/result-xor-error",
        &[OnResponse("tools/list", |_, response| {
            response.as_object_mut().map(|members| members.entry("error").or_insert(Value::Null));
        })],
    ),
    Fault::new("jsonrpc/result-is-object", &[Instead("*", |call| is_unknown(call).then_some(Ok(Value::Null)))])
        .also(&["jsonrpc/unknown-method-errors"]),
    Fault::new(
        "jsonrpc/error-shape",
        &[OnResponse("*", |call, response| {
            if is_unknown(call) {
                remove(&mut response["error"], "message");
            }
        })],
    ),
    Fault::new("jsonrpc/notification-has-no-id", &[OnSent(PROGRESS, |progress| progress["id"] = Value::Null)])
        .also(&["stateless/no-server-requests"]),
    Fault::new(
        "jsonrpc/no-stray-response",
        &[OnResponse("prompts/list", |call, response| call.outbox.send(response.clone()))],
    ),
    Fault::new(
        "jsonrpc/response-id-matches",
        &[OnResponse("prompts/list", |call, response| {
            if call.id().is_number() {
                response["id"] = json!(call.id().to_string());
            }
        })],
    ),
    Fault::new(
        "jsonrpc/unreadable-id",
        &[OnOutgoing(|message| {
            if message["error"]["code"] == PARSE_ERROR {
                message["id"] = json!("server-error");
            }
        })],
    ),
    Fault::new("jsonrpc/server-request-id-type", &[OnResponse("tools/list", |call, _| ping(call, json!(0.5)))]),
    Fault::new("jsonrpc/server-request-id-fresh", &[OnResponse("tools/list", |call, _| ping(call, json!("ping")))]),
    Fault::new("jsonrpc/request-answered", &[Unanswered("resources/templates/list", is_the_second)]),
    Fault::new(
        "jsonrpc/request-answered:hanging-call",
        &[Unanswered("tools/call", |call, _| call.meta("progressToken").is_number())],
    )
    .also(&["robustness/cancel-while-running"])
    .only(&["2025-11-25"]),
    Fault::new(
        "jsonrpc/string-and-integer-ids",
        &[Instead("*", |call| {
            let is_negative = call.id().as_i64().is_some_and(i64::is_negative);
            is_negative.then(|| Err(Error::new(INVALID_REQUEST, "id must not be negative")))
        })],
    ),
    Fault::new(
        "jsonrpc/no-reply-to-notification",
        &[Before("*", |call| {
            if call.method().starts_with("notifications/mcpgrill") {
                call.outbox.send(refusal(Error::method_not_found()));
            }
        })],
    ),
    Fault::new(
        "jsonrpc/unknown-method-errors",
        &[Instead("*", |call| is_unknown(call).then(|| Ok(json!({"resultType": "complete"}))))],
    )
    .also(&["stateless/server-info-in-results"]),
    Fault::new(
        "jsonrpc/unknown-method-code",
        &[Instead("*", |call| is_unknown(call).then(|| Err(Error::invalid_params("Invalid request parameters"))))],
    ),
    Fault::new(
        "jsonrpc/invalid-params",
        &[Instead("resources/read", |call| call.params().get("uri").is_none().then(|| Err(Error::internal("No uri"))))],
    ),
    Fault::new("jsonrpc/parse-error", &[OnOutgoing(|message| recode(message, PARSE_ERROR, INTERNAL_ERROR))]),
    Fault::new("jsonrpc/invalid-request", &[OnOutgoing(|message| recode(message, INVALID_REQUEST, INTERNAL_ERROR))]),
    Fault::new(
        "jsonrpc/reserved-codes",
        &[Instead("*", |call| is_unknown(call).then(|| Err(Error::new(-32404, "Not found"))))],
    )
    .also(&["jsonrpc/unknown-method-code"]),
];

fn is_unknown(call: &Call) -> bool {
    call.method() == "mcpgrill/unknown"
}

fn ping(call: &Call, id: Value) {
    call.outbox.send(json!({"jsonrpc": "2.0", "id": id, "method": "ping"}));
}

fn recode(message: &mut Value, from: i64, to: i64) {
    if message["error"]["code"] == from {
        message["error"]["code"] = json!(to);
    }
}

fn is_the_second(_: &Call, _: &Value) -> bool {
    static RESPONSES: AtomicUsize = AtomicUsize::new(0);
    RESPONSES.fetch_add(1, Ordering::Relaxed) == 1
}
