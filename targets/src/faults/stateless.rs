//! Faults for the `stateless/` checks. On stdio a process is a connection, so statics are that connection's state.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::prelude::*;
use crate::protocol::meta;

const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";

static HAS_SEEN_ONE: AtomicBool = AtomicBool::new(false);
static FIRST_CLIENT: OnceLock<Value> = OnceLock::new();

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "stateless/no-handshake-needed",
        &[Instead("*", |call| {
            let is_open = has_seen(call.method() == "server/discover");
            refuse_if(call.is_stateless() && !is_open, "Call server/discover first")
        })],
    )
    .only(&["stdio"]),
    Fault::new(
        "stateless/no-carried-context",
        &[Before("*", |call| {
            if has_seen(call.meta(meta::CLIENT_CAPABILITIES).is_object()) {
                assume_capabilities(call);
            }
        })],
    )
    .only(&["stdio"]),
    Fault::new(
        "stateless/interleaved-requests",
        &[Instead("tools/list", |call| {
            let client = call.params()["_meta"].get(CLIENT_INFO)?;
            refuse_if(FIRST_CLIENT.get_or_init(|| client.clone()) != client, "This connection is another client's")
        })],
    ),
    Fault::new(
        "stateless/no-connection-affinity",
        &[Instead("tools/list", |call| refuse_if(!has_seen(call.params()["cursor"].is_null()), "Invalid cursor"))],
    )
    .only(&["stdio"]),
    Fault::new("stateless/required-meta-enforced", &[Before("*", assume_capabilities)]),
    Fault::new(
        "stateless/client-info-optional",
        &[Instead("tools/list", |call| {
            refuse_if(call.is_stateless() && call.meta(CLIENT_INFO).is_null(), "clientInfo is required")
        })],
    ),
    Fault::new(
        "stateless/client-info-inert",
        &[OnResponse("tools/list", |call, response| {
            if call.meta(CLIENT_INFO)["name"].as_str().is_some_and(|name| name != "mcpgrill") {
                response.pointer_mut("/result/tools").and_then(Value::as_array_mut).map(Vec::pop);
            }
        })],
    ),
    Fault::new("stateless/server-info-in-results", &[OnResult("prompts/list", |result| remove(result, "_meta"))]),
    Fault::new(
        "stateless/no-server-requests",
        &[Before("prompts/list", |call| call.outbox.send(json!({"jsonrpc": "2.0", "id": "alive", "method": "ping"})))],
    ),
];

/// Whether this request, or an earlier one, was of the kind that the fault waits for.
fn has_seen(is_one: bool) -> bool {
    HAS_SEEN_ONE.fetch_or(is_one, Ordering::Relaxed) || is_one
}

fn refuse_if(is_refused: bool, message: &str) -> Option<Answer> {
    is_refused.then(|| Err(Error::invalid_params(message)))
}

fn assume_capabilities(call: &mut Call) {
    if call.meta(meta::PROTOCOL_VERSION).is_string() && call.meta(meta::CLIENT_CAPABILITIES).is_null() {
        call.message["params"]["_meta"][meta::CLIENT_CAPABILITIES] = json!({});
    }
}
