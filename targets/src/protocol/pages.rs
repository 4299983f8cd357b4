//! Lists, a page at a time.

use serde_json::{Value, json};

use crate::call::Call;
use crate::rpc::{Answer, Error};

const CURSOR_PREFIX: &str = "from-";

/// The page of `items` that the request's cursor names, under `member`.
pub fn page(call: &Call, member: &str, items: Vec<Value>) -> Answer {
    let start = match call.params().get("cursor") {
        None => Some(0),
        Some(cursor) => cursor.as_str().and_then(|cursor| cursor.strip_prefix(CURSOR_PREFIX)?.parse().ok()),
    };
    let start = start.filter(|start| *start <= items.len()).ok_or_else(|| Error::invalid_params("Invalid cursor"))?;
    let end = items.len().min(start + call.server.settings.page_size);
    let mut result = json!({member: items[start..end]});
    if end < items.len() {
        result["nextCursor"] = json!(format!("{CURSOR_PREFIX}{end}"));
    }
    Ok(result)
}
