//! Answering a POST: with 202, one JSON body, or an event stream.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, StreamExt, stream};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde_json::Value;

use super::new_session_id;
use super::session::{PRIMED_SINCE, Session};
use crate::peer::{Outbox, Peer};
use crate::production::Caller;
use crate::protocol::{Origin, meta};
use crate::rpc::*;
use crate::server::Server;
use crate::transport::{events, mirrored};
use crate::{protocol, rpc};

pub struct Post {
    pub server: Arc<Server>,
    pub caller: Arc<Caller>,
    pub body: Result<Value, Error>,
}

/// How the sender of a POST is known.
#[derive(Clone, Copy)]
pub enum Sender<'a> {
    InSession(&'a Session),
    /// It made a handshake in this revision, of which nothing was kept.
    Sessionless(&'static str),
    Stateless,
}

impl Post {
    /// `null` where the body is not JSON.
    pub fn message(&self) -> &Value {
        self.body.as_ref().unwrap_or(&Value::Null)
    }

    pub async fn answer_stateless(self, headers: &HeaderMap) -> Response {
        let message = self.message();
        let version = &message["params"]["_meta"][meta::PROTOCOL_VERSION];
        let validity = match mirrored::validate(headers, message, &self.server.settings) {
            Ok(()) if version.is_null() && message["method"] != "initialize" => {
                Err(Error::invalid_params("_meta must carry the protocol version"))
            }
            validity => validity,
        };
        match validity {
            Err(error) if message["method"].is_string() && is_request(message) => {
                json(&self.server, rpc::response(&message["id"], Err(error)), true)
            }
            _ => self.answer(Sender::Stateless).await,
        }
    }

    pub async fn answer(self, sender: Sender<'_>) -> Response {
        let message = self.message();
        let has_request = message.as_array().map_or(is_request(message), |batch| batch.iter().any(is_request));
        let (server, is_stateless) = (Arc::clone(&self.server), matches!(sender, Sender::Stateless));
        // A client that polls a task expects to be done with each answer.
        let prefers_stream = server.settings.http.always_streams && message["method"] != "tasks/get";
        let is_whole_body = |first: &Value| {
            first.get("method").is_none() && (!prefers_stream || status_of(first, is_stateless) != StatusCode::OK)
        };
        let peer = sender.peer();
        // In 2026-07-28, hanging up is how a client cancels.
        let hang_up = is_stateless.then(|| peer.gone.clone().drop_guard());
        let (outbox, mut outgoing) = Outbox::new();
        self.start(peer, outbox, matches!(sender, Sender::Sessionless(_)));

        let first = match outgoing.recv().await {
            None if !has_request => return StatusCode::ACCEPTED.into_response(),
            Some(reply) if is_whole_body(&reply) => return json(&server, reply, is_stateless),
            first => first,
        };
        let polls = server.settings.http.polls;
        let events = events::of_messages(server, stream::iter(first).chain(events::received(outgoing, hang_up)));
        match sender {
            Sender::InSession(session) => session.stream(events, polls),
            Sender::Sessionless(revision) if revision >= PRIMED_SINCE => {
                let priming = format!("id: {}\ndata:\n\n", new_session_id());
                events::response(stream::iter([priming.into()]).chain(events))
            }
            _ => events::response(events),
        }
    }

    /// Most requests are done at once. Only one that has to wait costs a task, in which it outlives its connection.
    fn start(self, peer: Arc<Peer>, outbox: Outbox, is_peer_done_after: bool) {
        let leaving = is_peer_done_after.then(|| peer.gone.clone().drop_guard());
        let origin = Origin { server: self.server, peer, caller: self.caller, outbox };
        let mut work = Box::pin(protocol::dispatch(origin, self.body).map(|()| drop(leaving)));
        if (&mut work).now_or_never().is_none() {
            tokio::spawn(work);
        }
    }
}

impl Sender<'_> {
    fn peer(self) -> Arc<Peer> {
        match self {
            Self::InSession(session) => Arc::clone(&session.peer),
            Self::Stateless => Arc::default(),
            Self::Sessionless(revision) => {
                let peer = Arc::<Peer>::default();
                peer.state().revision = Some(revision);
                peer
            }
        }
    }
}

fn is_request(message: &Value) -> bool {
    message.get("method").is_some() && message.get("id").is_some()
}

fn json(server: &Server, reply: Value, is_stateless: bool) -> Response {
    let status = status_of(&reply, is_stateless);
    let body = server.layer.output(reply).unwrap_or_default();
    (status, [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], body).into_response()
}

fn status_of(reply: &Value, is_stateless: bool) -> StatusCode {
    match reply["error"]["code"].as_i64() {
        Some(PARSE_ERROR | INVALID_REQUEST) => StatusCode::BAD_REQUEST,
        Some(METHOD_NOT_FOUND) if is_stateless => StatusCode::NOT_FOUND,
        Some(INVALID_PARAMS | HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) if is_stateless => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}
