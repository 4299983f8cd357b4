//! The transcript of a client other than mcpgrill, whose traffic passes through it.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use mcpgrill_protocol::framing::sse::EventFields;
use mcpgrill_protocol::json;
use tokio::sync::mpsc;

use super::{Budget, End, Exchange, Head, HttpRequest, Log, Message, Request, Transcript};

#[derive(Debug)]
pub struct Tap(Log);

impl Tap {
    pub fn new(blank: Transcript, budget: Arc<Budget>) -> Self {
        Self(Log::new(blank, budget, mpsc::channel(1).0))
    }

    /// Notes what the client sent, and gives the requests and notifications in it.
    pub fn sent(&self, bytes: Bytes, http: Option<HttpRequest>) -> (Arc<Exchange>, Vec<Request>) {
        let json = json::parse(&String::from_utf8_lossy(&bytes)).0.unwrap_or_default();
        // The server is not to blame for what it makes of a client's mistake.
        let broken = !bytes.is_empty() && json["jsonrpc"] != "2.0";
        let (head, end) = (OnceLock::new(), OnceLock::new());
        let exchange = Exchange { seq: 0, at: Instant::now(), json, bytes, http, broken, author: "", head, end };
        let exchange = self.0.record_send(exchange, !broken);
        (Arc::clone(&exchange), Request::all_in(&exchange).collect())
    }

    pub fn head(&self, exchange: &Exchange, head: Head) {
        self.0.record_head(exchange, head);
    }

    /// Notes a line, event or body of the server's, and gives the messages in it.
    pub fn received(&self, bytes: Bytes, event: Option<EventFields>, stream: Option<&Arc<Exchange>>) -> Vec<Message> {
        let before = self.0.last_seq();
        self.0.record_frame(bytes, event, stream);
        self.0.with(|transcript| transcript.messages_after(before).to_vec())
    }

    pub fn ended(&self, exchange: &Exchange, end: End) {
        self.0.record_end(exchange, end);
    }

    pub fn with<T>(&self, visit: impl FnOnce(&mut Transcript) -> T) -> T {
        self.0.with(visit)
    }

    /// Hands over the traffic so far, and forgets all of it but the sends that are `kept`.
    pub fn drain(&self, kept: impl Fn(&Exchange) -> bool) -> Transcript {
        let drained = self.0.drain();
        drained.exchanges.iter().filter(|sent| kept(sent)).for_each(|sent| self.0.record_again(sent));
        drained
    }
}
