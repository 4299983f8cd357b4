//! An exchange that went over a wire which keeps no transcript, such as the fast path of `load`.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use mcpgrill_protocol::Transport;
use mcpgrill_protocol::framing::sse::EventFields;
use tokio::sync::mpsc;

use super::{Budget, End, Exchange, Head, HttpRequest, Log, Transcript};

#[derive(Debug, Clone, Default)]
pub struct SampledExchange {
    /// `None` for output that nothing asked for.
    pub sent: Option<Bytes>,
    pub http: Option<(HttpRequest, Head)>,
    /// Each line, event or body that came back.
    pub frames: Vec<(Bytes, Option<EventFields>)>,
}

impl SampledExchange {
    /// `blank` with this exchange recorded in it, for monitors to read.
    pub fn into_transcript(self, blank: Transcript) -> Transcript {
        let answers_on_own_stream = blank.transport == Transport::Http;
        let log = Log::new(blank, Arc::new(Budget::new(usize::MAX)), mpsc::channel(1).0);
        let (http, head) = self.http.unzip();
        let exchange = self.sent.map(|bytes| {
            let exchange = Exchange {
                seq: 0,
                at: Instant::now(),
                json: serde_json::from_slice(&bytes).unwrap_or_default(),
                bytes,
                http,
                broken: false,
                author: "",
                head: head.map(OnceLock::from).unwrap_or_default(),
                end: OnceLock::new(),
            };
            log.record_send(exchange, true)
        });
        for (bytes, event) in self.frames {
            log.record_frame(bytes, event, exchange.as_ref().filter(|_| answers_on_own_stream));
        }
        // The stream was followed only as far as its answer, so how it ended is not known.
        if let Some(exchange) = exchange.filter(|exchange| exchange.http.is_some()) {
            log.record_end(&exchange, End::Dropped);
        }
        log.drain()
    }
}
