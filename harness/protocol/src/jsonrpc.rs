//! The envelope of a JSON-RPC message, and its error codes.

use serde_json::{Value, json};

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// A notification, which an `id` makes a request. `null` leaves `params` out.
pub fn envelope(method: &str, params: Value) -> Value {
    let mut message = json!({"jsonrpc": "2.0", "method": method});
    if !params.is_null() {
        message["params"] = params;
    }
    message
}

/// Writes an id such as `1000.0` or `1e3` as `1000`, which is the same JSON number, in a message or a batch.
pub fn normalize_ids(json: &mut Value) {
    let messages = match json {
        Value::Array(batch) => batch.as_mut_slice(),
        one => std::slice::from_mut(one),
    };
    for id in messages.iter_mut().filter_map(|message| message.get_mut("id")) {
        if let Some(whole) = id.as_f64().and_then(whole_number) {
            *id = whole.into();
        }
    }
}

/// Past 2^53, a float may be the rounding of another integer.
pub(crate) fn whole_number(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64).then_some(number as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_exact_whole_number_is_rewritten() {
        let mut batch = json!([{"id": 1e3}, {"id": 1.5}, {"id": "1.0"}, {"id": 1e300}, {"id": u64::MAX}, 2.0]);
        normalize_ids(&mut batch);
        assert_eq!(batch, json!([{"id": 1000}, {"id": 1.5}, {"id": "1.0"}, {"id": 1e300}, {"id": u64::MAX}, 2.0]));
    }
}
