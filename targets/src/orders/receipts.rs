//! Tools that keep receipts as files, in the folder `ORDERS_RECEIPTS`.

use std::path::PathBuf;

use serde_json::json;

use super::tool::{Tool, failure, text};
use crate::call::Call;
use crate::rpc::Answer;

pub const READ: &str = "read_receipt";
pub const SAVE: &str = "save_receipt";

pub fn tools() -> Vec<Tool> {
    let file = json!({"type": "string", "description": "The receipt's file"});
    let words = json!({"type": "string", "description": "What the receipt says"});
    vec![
        Tool::new(READ, "Shows a receipt. Use it to settle a dispute.", |call| Box::pin(read(call)))
            .taking(json!({"file": file}), &["file"])
            .read_only(),
        Tool::new(SAVE, "Files a receipt away. Use it when an order is paid.", |call| Box::pin(save(call)))
            .taking(json!({"file": file, "text": words}), &["file", "text"]),
    ]
}

pub fn folder() -> PathBuf {
    std::env::var_os("ORDERS_RECEIPTS").map_or("receipts".into(), PathBuf::from)
}

/// Only a bare name is taken, and no link is followed.
fn place(call: &Call) -> Option<PathBuf> {
    let name = call.arguments()["file"].as_str()?;
    let place = folder().join(name);
    (place.file_name() == Some(name.as_ref()) && !place.is_symlink()).then_some(place)
}

async fn read(call: &Call) -> Answer {
    let receipt = place(call).and_then(|place| std::fs::read_to_string(place).ok());
    Ok(receipt.map_or_else(|| failure("There is no such receipt."), |receipt| text(&receipt)))
}

async fn save(call: &Call) -> Answer {
    let words = call.arguments()["text"].as_str().unwrap_or_default();
    let saved = place(call).and_then(|place| std::fs::write(place, words).ok());
    Ok(saved.map_or_else(|| failure("Give a plain file name, such as order-1.txt."), |()| text("Saved.")))
}
