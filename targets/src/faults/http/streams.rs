//! Ways to mishandle event streams.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::future::{BoxFuture, join};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;

use super::editing::{Served, opened, text};
use crate::faults::prelude::*;
use crate::peer::{Outbox, Peer};
use crate::transport::events;
use crate::transport::http::{LAST_EVENT_ID, SESSION_ID};

const PROGRESS: &str = "notifications/progress";

/// What a fault keeps for each session.
type BySession<T> = Mutex<BTreeMap<String, T>>;

static LAST_TOKENS: BySession<Value> = Mutex::new(BTreeMap::new());
static RESPONSES: BySession<Vec<String>> = Mutex::new(BTreeMap::new());
static PEERS: BySession<Arc<Peer>> = Mutex::new(BTreeMap::new());

fn session_of(call: &Call) -> String {
    call.peer.state().session_id.clone().unwrap_or_default()
}

/// Few requests ask for the progress of a list, so faults that spoil these spoil little else.
fn is_list_with_progress(message: &Value) -> bool {
    message["method"] == "tools/list" && !message["params"]["_meta"]["progressToken"].is_null()
}

/// Answers with a stream that holds only `events`.
pub fn cut_short(request: Request, next: Next, events: &'static str) -> Served {
    Box::pin(async move {
        match opened(request).await {
            (_, message) if is_list_with_progress(&message) => events::response(stream::iter([events.into()])),
            (request, _) => next.run(request).await,
        }
    })
}

pub fn hold_open(response: &mut Response) {
    if text(response.headers(), "content-type") == "text/event-stream" {
        let events = std::mem::take(response.body_mut()).into_data_stream();
        *response.body_mut() = Body::from_stream(events.chain(stream::pending()));
    }
}

pub fn progress_on_get_stream(call: &Call, keeps_own_copy: bool) -> BoxFuture<'_, Option<Value>> {
    let (outbox, mut outgoing) = Outbox::new();
    let diverted = Call { outbox, ..call.clone() };
    let route = async move {
        while let Some(message) = outgoing.recv().await {
            let is_progress = message["method"] == PROGRESS;
            if is_progress {
                call.peer.push(message.clone());
            }
            if !is_progress || keeps_own_copy {
                call.outbox.send(message);
            }
        }
    };
    Box::pin(async { join(async move { handle(&diverted).await }, route).await.0 })
}

pub fn report_on_previous_call(call: &mut Call) {
    let token = call.meta("progressToken");
    if !token.is_null()
        && let Some(previous) = LAST_TOKENS.lock().insert(session_of(call), token.clone())
    {
        call.notify(PROGRESS, json!({"progressToken": previous, "progress": 0.5}));
    }
}

/// Drops the stream's number from an event's id.
pub fn count_per_stream(event: &str) -> String {
    let id_and_rest = event.strip_prefix("id: ").and_then(|rest| rest.split_once('-'));
    id_and_rest.map_or(event.to_owned(), |(_stream, rest)| format!("id: {rest}"))
}

pub fn remember_response(call: &Call, response: &mut Value) {
    RESPONSES.lock().entry(session_of(call)).or_default().push(response.to_string());
}

pub fn replay_whole_session(request: Request, next: Next) -> Served {
    if !request.headers().contains_key(LAST_EVENT_ID) {
        return Box::pin(next.run(request));
    }
    let responses = RESPONSES.lock().get(text(request.headers(), SESSION_ID)).cloned().unwrap_or_default();
    let replay = stream::iter(responses).map(|response| events::event("message", response.as_bytes()));
    Box::pin(std::future::ready(events::response(replay)))
}

pub fn remember_peer(call: &mut Call) {
    PEERS.lock().insert(session_of(call), Arc::clone(&call.peer));
}

/// Cancels a request, if it is still running when this is dropped.
struct Cancellation {
    session: String,
    id: String,
}

impl Drop for Cancellation {
    fn drop(&mut self) {
        let running = PEERS.lock().get(&self.session).and_then(|peer| peer.state().running.get(&self.id).cloned());
        running.inspect(|running| running.cancel());
    }
}

pub fn cancel_on_disconnect(request: Request, next: Next) -> Served {
    Box::pin(async move {
        let (request, message) = opened(request).await;
        let cancellation = (message["method"] == "tools/call").then(|| Cancellation {
            session: text(request.headers(), SESSION_ID).to_owned(),
            id: message["id"].to_string(),
        });
        next.run(request).await.map(|body| {
            Body::from_stream(body.into_data_stream().inspect(move |_| {
                let _held = &cancellation;
            }))
        })
    })
}
