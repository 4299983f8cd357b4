//! The desk's notes: writes whose effect another tool shows.

use parking_lot::Mutex;
use serde_json::json;

use super::tool::{Tool, failure, text};
use crate::call::Call;
use crate::rpc::Answer;

const MOST_LISTED: usize = 20;

/// Oldest first.
#[derive(Debug)]
pub struct Notes(pub Mutex<Vec<String>>);

impl Default for Notes {
    fn default() -> Self {
        Self(Mutex::new(["Order tea", "Count cups", "Mend the sign", "Ring the carrier"].map(str::to_owned).into()))
    }
}

pub fn tools() -> Vec<Tool> {
    let words = json!({"type": "string", "maxLength": 200, "description": "What the note says"});
    let limit = json!({"type": "integer", "minimum": 1, "description": "The most to return"});
    let id = json!({"type": "string", "description": "The note's first words"});
    vec![
        Tool::new("save_note", "Keeps a note, once. Use it for reminders.", |call| Box::pin(save(call)))
            .taking(json!({"text": words}), &["text"])
            .with("annotations", json!({"readOnlyHint": false, "destructiveHint": false, "idempotentHint": true})),
        Tool::new("list_notes", "Returns the newest notes. Use it to plan the day.", |call| Box::pin(list(call)))
            .taking(json!({"limit": limit}), &[])
            .read_only(),
        Tool::new("delete_note", "Throws a note away. Use it when the job is done.", |call| Box::pin(delete(call)))
            .taking(json!({"id": id}), &["id"]),
    ]
}

pub fn text_of(call: &Call) -> String {
    call.arguments()["text"].as_str().unwrap_or_default().to_owned()
}

async fn save(call: &Call) -> Answer {
    let (mut notes, note) = (call.server.orders.notes.0.lock(), text_of(call));
    if !notes.contains(&note) {
        notes.push(note);
    }
    Ok(text("Saved"))
}

async fn list(call: &Call) -> Answer {
    let limit = call.arguments()["limit"].as_f64().map_or(MOST_LISTED, |limit| limit as usize);
    let notes = call.server.orders.notes.0.lock();
    Ok(text(&json!(Vec::from_iter(notes.iter().rev().take(limit))).to_string()))
}

async fn delete(call: &Call) -> Answer {
    let (mut notes, id) = (call.server.orders.notes.0.lock(), call.arguments()["id"].as_str().unwrap_or_default());
    Ok(match notes.iter().position(|note| note.starts_with(id)) {
        Some(index) => text(&format!("Deleted: {}", notes.remove(index))),
        None => failure("There is no such note. list_notes shows them."),
    })
}
