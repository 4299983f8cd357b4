//! What 2026-07-28 asks of every request, and adds to every result.

use serde_json::{Value, json};

use super::{STATELESS, logging, meta, server_info};
use crate::call::Call;
use crate::orders::INSTRUCTIONS;
use crate::rpc::{Error, UNSUPPORTED_VERSION};

const CACHEABLE: &[&str] =
    &["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read"];
const TTL_MS: u64 = 60_000;

pub fn admit(call: &Call) -> Result<(), Error> {
    let is_handshake = call.method() == "initialize";
    let requested = if is_handshake { &call.params()["protocolVersion"] } else { call.meta(meta::PROTOCOL_VERSION) };
    if requested.is_string() && *requested != STATELESS {
        let data = json!({"supported": call.server.settings.revisions, "requested": requested});
        return Err(Error::new(UNSUPPORTED_VERSION, "Unsupported protocol version").with_data(data));
    }
    if !requested.is_string() || !call.meta(meta::CLIENT_CAPABILITIES).is_object() {
        return Err(Error::invalid_params("_meta must carry the protocol version and the client's capabilities"));
    }
    match call.meta(meta::LOG_LEVEL) {
        Value::Null => Ok(()),
        level => logging::severity(level).map(drop),
    }
}

pub fn discover(call: &Call) -> Value {
    let settings = &call.server.settings;
    let mut capabilities = settings.capabilities.clone();
    if settings.offers_task_extension {
        capabilities["extensions"][super::task_extension::EXTENSION] = json!({});
    }
    json!({"supportedVersions": settings.revisions, "capabilities": capabilities, "instructions": INSTRUCTIONS})
}

pub fn complete(call: &Call, mut result: Value) -> Value {
    if result.get("resultType").is_none() {
        result["resultType"] = json!("complete");
    }
    if result["resultType"] == "complete" && CACHEABLE.contains(&call.method()) {
        result["ttlMs"] = json!(TTL_MS);
        // What is read may differ by tenant; what is listed does not.
        result["cacheScope"] = json!(if call.method() == "resources/read" { "private" } else { "public" });
    }
    result["_meta"][meta::SERVER_INFO] = server_info();
    result
}
