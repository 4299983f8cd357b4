//! Tools that ask the client for something, and one that runs as a task.

use std::time::Duration;

use serde_json::{Value, json};

use super::Tool;
use super::desk::id_schema;
use super::tool::text;
use crate::call::Call;
use crate::protocol::asking::{Dialogue, Outcome, Pause, conclude};

pub const LEDGER_URI: &str = "file:///srv/orders/ledger.txt";
pub const LEDGER: &str = "Margin on kettles: 41 per cent";
const PAYMENT_PAGE: &str = "https://pay.orders.invalid/checkout";
/// The model's last turn must be its summary, which bounds the tool loop.
const MODEL_TURNS: usize = 3;

pub fn tools() -> Vec<Tool> {
    let note = json!({"type": "string", "maxLength": 200, "description": "A reference of yours"});
    let delay = json!({"type": "integer", "minimum": 0, "maximum": 5000, "description": "How long the audit takes"});
    let uri = json!({"type": "string", "maxLength": 200, "examples": [LEDGER_URI], "description": "The file's URI"});
    vec![
        Tool::new("estimate_delivery", "Asks the user for a destination. Use it to quote a delivery time.", |call| {
            Box::pin(conclude(estimate(call)))
        })
        .taking(json!({"id": id_schema(), "note": note}), &["id"])
        .with("execution", json!({"taskSupport": "optional"}))
        .read_only(),
        Tool::new("pay_order", "Sends the user to the payment page. Use it when they want to pay.", |call| {
            Box::pin(conclude(pay(call)))
        })
        .taking(json!({"id": id_schema()}), &["id"]),
        Tool::new("summarize_order", "Has the client's model describe an order. Use it for a letter.", |call| {
            Box::pin(conclude(summarize(call)))
        })
        .taking(json!({"id": id_schema()}), &["id"])
        .read_only(),
        Tool::new("read_attachment", "Reads a file within the client's roots. Use it for paperwork.", |call| {
            Box::pin(conclude(read_attachment(call)))
        })
        .taking(json!({"uri": uri}), &["uri"])
        .read_only(),
        Tool::new("audit_order", "Holds an order against the books. Use it before a refund.", |call| {
            Box::pin(conclude(audit(call)))
        })
        .taking(json!({"id": id_schema(), "delay_ms": delay}), &["id"])
        .with("execution", json!({"taskSupport": "required"}))
        .read_only(),
    ]
}

/// The caller's order that the arguments name.
fn order(call: &Call) -> Outcome {
    let id = call.arguments()["id"].as_str().unwrap_or_default();
    let order = call.server.orders.store.find(&call.caller.tenant, id);
    order.map(|order| json!(order)).ok_or_else(|| Pause::failure("There is no such order. list_orders shows the ids."))
}

async fn estimate(call: &Call) -> Outcome {
    order(call)?;
    let fields = json!({
        "country": {"type": "string", "title": "Country", "enum": ["home", "abroad"]},
        "express": {"type": "boolean", "title": "Express delivery"},
    });
    let schema = json!({"type": "object", "properties": fields, "required": ["country"]});
    let form = Dialogue::resume(call)?.form("destination", "Where should the order go?", schema).await?;
    let days = if form["country"] == "home" { 4 } else { 10 };
    Ok(text(&format!("Delivery takes {} days.", if form["express"] == true { days / 2 } else { days })))
}

async fn pay(call: &Call) -> Outcome {
    order(call)?;
    Dialogue::resume(call)?.visit("payment", "Pay for the order on the shop's own page.", PAYMENT_PAGE).await?;
    Ok(text("The user has gone to the payment page."))
}

async fn summarize(call: &Call) -> Outcome {
    let (order, dialogue) = (order(call)?, Dialogue::resume(call)?);
    let prompt = json!({"type": "text", "text": format!("Describe this order in one sentence: {order}")});
    let mut messages = vec![json!({"role": "user", "content": prompt})];
    for turn in 1..=MODEL_TURNS {
        let mut params = json!({"messages": messages, "maxTokens": 200, "modelPreferences": {"speedPriority": 0.8}});
        if dialogue.offers("/sampling/tools") {
            params["tools"] = json!([{"name": "order_status", "inputSchema": {"type": "object"}}]);
            params["toolChoice"] = json!({"mode": if turn < MODEL_TURNS { "auto" } else { "none" }});
        }
        let answer = dialogue.sample(&format!("turn-{turn}"), params).await?;
        let blocks = answer["content"].as_array().map_or(std::slice::from_ref(&answer["content"]), Vec::as_slice);
        let uses = blocks.iter().filter(|block| block["type"] == "tool_use");
        let results: Vec<_> = uses.map(|tool_use| status_for(tool_use, &order)).collect();
        if results.is_empty() {
            return Ok(text(&blocks.iter().filter_map(|block| block["text"].as_str()).collect::<String>()));
        }
        messages.extend([json!({"role": "assistant", "content": blocks}), json!({"role": "user", "content": results})]);
    }
    Err(Pause::failure("The model gave no summary."))
}

fn status_for(tool_use: &Value, order: &Value) -> Value {
    json!({"type": "tool_result", "toolUseId": tool_use["id"], "content": [{"type": "text", "text": order["status"]}]})
}

async fn read_attachment(call: &Call) -> Outcome {
    let uri = call.arguments()["uri"].as_str().unwrap_or_default();
    let roots = Dialogue::resume(call)?.roots().await?;
    if !roots.iter().any(|root| uri.starts_with(&format!("{}/", root.trim_end_matches('/')))) {
        return Err(Pause::failure("That file is outside the client's roots."));
    }
    if uri == LEDGER_URI { Ok(text(LEDGER)) } else { Err(Pause::failure("There is no such file.")) }
}

async fn audit(call: &Call) -> Outcome {
    let order = order(call)?;
    call.progress(1, 2);
    tokio::time::sleep(Duration::from_millis(call.arguments()["delay_ms"].as_f64().unwrap_or(0.0) as u64)).await;
    call.progress(2, 2);
    Ok(text(&format!("The books agree with {order}")))
}
