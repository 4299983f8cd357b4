//! The shop's resources.

use serde_json::{Value, json};

use crate::call::Call;
use crate::rpc::{Answer, Error, INVALID_PARAMS, RESOURCE_NOT_FOUND};

pub const NOTICE: &str = "orders://notice";
const LOGO: &str = "orders://logo";
pub const ORDER_PREFIX: &str = "orders://order/";
/// The archive is always offline, and so not listed. It shows how the server reports a failure of its own.
const ARCHIVE: &str = "orders://archive";
const GIFT_GUIDE: &str = "orders://gift-guide";
const TERMS: &str = "file:///srv/orders/public/terms.txt";

/// One transparent pixel.
pub const LOGO_PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR42mNgAAIAAAUAAen63NgAAAAASUVORK5CYII=";

pub fn list(call: &Call) -> Vec<Value> {
    let text = |uri: &str, name: &str| json!({"uri": uri, "name": name, "mimeType": "text/plain"});
    let logo = json!({
        "uri": LOGO,
        "name": "logo",
        "mimeType": "image/png",
        "annotations": {"audience": ["user"], "priority": 0.2, "lastModified": "2025-01-12T15:00:58Z"},
        "icons": [{"src": format!("data:image/png;base64,{LOGO_PNG}"), "sizes": ["1x1"], "theme": "light"}],
        "_meta": {"invalid.orders/owner": "marketing"},
    });
    let all = [text(NOTICE, "notice"), logo, text(TERMS, "terms"), text(GIFT_GUIDE, "gift-guide")];
    call.server.orders.season.on_offer(all)
}

pub fn templates() -> Vec<Value> {
    vec![json!({"uriTemplate": format!("{ORDER_PREFIX}{{id}}"), "name": "order", "mimeType": "application/json"})]
}

/// A URI is matched whole and never becomes a path, so dot segments lead nowhere.
pub fn read(call: &Call) -> Answer {
    let (uri, orders) = (call.text("uri")?, &call.server.orders);
    let order = || orders.store.find(&call.caller.tenant, uri.strip_prefix(ORDER_PREFIX)?);
    let (mime_type, text) = match uri {
        LOGO => return Ok(json!({"contents": [logo()]})),
        ARCHIVE => return Err(archive_offline()),
        NOTICE if orders.season.is_on() => ("text/plain", "Orders ship within a week.".to_owned()),
        NOTICE => ("text/plain", "Orders ship within a day.".to_owned()),
        TERMS => ("text/plain", "Anything may be returned within a month.".to_owned()),
        GIFT_GUIDE if orders.season.is_on() => ("text/plain", "A kettle suits everyone.".to_owned()),
        _ => ("application/json", json!(order().ok_or_else(|| not_found(call))?).to_string()),
    };
    Ok(json!({"contents": [{"uri": uri, "mimeType": mime_type, "text": text}]}))
}

pub fn logo() -> Value {
    json!({"uri": LOGO, "mimeType": "image/png", "blob": LOGO_PNG})
}

pub fn archive_offline() -> Error {
    Error::internal("The archive is offline")
}

fn not_found(call: &Call) -> Error {
    let code = if call.is_stateless() { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
    Error::new(code, "Resource not found").with_data(json!({"uri": call.params()["uri"]}))
}
