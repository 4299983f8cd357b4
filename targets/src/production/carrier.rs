//! A tool that depends on another service: the carrier that delivers orders.

use std::time::Duration;

use serde_json::json;

use super::fetch;
use super::fetch::Trouble;
use crate::call::Call;
use crate::orders::desk::id_schema;
use crate::orders::tool::{Tool, failure, text};
use crate::rpc::Answer;

pub const TOOL: &str = "track_parcel";

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub attempts: u32,
    pub timeout: Duration,
    /// The key under which a caller's requests go.
    pub key_of: fn(&Call) -> String,
}

pub const USUAL: Settings = Settings {
    attempts: 2,
    timeout: Duration::from_millis(500),
    key_of: |call| format!("key-of-{}", call.caller.subject),
};

pub fn tool() -> Tool {
    Tool::new(TOOL, "Asks the carrier where an order is. Use it once it has shipped.", |call| Box::pin(track(call)))
        .taking(json!({"id": id_schema()}), &["id"])
        .with("annotations", json!({"readOnlyHint": true, "openWorldHint": true}))
}

async fn track(call: &Call) -> Answer {
    let settings = call.server.settings.production.carrier.unwrap_or(USUAL);
    let carrier = call.server.production.carrier_url.as_deref().unwrap_or_default();
    let (id, key) = (call.arguments()["id"].as_str().unwrap_or_default(), (settings.key_of)(call));
    let url = format!("{carrier}/parcels/{id}?api_key={key}");
    for _ in 0..settings.attempts {
        match fetch::json(&url, settings.timeout).await {
            Ok(parcel) => return Ok(text(&format!("The carrier says {parcel}"))),
            // Asking again would only keep the caller waiting twice as long.
            Err(Trouble::TimedOut) => return Ok(failure("The carrier is slow to answer. Try again later.")),
            Err(Trouble::Failed) => {}
        }
    }
    Ok(failure("The carrier is unavailable. Try again later."))
}
