//! The shop's prompts.

use serde_json::{Value, json};

use super::{documents, resources};
use crate::call::Call;
use crate::rpc::{Answer, Error};

/// It needs the archive, which is offline, and so it is not listed.
pub const OF_THE_ARCHIVE: &str = "year_in_review";

pub fn list(call: &Call) -> Vec<Value> {
    let id = json!({"name": "id", "description": "The order's id", "required": true});
    call.server.orders.season.on_offer([
        json!({"name": "status_update", "description": "Tells a customer where their order is", "arguments": [id]}),
        json!({"name": "newsletter", "description": "Drafts a mailing in the shop's style"}),
        json!({"name": "gift_card", "description": "Writes the card for a present"}),
    ])
}

pub fn get(call: &Call) -> Answer {
    let (text, attached) = match call.text("name")? {
        "status_update" => {
            let id = call.arguments()["id"].as_str().ok_or_else(|| Error::invalid_params("id is required"))?;
            (format!("Write to the customer about order {id}."), Vec::new())
        }
        "newsletter" => ("Draft a mailing that goes with these.".to_owned(), documents::brand_blocks(call)),
        "gift_card" if call.server.orders.season.is_on() => ("Write a short, warm card.".to_owned(), Vec::new()),
        OF_THE_ARCHIVE => return Err(resources::archive_offline()),
        _ => return Err(Error::invalid_params("Unknown prompt")),
    };
    let blocks = [json!({"type": "text", "text": text})].into_iter().chain(attached);
    Ok(json!({"messages": Value::from_iter(blocks.map(|block| json!({"role": "user", "content": block})))}))
}
