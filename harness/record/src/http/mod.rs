//! Standing in front of an HTTP server.

mod reading;

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use http::header::{ACCEPT_ENCODING, CONNECTION, HOST, TRANSFER_ENCODING};
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use mcpgrill_core::error::with_causes;
use mcpgrill_core::server::Server;
use mcpgrill_core::session::Credential;
use mcpgrill_core::transcript::{End, Head, HttpRequest};
use mcpgrill_core::wire::Endpoint;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::Position;

use self::reading::Reading;
use crate::Recorder;

/// The wait after a connection could not be accepted, as when no file can be opened.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

type Body = UnsyncBoxBody<Bytes, hyper::Error>;
type Refusal = (StatusCode, String);

struct Proxy {
    server: Arc<Server>,
    endpoint: Endpoint,
    recorder: Arc<Mutex<Recorder>>,
    is_local: bool,
}

/// Passes each request that comes to `listener` on to the server, for as long as it is awaited.
pub async fn relay(listener: TcpListener, server: &Arc<Server>, recorder: &Arc<Mutex<Recorder>>) {
    let Some(endpoint) = server.endpoint().cloned() else { return };
    let is_local = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
    let proxy = Arc::new(Proxy { server: Arc::clone(server), endpoint, recorder: Arc::clone(recorder), is_local });
    let mut connections = JoinSet::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let (proxy, _) = (Arc::clone(&proxy), socket.set_nodelay(true));
        let service = service_fn(move |request| Arc::clone(&proxy).answer(request));
        while connections.try_join_next().is_some() {}
        connections.spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

impl Proxy {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        Ok(self.pass_on(request).await.unwrap_or_else(|(status, cause)| {
            let text = format!("mcpgrill record: {}\n", self.server.target().scrubber.text(&cause));
            let mut response = Response::new(Full::from(text).map_err(|never| match never {}).boxed_unsync());
            *response.status_mut() = status;
            response
        }))
    }

    async fn pass_on(&self, request: Request<Incoming>) -> Result<Response<Body>, Refusal> {
        // The server sees its own name as the host, so it cannot turn away a web page that rebinds a name to here.
        if self.is_local && !names_this_machine(request.headers()) {
            return Err((StatusCode::FORBIDDEN, "the Host header does not name this machine".to_owned()));
        }
        let ((mut parts, body), limits) = (request.into_parts(), self.server.target().limits);
        let body = Limited::new(body, limits.max_message_bytes()).collect().await;
        let unread = |error| format!("cannot read the request, within --max-message-mib: {error}");
        let body = body.map_err(|error| (StatusCode::PAYLOAD_TOO_LARGE, unread(error)))?.to_bytes();

        let mut url = self.endpoint.url().clone();
        // The target's own path and query may hold a key, which the client then need not know.
        if ![url.path(), "/"].contains(&parts.uri.path()) || parts.uri.query().is_some() {
            url.set_path(parts.uri.path());
            url.set_query(parts.uri.query());
        }
        let unsendable = |cause: String| (StatusCode::BAD_GATEWAY, cause);
        parts.uri =
            url[Position::BeforePath..Position::AfterQuery].parse().map_err(|it| unsendable(format!("{it}")))?;
        self.address(&mut parts.headers).await.map_err(unsendable)?;

        let connected = tokio::time::timeout(limits.timeout, self.endpoint.connect()).await;
        let seen = HttpRequest { method: parts.method.clone(), url, headers: parts.headers.clone() };
        let mut reading = Reading::begin(&self.recorder, seen, body.clone());
        let forward = async {
            let socket = connected.map_err(|_| "no connection in time".to_owned())?.map_err(|it| it.to_string())?;
            let handshake = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await;
            let (mut connection, driver) = handshake.map_err(|error| with_causes(&error))?;
            tokio::spawn(driver);
            connection.send_request(Request::from_parts(parts, Full::new(body))).await.map_err(|it| with_causes(&it))
        };
        let (parts, body) = match forward.await {
            Ok(response) => response.into_parts(),
            Err(cause) => {
                reading.end(End::Unreachable(cause.clone()));
                return Err(unsendable(format!("the server gave no answer: {cause}")));
            }
        };
        reading.head(Head { status: parts.status.as_u16(), headers: parts.headers.clone() }, &body);
        let chunks = stream::unfold((body, reading), |(mut body, mut reading)| async {
            let frame = body.frame().await;
            reading.frame(frame.as_ref(), &body);
            Some((frame?, (body, reading)))
        });
        Ok(Response::from_parts(parts, StreamBody::new(chunks).boxed_unsync()))
    }

    /// Changes the headers that are about the connection, and adds those of the target that the client did not send.
    async fn address(&self, headers: &mut HeaderMap) -> Result<(), String> {
        for (name, value) in &self.server.headers(&Credential::Usual).await.map_err(|cause| cause.0)? {
            headers.entry(name).or_insert(value.clone());
        }
        headers.remove(TRANSFER_ENCODING);
        headers.remove(CONNECTION);
        headers.insert(HOST, HeaderValue::try_from(self.endpoint.authority()).map_err(|error| error.to_string())?);
        // A compressed body could not be read along with.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(())
    }
}

fn names_this_machine(headers: &HeaderMap) -> bool {
    let authority = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
