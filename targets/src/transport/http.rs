//! Streamable HTTP: with sessions after a handshake, and without for 2026-07-28.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Extension, Router};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use serde_json::Value;

use super::events;
use super::mirrored::{self, PROTOCOL_VERSION};
use crate::peer::{Outbox, Peer};
use crate::production::Caller;
use crate::protocol::{self, Origin, STATELESS, meta};
use crate::rpc::{self, *};
use crate::server::{Server, lock};

pub const SESSION_ID: &str = "mcp-session-id";

#[derive(Debug, Default)]
pub struct Settings {
    /// Answers every request with an event stream, even where one JSON body would do.
    pub always_streams: bool,
}

struct Endpoint {
    server: Arc<Server>,
    sessions: Mutex<HashMap<String, Session>>,
}

struct Session {
    peer: Arc<Peer>,
    /// The subject that opened it, who alone may use it.
    owner: String,
}

pub fn routes(server: &Arc<Server>) -> Router {
    let endpoint = Arc::new(Endpoint { server: Arc::clone(server), sessions: Mutex::default() });
    Router::new().route("/mcp", any(serve)).with_state(endpoint)
}

pub fn new_session_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

async fn serve(
    State(endpoint): State<Arc<Endpoint>>,
    caller: Option<Extension<Arc<Caller>>>,
    method: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, StatusCode> {
    let caller = caller.unwrap_or_default().0;
    let message: Value = serde_json::from_slice(&body).unwrap_or_default();
    match method {
        Method::POST if endpoint.is_stateless(&headers, &message) => {
            Ok(endpoint.post_stateless(caller, &headers, &message, body).await)
        }
        _ if endpoint.is_stateless(&headers, &message) => Err(StatusCode::METHOD_NOT_ALLOWED),
        Method::POST if message["method"] == "initialize" && !headers.contains_key(SESSION_ID) => {
            Ok(endpoint.open_session(caller, body).await)
        }
        Method::POST => Ok(endpoint.post(endpoint.peer(&headers, &caller)?, caller, body, false).await),
        Method::GET => Ok(endpoint.listen(&*endpoint.peer(&headers, &caller)?)),
        Method::DELETE => Ok(endpoint.end_session(&*endpoint.peer(&headers, &caller)?)),
        _ => Err(StatusCode::METHOD_NOT_ALLOWED),
    }
}

impl Endpoint {
    fn is_stateless(&self, headers: &HeaderMap, message: &Value) -> bool {
        let settings = &self.server.settings;
        let says_so = headers.get(PROTOCOL_VERSION).is_some_and(|version| version == STATELESS)
            || !message["params"]["_meta"][meta::PROTOCOL_VERSION].is_null();
        settings.is_stateless_too() && (says_so || settings.handshake_revisions().next().is_none())
    }

    fn peer(&self, headers: &HeaderMap, caller: &Caller) -> Result<Arc<Peer>, StatusCode> {
        let is_spoken = |version| self.server.settings.handshake_revisions().any(|revision| version == revision);
        let id = headers.get(SESSION_ID).filter(|_| headers.get(PROTOCOL_VERSION).is_none_or(is_spoken));
        let id = id.and_then(|id| id.to_str().ok()).ok_or(StatusCode::BAD_REQUEST)?;
        let sessions = lock(&self.sessions);
        let session = sessions.get(id).filter(|session| session.owner == caller.subject);
        session.map(|session| Arc::clone(&session.peer)).ok_or(StatusCode::NOT_FOUND)
    }

    async fn open_session(&self, caller: Arc<Caller>, body: Bytes) -> Response {
        let (id, peer, owner) = (new_session_id(), Arc::<Peer>::default(), caller.subject.clone());
        peer.state().session_id = Some(id.clone());
        let mut response = self.post(Arc::clone(&peer), caller, body, false).await;
        if peer.state().revision.is_some() {
            response
                .headers_mut()
                .extend(HeaderValue::try_from(&id).ok().map(|id| (header::HeaderName::from_static(SESSION_ID), id)));
            lock(&self.sessions).insert(id, Session { peer, owner });
        }
        response
    }

    fn end_session(&self, peer: &Peer) -> Response {
        peer.gone.cancel();
        let mut state = peer.state();
        state.outbox = None;
        state.session_id.as_ref().and_then(|id| lock(&self.sessions).remove(id));
        StatusCode::NO_CONTENT.into_response()
    }

    /// The stream for messages that belong to no request. A new one takes over from the last.
    fn listen(&self, peer: &Peer) -> Response {
        let (outbox, outgoing) = Outbox::new();
        peer.state().outbox = Some(outbox);
        events::response(events::of_messages(Arc::clone(&self.server), events::received(outgoing, ())))
    }

    async fn post_stateless(&self, caller: Arc<Caller>, headers: &HeaderMap, message: &Value, body: Bytes) -> Response {
        let version = &message["params"]["_meta"][meta::PROTOCOL_VERSION];
        let is_request = message["method"].is_string() && message.get("id").is_some();
        let validity = match mirrored::validate(headers, message, &self.server.settings) {
            Ok(()) if version.is_null() && message["method"] != "initialize" => {
                Err(Error::invalid_params("_meta must carry the protocol version"))
            }
            validity => validity,
        };
        match validity {
            Err(error) if is_request => self.json(rpc::response(&message["id"], Err(error)), true),
            _ => self.post(Arc::default(), caller, body, true).await,
        }
    }

    async fn post(&self, peer: Arc<Peer>, caller: Arc<Caller>, body: Bytes, is_stateless: bool) -> Response {
        let has_request = serde_json::from_slice(&body)
            .is_ok_and(|message: Value| message.get("method").and(message.get("id")).is_some());
        // Without sessions, hanging up is how a client cancels.
        let hang_up = is_stateless.then(|| peer.gone.clone().drop_guard());
        let (outbox, mut outgoing) = Outbox::new();
        let server = Arc::clone(&self.server);
        tokio::spawn(protocol::receive(Origin { server: Arc::clone(&server), peer, caller, outbox }, body.into()));
        let first = outgoing.recv().await;
        match first {
            None if !has_request => StatusCode::ACCEPTED.into_response(),
            Some(reply) if self.is_whole_body(&reply, is_stateless) => self.json(reply, is_stateless),
            _ => events::response(events::of_messages(
                server,
                stream::iter(first).chain(events::received(outgoing, hang_up)),
            )),
        }
    }

    fn is_whole_body(&self, first: &Value, is_stateless: bool) -> bool {
        let must_be = status_of(first, is_stateless) != StatusCode::OK;
        first.get("method").is_none() && (must_be || !self.server.settings.http.always_streams)
    }

    fn json(&self, reply: Value, is_stateless: bool) -> Response {
        let status = status_of(&reply, is_stateless);
        let body = self.server.layer.output(reply).unwrap_or_default();
        (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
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
