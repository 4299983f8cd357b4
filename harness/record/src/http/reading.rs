//! Reading along with one HTTP exchange, and finding the conversation that it belongs to.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderValue, Method};
use hyper::body::{Body, Frame, Incoming};
use mcpgrill_core::config::names_a_secret;
use mcpgrill_core::transcript::{End, Exchange, Head, HttpRequest};
use mcpgrill_protocol::framing::TooLarge;
use mcpgrill_protocol::framing::sse::{self, Event, EventReader};
use mcpgrill_protocol::headers::{PROTOCOL_VERSION, SESSION_ID};
use mcpgrill_protocol::{Revision, Transport};
use parking_lot::Mutex;
use url::Url;

use crate::Recorder;
use crate::figures::entry;
use crate::recorder::Key;

/// The scrubber looks for each secret in every text, so it is not taught the tokens of a whole day.
const MOST_SECRETS: usize = 256;

/// Dropping it before its end means that the client hung up.
pub(super) struct Reading {
    recorder: Arc<Mutex<Recorder>>,
    key: Key,
    /// `None` once it has ended, and for a request that is not MCP's, such as one for a token.
    exchange: Option<Arc<Exchange>>,
    limit: usize,
    events: Option<EventReader>,
    body: Vec<u8>,
}

impl Reading {
    pub fn begin(shared: &Arc<Mutex<Recorder>>, mut request: HttpRequest, body: Bytes) -> Self {
        let mut recorder = shared.lock();
        recorder.hide_credentials(&request);
        let key = recorder.conversation_of(&request, &body);
        // A report must not hand out a real client's session.
        request.headers.get_mut(SESSION_ID).into_iter().for_each(|id| *id = HeaderValue::from_static("{session}"));
        let (key, exchange) = match key {
            Some(key) => (key, recorder.sent(key, body, Some(request))),
            None => (0, None),
        };
        let limit = recorder.target.limits.max_message_bytes();
        Self { recorder: Arc::clone(shared), key, exchange, limit, events: None, body: Vec::new() }
    }

    pub fn head(&mut self, head: Head, body: &Incoming) {
        let Some(exchange) = &self.exchange else { return };
        let mut recorder = self.recorder.lock();
        // Refusing a GET stream or a DELETE is a server's right.
        if head.status >= 400 && exchange.uses(&Method::POST) {
            *entry(&mut recorder.figures.traffic.errors, &format!("HTTP {}", head.status)) += 1;
        }
        self.events = head.is_event_stream().then(|| EventReader::new(self.limit));
        if let Some(conversation) = recorder.conversations.get_mut(&self.key) {
            let given = head.header(SESSION_ID).filter(|_| exchange.json["method"] == "initialize");
            conversation.alias = given.map(str::to_owned).or(conversation.alias.take());
            conversation.tap.head(exchange, head);
        }
        drop(recorder);
        if body.is_end_stream() {
            self.end(End::Finished);
        }
    }

    /// `rest` is the body that `frame` came from. One of a known length is not asked for its end.
    pub fn frame(&mut self, frame: Option<&hyper::Result<Frame<Bytes>>>, rest: &Incoming) {
        match frame {
            Some(Ok(frame)) => {
                if let Some(Err(too_large)) = frame.data_ref().map(|chunk| self.chunk(chunk)) {
                    self.recorder.lock().skip(Some(self.key), too_large);
                    self.end(End::Dropped);
                } else if rest.is_end_stream() {
                    self.end(End::Finished);
                }
            }
            Some(Err(error)) => self.end(End::Broken(error.to_string())),
            None => self.end(End::Finished),
        }
    }

    pub fn end(&mut self, end: End) {
        let Some(exchange) = self.exchange.take() else { return };
        let (mut recorder, body) = (self.recorder.lock(), std::mem::take(&mut self.body));
        if end == End::Finished && !body.is_empty() {
            recorder.received(self.key, body.into(), None, Some(&exchange));
        }
        if matches!(end, End::Unreachable(_)) {
            *entry(&mut recorder.figures.traffic.errors, "no connection") += 1;
        }
        let Some(conversation) = recorder.conversations.get_mut(&self.key) else { return };
        conversation.tap.ended(&exchange, end);
        let is_over = match conversation.tap.with(|transcript| transcript.transport) {
            Transport::Sse => exchange.uses(&Method::GET),
            _ => conversation.alias.is_none() || (exchange.uses(&Method::DELETE) && !exchange.is_refused()),
        };
        if is_over {
            recorder.close(self.key);
        }
    }

    fn chunk(&mut self, chunk: &[u8]) -> Result<(), TooLarge> {
        let Some(exchange) = &self.exchange else { return Ok(()) };
        let Some(events) = &mut self.events else {
            self.body.extend_from_slice(chunk);
            return if self.body.len() > self.limit { Err(TooLarge(self.limit)) } else { Ok(()) };
        };
        let mut recorder = self.recorder.lock();
        events.push(chunk, |Event { fields, data }| {
            let stream = exchange.http.as_ref().filter(|_| fields.is_endpoint());
            let post_url = stream.and_then(|stream| sse::endpoint(&stream.url, &data));
            if let (Some(url), Some(conversation)) = (post_url, recorder.conversations.get_mut(&self.key)) {
                conversation.alias = Some(address(&url));
                conversation.tap.with(|transcript| transcript.transport = Transport::Sse);
            }
            recorder.received(self.key, data, Some(fields), Some(exchange));
        })
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.end(End::Dropped);
    }
}

fn address(url: &Url) -> String {
    format!("{}?{}", url.path(), url.query().unwrap_or_default())
}

impl Recorder {
    /// `None` for a request that is not MCP's.
    fn conversation_of(&mut self, request: &HttpRequest, body: &[u8]) -> Option<Key> {
        let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
        let alias = header(SESSION_ID).map_or_else(|| address(&request.url), str::to_owned);
        if let Some((key, _)) = self.conversations.iter().find(|(_, it)| it.alias.as_ref() == Some(&alias)) {
            return Some(*key);
        }
        let wants_stream = header("accept").is_some_and(|accepted| accepted.contains("text/event-stream"));
        if !wants_stream && !String::from_utf8_lossy(body).contains("\"jsonrpc\"") {
            return None;
        }
        // Of a session that began unseen, too little is known to judge it.
        let revision = header(PROTOCOL_VERSION).filter(|_| header(SESSION_ID).is_none()).and_then(|it| it.parse().ok());
        // A stateless request shows its revision by being answered in it.
        Some(self.open(Transport::Http, revision.filter(|revision: &Revision| !revision.is_stateless())))
    }

    fn hide_credentials(&mut self, request: &HttpRequest) {
        for (_, value) in request.headers.iter().filter(|(name, _)| names_a_secret(name.as_str())) {
            let secret = value.to_str().unwrap_or_default().rsplit(' ').next().unwrap_or_default();
            if self.credentials.len() < MOST_SECRETS && self.credentials.insert(secret.to_owned()) {
                self.target.scrubber.secret(secret);
            }
        }
    }
}
