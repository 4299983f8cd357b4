//! Tools whose results hold images, sound and resources.

use serde_json::{Value, json};

use super::desk::id_schema;
use super::resources;
use super::resources::{LOGO_PNG, ORDER_PREFIX};
use super::tool::{Tool, failure};
use crate::call::Call;
use crate::rpc::Answer;

/// A WAV file with no samples.
const JINGLE_WAV: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";
/// The trace in which the papers were laid out.
const TRACEPARENT: &str = "00-6f72646572732d7061706572732d3031-6c61796f75742d31-01";

pub fn tools() -> Vec<Tool> {
    let side = json!({"type": "integer", "minimum": 10, "maximum": 300});
    let size = json!({
        "type": "array",
        "prefixItems": [side, side],
        "minItems": 2,
        "maxItems": 2,
        "description": "Width and height in millimetres",
    });
    let carrier = json!({"type": "string", "enum": ["post", "courier"], "x-mcp-header": "Carrier", "description": "Who ships it"});
    vec![
        Tool::new("shipping_label", "Draws a parcel's label. Use it when an order is packed.", |call| {
            Box::pin(label(call))
        })
        .taking(json!({"id": id_schema(), "size": size, "carrier": carrier}), &["id"])
        .read_only(),
        Tool::new("brand_kit", "Returns the shop's logo and jingle. Use it to design a mailing.", |call| {
            Box::pin(brand_kit(call))
        })
        .read_only(),
    ]
}

fn image() -> Value {
    json!({"type": "image", "data": LOGO_PNG, "mimeType": "image/png", "annotations": {"audience": ["user"]}})
}

/// The blocks that present the shop. A client gets none that its revision lacks.
pub fn brand_blocks(call: &Call) -> Vec<Value> {
    let jingle = json!({"type": "audio", "data": JINGLE_WAV, "mimeType": "audio/wav"});
    let blocks = [image(), json!({"type": "resource", "resource": resources::logo()})];
    blocks.into_iter().chain((call.revision() >= "2025-03-26").then_some(jingle)).collect()
}

async fn label(call: &Call) -> Answer {
    let id = call.arguments()["id"].as_str().unwrap_or_default();
    if call.server.orders.store.find(&call.caller.tenant, id).is_none() {
        return Ok(failure("There is no such order. list_orders shows the ids."));
    }
    let link = json!({"type": "resource_link", "uri": format!("{ORDER_PREFIX}{id}"), "name": id});
    let content: Vec<_> = [image()].into_iter().chain((call.revision() >= "2025-06-18").then_some(link)).collect();
    Ok(json!({"content": content}))
}

async fn brand_kit(call: &Call) -> Answer {
    Ok(json!({"content": brand_blocks(call), "_meta": {"traceparent": TRACEPARENT}}))
}
