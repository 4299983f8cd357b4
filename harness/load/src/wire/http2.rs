//! HTTP/2 on one socket.

use bytes::Bytes;
use h2::client::SendRequest;
use h2::{Reason, RecvStream};
use http::header::{CONNECTION, CONTENT_TYPE, HOST, SET_COOKIE};
use mcpgrill_core::wire::Socket;
use mcpgrill_protocol::headers::is_event_stream;
use tokio::task::JoinSet;
use url::{Position, Url};

use super::{Head, Unanswered, text};
use crate::{Failure, Kind};

/// How much a server may send ahead of what has been read.
const WINDOW: u32 = 256 * 1024;
const LARGEST_HEAD: u32 = 32 * 1024;

pub(super) struct Connection {
    origin: Url,
    sender: SendRequest<Bytes>,
    is_busy: bool,
    body: Option<RecvStream>,
    piece: Bytes,
    /// Dropping it closes the socket.
    _driver: JoinSet<Result<(), h2::Error>>,
}

fn broken(error: impl std::fmt::Display) -> Failure {
    Kind::Connection.because(format_args!("HTTP/2: {error}"))
}

fn unanswered(error: h2::Error) -> Unanswered {
    // A stream that fails with the server's GOAWAY lies beyond the last one that the server will process.
    if error.is_remote() && (error.is_go_away() || error.reason() == Some(Reason::REFUSED_STREAM)) {
        Unanswered::Declined(broken(error))
    } else if error.is_io() {
        Unanswered::Silent(broken(error))
    } else {
        Unanswered::Broken(broken(error))
    }
}

impl Connection {
    pub async fn new(socket: Box<dyn Socket>, origin: Url) -> Result<Self, Failure> {
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(WINDOW).initial_connection_window_size(WINDOW);
        builder.max_header_list_size(LARGEST_HEAD).enable_push(false);
        let (sender, connection) = builder.handshake(socket).await.map_err(broken)?;
        let mut driver = JoinSet::new();
        driver.spawn(connection);
        Ok(Self { origin, sender, is_busy: false, body: None, piece: Bytes::new(), _driver: driver })
    }

    pub fn is_ready(&self) -> bool {
        !self.is_busy
    }

    pub async fn send(&mut self, request: &[u8], head_text: &mut Vec<u8>) -> Result<Head, Unanswered> {
        self.is_busy = true;
        let translated = self.translate(request);
        let (request, body) = translated.ok_or_else(|| Unanswered::Broken(broken("the request cannot be sent")))?;
        let ready = std::future::poll_fn(|cx| self.sender.poll_ready(cx)).await;
        let opened = ready.and_then(|()| self.sender.send_request(request, body.is_empty()));
        let (response, mut stream) = opened.map_err(|error| Unanswered::Declined(broken(error)))?;
        if !body.is_empty() {
            // Whatever keeps the body from being sent also fails the response, with the better reason.
            let _ = stream.send_data(body, true);
        }
        let (parts, body) = response.await.map_err(unanswered)?.into_parts();
        self.body = Some(body);
        let status_line = format!("HTTP/1.1 {} \r\n", parts.status.as_u16());
        *head_text = [status_line.as_bytes(), &text::header_lines(&parts.headers), b"\r\n"].concat();
        let is_event_stream = parts.headers.get(CONTENT_TYPE).is_some_and(|value| is_event_stream(value.as_bytes()));
        Ok(Head { status: parts.status.as_u16(), is_event_stream, sets_cookie: parts.headers.contains_key(SET_COOKIE) })
    }

    pub async fn chunk(&mut self) -> Result<Option<&[u8]>, Failure> {
        let Some(body) = &mut self.body else { return Ok(None) };
        let Some(piece) = body.data().await.transpose().map_err(broken)? else {
            (self.body, self.is_busy) = (None, false);
            return Ok(None);
        };
        body.flow_control().release_capacity(piece.len()).map_err(broken)?;
        self.piece = piece;
        Ok(Some(&self.piece))
    }

    fn translate(&self, request: &[u8]) -> Option<(http::Request<()>, Bytes)> {
        let (mut head, body) = text::read_request(request, &self.origin)?;
        let host = head.headers.remove(HOST)?;
        head.headers.remove(CONNECTION);
        let uri = format!("https://{}{}", host.to_str().ok()?, &head.url[Position::BeforePath..]);
        let mut request = http::Request::builder().method(head.method).uri(uri).body(()).ok()?;
        *request.headers_mut() = head.headers;
        Some((request, Bytes::copy_from_slice(body)))
    }
}
