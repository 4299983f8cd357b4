//! From bytes to a response: parsing, batches, the JSON-RPC envelope and cancellation.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::Value;

use super::{ASSUMED, subscriptions};
use crate::call::Call;
use crate::peer::{Outbox, Peer};
use crate::production::Caller;
use crate::rpc::{Error, INVALID_REQUEST, PARSE_ERROR};
use crate::server::Server;
use crate::{production, rpc};

/// Where a frame came from, and where its answer goes.
#[derive(Debug, Clone)]
pub struct Origin {
    pub server: Arc<Server>,
    pub peer: Arc<Peer>,
    pub caller: Arc<Caller>,
    pub outbox: Outbox,
}

/// Handles one line or body, and sends the answer.
pub async fn receive(origin: Origin, bytes: Vec<u8>) {
    if let Some(parsed) = parse(&origin.server, bytes) {
        dispatch(origin, parsed).await;
    }
}

/// A line or body as JSON, or the error that answers it. `None` if a fault dropped it.
pub fn parse(server: &Server, bytes: Vec<u8>) -> Option<Result<Value, Error>> {
    let bytes = server.layer.input(bytes)?;
    Some(serde_json::from_slice(&bytes).map_err(|_| Error::new(PARSE_ERROR, "Parse error")))
}

/// Handles what [`parse`] gave, and sends the answer.
pub async fn dispatch(origin: Origin, parsed: Result<Value, Error>) {
    let reply = match parsed {
        Err(error) => Some(rpc::refusal(error)),
        Ok(Value::Array(batch)) => receive_batch(&origin, batch).await,
        Ok(message) => receive_one(&origin, message).await,
    };
    if let Some(reply) = reply {
        origin.outbox.send(reply);
    }
}

async fn receive_batch(origin: &Origin, batch: Vec<Value>) -> Option<Value> {
    if batch.is_empty() || origin.peer.state().revision != Some(ASSUMED) {
        return Some(rpc::refusal(invalid("a batch must not be empty, and only 2025-03-26 has batches")));
    }
    let replies = join_all(batch.into_iter().map(|message| receive_one(origin, message))).await;
    let replies: Vec<_> = replies.into_iter().flatten().collect();
    (!replies.is_empty()).then_some(replies.into())
}

async fn receive_one(origin: &Origin, message: Value) -> Option<Value> {
    let Origin { server, peer, caller, outbox } = origin.clone();
    origin.server.layer.around(Call { message, server, peer, caller, outbox }).await
}

/// The response to one message. A notification, a response and a cancelled request get none.
pub async fn handle(call: &Call) -> Option<Value> {
    let message = &call.message;
    let is_usable_id = call.id().is_string() || call.id().is_i64() || call.id().is_u64();
    if message.get("method").is_none() && (message.get("result").is_some() || message.get("error").is_some()) {
        let awaited = call.peer.state().awaited.remove(&call.id().to_string());
        let _ = awaited?.send(message.clone());
        return None;
    }
    if let Err(error) = validate(message, is_usable_id) {
        return Some(if is_usable_id { call.response(Err(error)) } else { rpc::refusal(error) });
    }
    if !is_usable_id {
        take_note(call);
        return None;
    }
    let (key, cancelled) = (call.id().to_string(), call.peer.gone.child_token());
    call.peer.state().running.insert(key.clone(), cancelled.clone());
    let answer = cancelled.run_until_cancelled(production::serve(call)).await;
    call.peer.state().running.remove(&key);
    Some(call.response(answer?))
}

fn validate(message: &Value, is_usable_id: bool) -> Result<(), Error> {
    let problem = if message["jsonrpc"] != "2.0" {
        "jsonrpc must be \"2.0\""
    } else if !message["method"].is_string() {
        "method must be a string"
    } else if message.get("id").is_some() && !is_usable_id {
        "id must be a string or an integer"
    } else if message.get("params").is_some_and(|params| !params.is_object() && !params.is_array()) {
        "params must be structured"
    } else {
        return Ok(());
    };
    Err(invalid(problem))
}

fn take_note(call: &Call) {
    match call.method() {
        "notifications/initialized" => subscriptions::push_changes(call),
        "notifications/cancelled" => {
            if let Some(running) = call.peer.state().running.get(&call.params()["requestId"].to_string()) {
                running.cancel();
            }
        }
        _ => {}
    }
}

fn invalid(problem: &str) -> Error {
    Error::new(INVALID_REQUEST, format!("Invalid request: {problem}"))
}
