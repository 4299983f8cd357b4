//! Streamable HTTP: with sessions after a handshake, and without for 2026-07-28.

mod cors;
mod post;
mod session;
mod streams;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Router, body};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use post::{Post, Sender};
use serde_json::Value;
use session::Session;

use super::LARGEST_MESSAGE;
pub use super::mirrored::PROTOCOL_VERSION;
use crate::production::Caller;
use crate::protocol;
use crate::protocol::{ASSUMED, STATELESS, meta};
use crate::server::Server;

pub const SESSION_ID: &str = "mcp-session-id";
pub const LAST_EVENT_ID: &str = "last-event-id";

#[derive(Debug, Default)]
pub struct Settings {
    /// Answers with an event stream even where one JSON body would do.
    pub always_streams: bool,
    /// Closes a POST's stream after its first event, where the revision lets the client poll for the rest.
    pub polls: bool,
    /// Gives no session id, and so forgets each handshake at once.
    pub is_sessionless: bool,
    /// Sends CORS headers to local pages.
    pub allows_pages: bool,
}

struct Endpoint {
    server: Arc<Server>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
}

pub fn routes(server: &Arc<Server>) -> Router {
    let endpoint = Arc::new(Endpoint { server: Arc::clone(server), sessions: Mutex::default() });
    let router = Router::new().route("/mcp", any(serve)).with_state(endpoint);
    if server.settings.http.allows_pages { router.layer(axum::middleware::from_fn(cors::allow_pages)) } else { router }
}

pub fn new_session_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

async fn serve(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Result<Response, StatusCode> {
    let (mut head, body) = request.into_parts();
    let (caller, headers) = (head.extensions.remove::<Arc<Caller>>().unwrap_or_default(), &head.headers);
    let has_sessions =
        || !endpoint.server.settings.http.is_sessionless && !endpoint.is_stateless(headers, &Value::Null);
    match head.method {
        Method::POST => {
            let body = body::to_bytes(body, LARGEST_MESSAGE).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
            let body = protocol::parse(&endpoint.server, body.into()).ok_or(StatusCode::ACCEPTED)?;
            endpoint.post(Post { server: Arc::clone(&endpoint.server), caller, body }, headers).await
        }
        Method::GET if has_sessions() => {
            let session = endpoint.session(headers, &caller)?;
            Ok(text(headers, LAST_EVENT_ID).map_or_else(|| session.listen(&endpoint.server), |id| session.resume(id)))
        }
        Method::DELETE if has_sessions() => {
            endpoint.session(headers, &caller)?.end();
            text(headers, SESSION_ID).and_then(|id| endpoint.sessions.lock().remove(id));
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        _ => Err(StatusCode::METHOD_NOT_ALLOWED),
    }
}

impl Endpoint {
    async fn post(&self, post: Post, headers: &HeaderMap) -> Result<Response, StatusCode> {
        Ok(if self.is_stateless(headers, post.message()) {
            post.answer_stateless(headers).await
        } else if self.server.settings.http.is_sessionless {
            post.answer(Sender::Sessionless(self.revision(headers)?)).await
        } else if post.message()["method"] == "initialize" && !headers.contains_key(SESSION_ID) {
            self.open_session(post).await
        } else {
            let session = self.session(headers, &post.caller)?;
            post.answer(Sender::InSession(&session)).await
        })
    }

    fn is_stateless(&self, headers: &HeaderMap, message: &Value) -> bool {
        let settings = &self.server.settings;
        let says_so = text(headers, PROTOCOL_VERSION) == Some(STATELESS)
            || !message["params"]["_meta"][meta::PROTOCOL_VERSION].is_null();
        settings.is_stateless_too() && (says_so || settings.handshake_revisions().next().is_none())
    }

    fn revision(&self, headers: &HeaderMap) -> Result<&'static str, StatusCode> {
        let Some(named) = headers.get(PROTOCOL_VERSION) else { return Ok(ASSUMED) };
        self.server.settings.handshake_revisions().find(|revision| named == revision).ok_or(StatusCode::BAD_REQUEST)
    }

    fn session(&self, headers: &HeaderMap, caller: &Caller) -> Result<Arc<Session>, StatusCode> {
        self.revision(headers)?;
        let id = text(headers, SESSION_ID).ok_or(StatusCode::BAD_REQUEST)?;
        let session = self.sessions.lock().get(id).cloned();
        session.filter(|session| session.owner == caller.subject).ok_or(StatusCode::NOT_FOUND)
    }

    async fn open_session(&self, post: Post) -> Response {
        let id = new_session_id();
        let session = Arc::new(Session::new(&id, &post.caller.subject));
        let mut response = post.answer(Sender::InSession(&session)).await;
        let is_agreed = session.peer.state().revision.is_some();
        if is_agreed && let Ok(header) = HeaderValue::try_from(&id) {
            response.headers_mut().insert(SESSION_ID, header);
            self.sessions.lock().insert(id, session);
        }
        response
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
