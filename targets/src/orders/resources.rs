//! The shop's resources.

use serde_json::{Value, json};

use crate::call::Call;
use crate::rpc::{Answer, Error, INVALID_PARAMS, RESOURCE_NOT_FOUND};

pub const NOTICE: &str = "orders://notice";
const GIFT_GUIDE: &str = "orders://gift-guide";
const ORDER_PREFIX: &str = "orders://order/";

pub fn list(call: &Call) -> Vec<Value> {
    let offered = [(NOTICE, "notice"), (GIFT_GUIDE, "gift-guide")].into_iter();
    let offered = offered.filter(|(_, name)| call.server.orders.season.offers(name));
    offered.map(|(uri, name)| json!({"uri": uri, "name": name, "mimeType": "text/plain"})).collect()
}

pub fn templates() -> Vec<Value> {
    vec![json!({"uriTemplate": format!("{ORDER_PREFIX}{{id}}"), "name": "order", "mimeType": "application/json"})]
}

pub fn read(call: &Call) -> Answer {
    let (uri, orders) = (call.text("uri")?, &call.server.orders);
    let order = || orders.store.find(&call.caller.tenant, uri.strip_prefix(ORDER_PREFIX)?);
    let (mime_type, text) = match uri {
        NOTICE if orders.season.is_on() => ("text/plain", "Orders ship within a week.".to_owned()),
        NOTICE => ("text/plain", "Orders ship within a day.".to_owned()),
        GIFT_GUIDE if orders.season.is_on() => ("text/plain", "A kettle suits everyone.".to_owned()),
        _ => ("application/json", json!(order().ok_or_else(|| not_found(call))?).to_string()),
    };
    Ok(json!({"contents": [{"uri": uri, "mimeType": mime_type, "text": text}]}))
}

fn not_found(call: &Call) -> Error {
    let code = if call.is_stateless() { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
    Error::new(code, "Resource not found").with_data(json!({"uri": call.params()["uri"]}))
}
