//! The shop's prompts.

use serde_json::{Value, json};

use crate::call::Call;
use crate::rpc::{Answer, Error};

pub fn list(call: &Call) -> Vec<Value> {
    let id = json!({"name": "id", "description": "The order's id", "required": true});
    let all = [
        json!({"name": "status_update", "description": "Tells a customer where their order is", "arguments": [id]}),
        json!({"name": "gift_card", "description": "Writes the card for a present"}),
    ];
    let is_offered = |prompt: &Value| call.server.orders.season.offers(prompt["name"].as_str().unwrap_or_default());
    all.into_iter().filter(is_offered).collect()
}

pub fn get(call: &Call) -> Answer {
    let text = match call.text("name")? {
        "status_update" => {
            let id = call.arguments()["id"].as_str().ok_or_else(|| Error::invalid_params("id is required"))?;
            format!("Write to the customer about order {id}.")
        }
        "gift_card" if call.server.orders.season.is_on() => "Write a short, warm card.".to_owned(),
        _ => return Err(Error::invalid_params("Unknown prompt")),
    };
    Ok(json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}))
}
