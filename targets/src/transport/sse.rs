//! The HTTP+SSE transport of 2024-11-05: one stream out, and POSTs in.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures_util::{StreamExt, stream};
use http::StatusCode;
use parking_lot::Mutex;

use super::events;
use super::http::new_session_id;
use crate::peer::{Outbox, Peer};
use crate::production::Caller;
use crate::protocol;
use crate::protocol::Origin;
use crate::server::Server;

struct Endpoint {
    server: Arc<Server>,
    streams: Mutex<HashMap<String, Origin>>,
}

pub fn routes(server: &Arc<Server>) -> Router {
    let endpoint = Arc::new(Endpoint { server: Arc::clone(server), streams: Mutex::default() });
    Router::new().route("/sse", get(open)).route("/messages", post(accept)).with_state(endpoint)
}

async fn open(State(endpoint): State<Arc<Endpoint>>, caller: Option<Extension<Arc<Caller>>>) -> Response {
    let (id, (outbox, outgoing)) = (new_session_id(), Outbox::new());
    let (server, peer) = (Arc::clone(&endpoint.server), Peer::with_outbox(outbox.clone()));
    let messages = events::of_messages(Arc::clone(&server), events::received(outgoing, peer.gone.clone().drop_guard()));
    let announcement = events::event("endpoint", format!("/messages?session={id}").as_bytes());

    let mut streams = endpoint.streams.lock();
    streams.retain(|_, origin| !origin.peer.gone.is_cancelled());
    streams.insert(id, Origin { server, peer, caller: caller.unwrap_or_default().0, outbox });
    events::response(stream::iter([announcement]).chain(messages))
}

async fn accept(
    State(endpoint): State<Arc<Endpoint>>,
    Query(query): Query<HashMap<String, String>>,
    caller: Option<Extension<Arc<Caller>>>,
    body: Bytes,
) -> StatusCode {
    let caller = caller.unwrap_or_default().0;
    let origin = query.get("session").and_then(|id| endpoint.streams.lock().get(id).cloned());
    match origin.filter(|origin| origin.caller.subject == caller.subject && !origin.peer.gone.is_cancelled()) {
        Some(origin) => {
            tokio::spawn(protocol::receive(Origin { caller, ..origin }, body.into()));
            StatusCode::ACCEPTED
        }
        None => StatusCode::NOT_FOUND,
    }
}
