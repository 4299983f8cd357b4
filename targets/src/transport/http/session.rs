//! A session: one client's state between its handshake and its DELETE, and the streams that it has open.

use std::sync::Arc;

use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use http::StatusCode;

use super::streams::Streams;
use crate::peer::{Outbox, Peer};
use crate::server::Server;
use crate::transport::events;

/// Clients of earlier revisions may choke on an event with no data.
pub const PRIMED_SINCE: &str = "2025-11-25";
const PRIMING: Bytes = Bytes::from_static(b"data:\n\n");
const COME_BACK_SOON: Bytes = Bytes::from_static(b"retry: 10\n\n");

#[derive(Debug, Default)]
pub struct Session {
    pub peer: Arc<Peer>,
    /// The subject that opened it, who alone may use it.
    pub owner: String,
    streams: Streams,
}

impl Session {
    pub fn new(id: &str, owner: &str) -> Self {
        let session = Self { owner: owner.to_owned(), ..Self::default() };
        session.peer.state().session_id = Some(id.to_owned());
        session
    }

    /// Answers a POST with `events`. With `polls`, the client gets only an event id and fetches the rest with GET.
    pub fn stream(&self, events: impl Stream<Item = Bytes> + Send + 'static, polls: bool) -> Response {
        let is_primed = self.peer.state().revision >= Some(PRIMED_SINCE);
        let events = self.streams.start(stream::iter(is_primed.then_some(PRIMING)).chain(events)).follow();
        if polls && is_primed {
            return events::response(events.take(1).chain(stream::iter([COME_BACK_SOON])));
        }
        events::response(events)
    }

    /// The stream for messages that belong to no request. A new one takes over from the last.
    pub fn listen(&self, server: &Arc<Server>) -> Response {
        let (outbox, outgoing) = Outbox::new();
        self.peer.state().outbox = Some(outbox);
        self.stream(events::of_messages(Arc::clone(server), events::received(outgoing, ())), false)
    }

    pub fn resume(&self, last_event_id: &str) -> Response {
        match self.streams.after(last_event_id) {
            None => StatusCode::BAD_REQUEST.into_response(),
            // This status tells an SSE client to stop reconnecting.
            Some(cursor) if cursor.is_at_end() => StatusCode::NO_CONTENT.into_response(),
            Some(cursor) => events::response(cursor.follow()),
        }
    }

    pub fn end(&self) {
        self.peer.gone.cancel();
        self.peer.state().outbox = None;
    }
}
