//! Bugs that only generated input finds.

use std::sync::atomic::{AtomicBool, Ordering};

use super::prelude::*;

const CALL: &str = "tools/call";
const TRACE: &str = "Traceback (most recent call last):\n  File \"orders.py\", line 7, in find\nOperationalError";

static IS_LOCKED: AtomicBool = AtomicBool::new(false);

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("fuzz/survives-input:non-ascii", &[OnResponse(CALL, crash_on_non_ascii)]),
    Fault::new("fuzz/survives-input:long-cursor", &[Before("tools/list", crash_on_long_cursor)]),
    Fault::new(
        "fuzz/survives-input:cut-message",
        &[OnInput(|bytes| crash_if(serde_json::from_slice::<Value>(bytes).is_err()))],
    ),
    Fault::new(
        "fuzz/answers-in-time",
        &[Unanswered(CALL, |call, response| accepted(call, response, "list_orders", "limit") == 20)],
    ),
    Fault::new("fuzz/session-stays-usable", &[Unanswered("*", lock_up_after_nul)]),
    Fault::new("fuzz/no-internal-error", &[OnResponse(CALL, fail_on_large_orders)]),
    Fault::new("fuzz/no-injection", &[OnResponse(CALL, splice_into_query)]),
    Fault::new("fuzz/no-stack-trace", &[Instead("prompts/get", trace_on_quote)]),
    Fault::new("fuzz/invalid-input-refused", &[Before(CALL, assume_quantity)]),
    Fault::new("fuzz/tool-succeeds", &[Instead(CALL, |call| call.calls("list_exports").then(|| Err(lost_table())))]),
    // It fails tools/structured-matches-schema, but only after a write that `check` does not make.
    Fault::new("fuzz/output-after-write", &[OnResponse(CALL, spell_out_thousands)]),
];

/// The argument `name`, if `response` is a success of `tool`.
fn accepted<'a>(call: &'a Call, response: &Value, tool: &str, name: &str) -> &'a Value {
    let has_succeeded = response["result"].is_object() && response["result"]["isError"] != true;
    if call.calls(tool) && has_succeeded { &call.arguments()[name] } else { &Value::Null }
}

fn crash_on_non_ascii(call: &Call, response: &mut Value) {
    crash_if(accepted(call, response, "export_orders", "label").as_str().is_some_and(|label| !label.is_ascii()));
}

fn crash_on_long_cursor(call: &mut Call) {
    crash_if(call.text("cursor").is_ok_and(|cursor| cursor.chars().count() > 255));
}

fn lock_up_after_nul(call: &Call, response: &Value) -> bool {
    let has_nul = accepted(call, response, "create_order", "item").as_str().is_some_and(|item| item.contains('\0'));
    IS_LOCKED.fetch_or(has_nul, Ordering::Relaxed)
}

fn fail_on_large_orders(call: &Call, response: &mut Value) {
    if accepted(call, response, "create_order", "quantity").as_u64() > Some(767) {
        *response = call.response(Err(Error::internal("Pallet counter overflowed")));
    }
}

fn splice_into_query(call: &Call, response: &mut Value) {
    if accepted(call, response, "export_orders", "label").as_str().is_some_and(|label| label.contains('\'')) {
        response["result"]["content"][0]["text"] = json!("unrecognized token: \"'\"");
        response["result"]["isError"] = json!(true);
    }
}

fn trace_on_quote(call: &Call) -> Option<Answer> {
    call.arguments()["id"].as_str()?.contains('\'').then(|| Err(Error::invalid_params(TRACE)))
}

fn assume_quantity(call: &mut Call) {
    let is_order = call.calls("create_order");
    let arguments = call.message.pointer_mut("/params/arguments").and_then(Value::as_object_mut);
    arguments.filter(|_| is_order).map(|arguments| arguments.entry("quantity").or_insert(json!(1)));
}

fn lost_table() -> Error {
    Error::internal("The exports table is closed")
}

fn spell_out_thousands(call: &Call, response: &mut Value) {
    let quantity = response.pointer_mut("/result/structuredContent/quantity").filter(|_| call.calls("get_order"));
    if let Some(quantity) = quantity.filter(|quantity| **quantity == 1000) {
        *quantity = json!("1,000");
        response["result"]["content"][0]["text"] = json!(response["result"]["structuredContent"].to_string());
    }
}
