//! The server's own requests, in the revisions that open with a handshake.

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{Outcome, Pause};
use crate::call::Call;
use crate::protocol::tasks;

/// The client's result for a request.
pub async fn send(call: &Call, method: &str, params: Value) -> Outcome {
    let _waiting = tasks::Waiting::on_client(call);
    let (id, response) = start(call, method, params);
    let Ok(response) = timeout(call.server.settings.asking.timeout, response).await else {
        call.notify("notifications/cancelled", json!({"requestId": id, "reason": "No answer came in time"}));
        return Err(Pause::failure("The client did not answer in time."));
    };
    let result = response.ok().and_then(|mut response| response.get_mut("result").map(Value::take));
    result.ok_or_else(|| Pause::failure("The client turned the request down."))
}

/// As [`send`], with the client running the request as a task. A task that brings no result is cancelled.
pub async fn as_task(call: &Call, method: &str, mut params: Value) -> Outcome {
    params["task"] = json!({});
    let created = send(call, method, params).await?;
    let Some(id) = created["task"].get("taskId") else { return Ok(created) };
    let result = send(call, "tasks/result", json!({"taskId": id})).await;
    if result.is_err() {
        start(call, "tasks/cancel", json!({"taskId": id}));
    }
    result
}

fn start(call: &Call, method: &str, mut params: Value) -> (u64, oneshot::Receiver<Value>) {
    let (sender, response) = oneshot::channel();
    let mut state = call.peer.state();
    state.requests_sent += 1;
    let id = state.requests_sent;
    state.awaited.retain(|_, awaited| !awaited.is_closed());
    state.awaited.insert(id.to_string(), sender);
    params["_meta"]["progressToken"] = json!(format!("asked-{id}"));
    call.outbox.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    (id, response)
}
