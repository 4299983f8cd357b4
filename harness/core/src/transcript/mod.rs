//! All that passed over one client's wire, in order. Monitors are functions of it.

mod budget;
mod called;
mod exchange;
mod log;
mod message;
mod sampled;
pub(crate) mod stalls;
mod tap;
mod unread;

use std::collections::HashSet;
use std::sync::Arc;

pub use budget::Budget;
use bytes::Bytes;
pub use exchange::{End, Exchange, Head, HttpRequest, Request};
pub(crate) use log::Log;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::{Revision, Transport};
pub use message::{Frame, Message};
pub use sampled::SampledExchange;
use serde_json::Value;
pub use tap::Tap;

/// The position of a send or receipt within its transcript.
pub type Seq = u64;

#[derive(Debug, Clone)]
pub struct Transcript {
    pub revision: Revision,
    pub transport: Transport,
    /// What the handshake declared. A stateless request declares its own: see [`Self::capabilities_behind`].
    pub client_capabilities: Value,
    /// `null` until the server has declared any.
    pub server_capabilities: Value,
    /// What the server listed when it was surveyed.
    pub surface: Arc<Surface>,
    /// What mcpgrill sent.
    pub exchanges: Vec<Arc<Exchange>>,
    /// Each line, event or body that the server sent.
    pub frames: Vec<Arc<Frame>>,
    /// The JSON objects within `frames` that a client would take for JSON-RPC, with batches taken apart.
    pub messages: Vec<Message>,
    /// Requests whose answer was awaited for the whole time-out, in vain.
    pub overdue: Vec<Arc<Exchange>>,
    /// How stdout or the HTTP+SSE stream ended, unless mcpgrill ended it.
    pub closed: Option<End>,
    /// What stdout held after its last line feed when the server closed it.
    pub unterminated: Bytes,
    /// The server died or hung, so a stream that was cut or an answer that is missing proves nothing more.
    pub server_lost: bool,
}

impl Transcript {
    pub fn new(revision: Revision, transport: Transport) -> Self {
        Self {
            revision,
            transport,
            client_capabilities: Value::Null,
            server_capabilities: Value::Null,
            surface: Arc::default(),
            exchanges: Vec::new(),
            frames: Vec::new(),
            messages: Vec::new(),
            overdue: Vec::new(),
            closed: None,
            unterminated: Bytes::new(),
            server_lost: false,
        }
    }

    pub fn responses(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(|message| message.is_response())
    }

    /// Each successful response to a sound request for `method`, with its `result`.
    pub fn results_of<'a>(&'a self, method: &'a str) -> impl Iterator<Item = (&'a Message, &'a Value)> {
        let answers = self.responses().filter(move |message| message.answers(method) && !message.answers_broken());
        answers.filter_map(|message| Some((message, message.get("result")?)))
    }

    /// The server's own requests and notifications for `method`.
    pub fn calls_of<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Message> {
        self.messages.iter().filter(move |message| message.method() == Some(method))
    }

    /// Each request and notification that mcpgrill sent, with batches taken apart.
    pub fn requests(&self) -> impl Iterator<Item = Request> {
        self.exchanges.iter().flat_map(Request::all_in)
    }

    /// The requests that have had no response, oldest first.
    pub fn unanswered(&self) -> impl Iterator<Item = Request> {
        let answered: HashSet<_> =
            self.responses().filter_map(|response| Some(response.request.as_ref()?.exchange.seq)).collect();
        self.requests().filter(move |sent| sent.get("id").is_some() && !answered.contains(&sent.exchange.seq))
    }

    /// The oldest request that the server may be busy with: one that no later request's answer has overtaken.
    pub fn oldest_open(&self) -> Option<Arc<Exchange>> {
        let answered = self.responses().filter_map(|response| Some(response.request.as_ref()?.exchange.seq)).max();
        let is_open = |sent: &Request| {
            Some(sent.exchange.seq) > answered && sent.exchange.end().is_none_or(|_| self.transport == Transport::Sse)
        };
        let named = |sent: &Request| sent["params"].get("name").or(sent["params"].get("uri")).is_some();
        // Over several connections, requests reach the server in any order.
        let oldest = self.unanswered().filter(is_open).min_by_key(|sent| !named(sent));
        oldest.map(|sent| sent.exchange)
    }

    /// The messages that arrived after `seq`.
    pub fn messages_after(&self, seq: Seq) -> &[Message] {
        &self.messages[self.messages.partition_point(|message| message.frame.seq <= seq)..]
    }

    /// The events, or the body, of the HTTP response to `exchange`.
    pub fn frames_of<'a>(&'a self, exchange: &'a Exchange) -> impl Iterator<Item = &'a Arc<Frame>> {
        let later = &self.frames[self.frames.partition_point(|frame| frame.seq <= exchange.seq)..];
        later.iter().filter(|frame| frame.stream.as_ref().is_some_and(|stream| stream.seq == exchange.seq))
    }

    /// The client capabilities in force for `message`.
    pub fn capabilities_behind<'a>(&'a self, message: &'a Message) -> &'a Value {
        let request = message.request.as_ref().filter(|_| self.revision.is_stateless());
        request.map_or(&self.client_capabilities, |request| request.meta(mcpgrill_protocol::meta::CLIENT_CAPABILITIES))
    }
}
