//! The tools that read and write orders.

use serde_json::{Value, json};

use super::store::FIRST_ORDER;
use super::tool::{Tool, failure, structured};
use crate::call::Call;
use crate::rpc::Answer;

const MOST_LISTED: u64 = 20;

pub fn tools() -> Vec<Tool> {
    let note = json!({"type": "string", "maxLength": 200, "description": "A reference of yours, returned unchanged"});
    let item = json!({"type": "string", "minLength": 1, "maxLength": 80, "description": "What is ordered"});
    let quantity = json!({"type": "integer", "minimum": 1, "maximum": 1000, "description": "How many"});
    let key = json!({"type": "string", "maxLength": 200, "description": "Repeat it to retry without ordering twice"});
    let limit = json!({"type": "integer", "minimum": 1, "maximum": MOST_LISTED, "description": "The most to return"});
    let orders = json!({"type": "array", "items": order_schema()});
    vec![
        Tool::new("get_order", "Returns one order. Use it when you know the order's id.", |call| Box::pin(get(call)))
            .taking(json!({"id": id_schema(), "note": note}), &["id"])
            .with("outputSchema", order_schema())
            .read_only(),
        Tool::new("list_orders", "Returns the newest orders. Use it to find an id.", |call| Box::pin(list(call)))
            .taking(json!({"limit": limit}), &[])
            .with("outputSchema", json!({"type": "object", "properties": {"orders": orders}, "required": ["orders"]}))
            .read_only(),
        Tool::new("create_order", "Places an order. Use it once the customer has agreed.", |call| {
            Box::pin(create(call))
        })
        .taking(json!({"item": item, "quantity": quantity, "idempotency_key": key}), &["item", "quantity"])
        .with("outputSchema", order_schema()),
    ]
}

pub fn id_schema() -> Value {
    json!({"type": "string", "pattern": "^ORD-[0-9]{8}$", "examples": [FIRST_ORDER], "description": "The order's id"})
}

fn order_schema() -> Value {
    let text = json!({"type": "string"});
    json!({
        "type": "object",
        "properties": {"id": text, "item": text, "quantity": {"type": "integer"}, "status": text, "note": text},
        "required": ["id", "item", "quantity", "status"],
        "additionalProperties": false,
    })
}

async fn get(call: &Call) -> Answer {
    let id = call.arguments()["id"].as_str().unwrap_or_default();
    let Some(order) = call.server.orders.store.find(&call.caller.tenant, id) else {
        return Ok(failure(&format!("There is no order {id}. list_orders shows the ids.")));
    };
    let mut order = json!(order);
    if let Some(note) = call.arguments().get("note") {
        order["note"] = note.clone();
    }
    Ok(structured(order))
}

async fn list(call: &Call) -> Answer {
    let limit = call.arguments()["limit"].as_f64().map_or(MOST_LISTED as usize, |limit| limit as usize);
    let newest: Vec<_> =
        call.server.orders.store.with(&call.caller.tenant, |orders| orders.iter().rev().take(limit).cloned().collect());
    Ok(structured(json!({"orders": newest})))
}

async fn create(call: &Call) -> Answer {
    let (item, quantity) = (call.arguments()["item"].as_str(), call.arguments()["quantity"].as_f64());
    let (item, quantity) = (item.unwrap_or_default(), quantity.unwrap_or(1.0) as u64);
    let key = call.arguments()["idempotency_key"].as_str();
    Ok(structured(json!(call.server.orders.store.create(&call.caller.tenant, item, quantity, key))))
}
