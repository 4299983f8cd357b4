//! Faults for the `tools/` checks.

pub(super) mod editing;

use editing::*;
use rand::seq::SliceRandom;

use super::prelude::*;
use super::roots::replace_content;
use crate::orders::tool::failure;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("tools/capability-declared", &[OnResult("*", |result| conceal(result, "tools"))]),
    Fault::new(
        "tools/list-served",
        &[OnResult("tools/list", |page| {
            if page.get("nextCursor").is_none() {
                remove(page, "tools");
            }
        })],
    ),
    Fault::new(
        "tools/list-connection-independent",
        &[NOTING_CALLS, OnResult("tools/list", |page| add_once_called(page, "tools", tool("unlocked", json!({}))))],
    ),
    Fault::new("tools/list-order-stable", &[OnResult("tools/list", shuffle)]),
    Fault::new("tools/list-changed-sent", &[Unsent("notifications/tools/list_changed")]),
    Fault::new(
        "tools/definition-shape",
        &[OnResult("tools/list", |page| edit(page, "/tools/0/inputSchema", |schema| remove(schema, "type")))],
    ),
    Fault::new(
        "tools/definition-shape:mistyped-required",
        &[OnResult("tools/list", |page| edit(page, "/tools/0/inputSchema", |schema| schema["required"] = json!("id")))],
    )
    .only(&["2025-06-18", "2025-11-25"]),
    Fault::new(
        "tools/input-schema-valid",
        &[OnResult("tools/list", |page| list_taking(page, json!({"type": "text"})))],
    ),
    Fault::new(
        "tools/input-schema-valid:dangling",
        &[OnResult("tools/list", |page| list_taking(page, json!({"$ref": "#/$defs/gone"})))],
    ),
    Fault::new(
        "tools/output-schema-object-root",
        &[OnResult("tools/list", |page| list_returning(page, json!({"type": "array"})))],
    ),
    Fault::new(
        "tools/names-unique",
        &[OnResult("tools/list", |page| (0..2).for_each(|_| list_named(page, "restock")))],
    ),
    Fault::new("tools/name-length", &[OnResult("tools/list", |page| list_named(page, &"restock_".repeat(17)))]),
    Fault::new("tools/name-characters", &[OnResult("tools/list", |page| list_named(page, "stock/refill"))]),
    Fault::new(
        "tools/header-annotation-syntax",
        &[OnResult("tools/list", |page| list_taking(page, mirrored("string", "Stock Room")))],
    ),
    Fault::new(
        "tools/header-annotation-unique",
        &[OnResult("tools/list", |page| {
            let twins = json!({"from": mirrored("string", "Room"), "to": mirrored("string", "room")});
            list_taking(page, json!({"type": "object", "properties": twins}));
        })],
    ),
    Fault::new(
        "tools/header-annotation-type",
        &[OnResult("tools/list", |page| list_taking(page, mirrored("number", "Weight")))],
    ),
    Fault::new(
        "tools/header-annotation-reachable",
        &[OnResult("tools/list", |page| {
            list_taking(page, json!({"type": "array", "items": mirrored("string", "Room")}))
        })],
    ),
    Fault::new(
        "tools/result-shape",
        &[OnResponse("tools/call", |call, sent| spoil(call, sent, "brand_kit", "/content", json!("a logo")))],
    ),
    Fault::new(
        "tools/result-shape:newer-block",
        &[OnResponse("tools/call", |call, sent| spoil(call, sent, "brand_kit", "/content/0/type", json!("audio")))],
    )
    .only(&["2024-11-05"]),
    Fault::new(
        "tools/binary-content-base64",
        &[OnResponse("tools/call", |call, sent| {
            spoil(call, sent, "brand_kit", "/content/0/data", json!("data:image/png;base64,AAAA"));
        })],
    ),
    Fault::new(
        "tools/structured-is-object",
        &[OnResponse("tools/call", |call, sent| spoil(call, sent, "list_orders", "/structuredContent", json!([])))],
    ),
    Fault::new(
        "tools/structured-matches-schema",
        &[OnResult("tools/call", |result| {
            if let Some(Value::Object(order)) =
                result.get_mut("structuredContent").filter(|order| order["id"].is_string())
            {
                order.insert("margin".to_owned(), json!(0.4));
                result["content"][0]["text"] = json!(result["structuredContent"].to_string());
            }
        })],
    ),
    Fault::new(
        "tools/structured-matches-schema:absent",
        &[OnResult("tools/call", |result| remove(result, "structuredContent"))],
    ),
    Fault::new(
        "tools/structured-mirrored-as-text",
        &[OnResponse("tools/call", |call, sent| spoil(call, sent, "list_orders", "/content", json!([])))],
    ),
    Fault::new("tools/embedding-implies-resources", &[Set(|settings| settings.withdraw("resources"))]),
    Fault::new(
        "tools/unknown-tool-protocol-error",
        &[OnResponse("tools/call", |call, sent| {
            serve_anyway(call, sent, sent["error"]["message"] == "Unknown tool", failure("Unknown tool"));
        })],
    ),
    Fault::new(
        "tools/name-case-sensitive",
        &[Before("tools/call", |call| {
            edit(&mut call.message, "/params/name", |name| *name = name.as_str().map_or(name.clone(), lower_case));
        })],
    ),
    Fault::new(
        "tools/malformed-call-protocol-error",
        &[OnResponse("tools/call", |call, sent| {
            serve_anyway(call, sent, call.params().get("name").is_none(), failure("No tool was named"));
        })],
    ),
    Fault::new(
        "tools/failure-as-iserror",
        &[OnResponse("tools/call", |call, sent| {
            if call.calls("get_order") && says(sent, "There is no order") {
                *sent = call.response(Err(Error::internal("There is no such order")));
            }
        })],
    ),
    Fault::new(
        "tools/failure-as-iserror:unflagged",
        &[OnResponse("tools/call", |call, sent| {
            if call.calls("get_order") && says(sent, "There is no order") {
                remove(&mut sent["result"], "isError");
            }
        })],
    )
    .also(&["tools/structured-matches-schema"]),
    Fault::new(
        "tools/input-validated",
        &[OnResponse("tools/call", |call, sent| {
            if call.calls("get_order") && says(sent, "Invalid arguments") && call.arguments().get("id").is_none() {
                replace_content(sent, "Order undefined is on its way.");
            }
        })],
    ),
    Fault::new(
        "tools/bad-input-as-iserror",
        &[OnResponse("tools/call", |call, sent| {
            if says(sent, "Invalid arguments") {
                *sent = call.response(Err(Error::invalid_params("Invalid arguments")));
            }
        })],
    ),
    Fault::new(
        "jsonschema/supports-2020-12",
        &[Before("tools/call", |call| {
            if call.calls("shipping_label") {
                edit(&mut call.message, "/params/arguments/size/0", |width| *width = json!(100));
            }
        })],
    ),
];

/// A tool that writes, so that nothing calls it.
fn tool(name: &str, properties: Value) -> Value {
    json!({
        "name": name,
        "description": "Refills the shelves. Use it when an item has run out.",
        "inputSchema": {"type": "object", "properties": properties, "additionalProperties": false},
        "annotations": {"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false},
    })
}

fn list_named(page: &mut Value, name: &str) {
    append(page, "tools", tool(name, json!({})));
}

fn list_taking(page: &mut Value, mut argument: Value) {
    argument["description"] = json!("What to refill");
    append(page, "tools", tool("restock", json!({"shelf": argument})));
}

pub(super) fn list_returning(page: &mut Value, schema: Value) {
    let mut tool = tool("restock", json!({}));
    tool["outputSchema"] = schema;
    append(page, "tools", tool);
}

fn mirrored(kind: &str, header: &str) -> Value {
    json!({"type": kind, "x-mcp-header": header})
}

fn shuffle(page: &mut Value) {
    if let Some(tools) = page["tools"].as_array_mut() {
        tools.shuffle(&mut rand::rng());
    }
}

/// Replaces a part of each successful result of one tool.
fn spoil(call: &Call, response: &mut Value, tool: &str, pointer: &str, new: Value) {
    if call.calls(tool) && response["result"]["isError"] != true {
        replace(response, &format!("/result{pointer}"), new);
    }
}

fn says(response: &Value, start: &str) -> bool {
    response["result"]["content"][0]["text"].as_str().is_some_and(|text| text.starts_with(start))
}

fn lower_case(name: &str) -> Value {
    json!(name.to_lowercase())
}
