//! The event streams of one session. They outlive their connections, so that a client can resume them.

use std::collections::VecDeque;
use std::pin::pin;

use axum::body::Bytes;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::watch;

const KEPT_STREAMS: usize = 32;
const KEPT_EVENTS: usize = 4096;

#[derive(Debug, Default)]
pub struct Streams(Mutex<VecDeque<watch::Receiver<Backlog>>>);

#[derive(Debug, Default)]
struct Backlog {
    stream: usize,
    /// How many events came before `events`.
    forgotten: usize,
    events: VecDeque<Bytes>,
    has_ended: bool,
}

/// A place in one stream.
#[derive(Debug)]
pub struct Cursor {
    backlog: watch::Receiver<Backlog>,
    next: usize,
}

impl Streams {
    /// Starts a stream that numbers and keeps `events`, whether or not a client is reading.
    pub fn start(&self, events: impl Stream<Item = Bytes> + Send + 'static) -> Cursor {
        let mut kept = self.0.lock();
        let stream = kept.back().map_or(0, |newest| newest.borrow().stream + 1);
        let (writer, backlog) = watch::channel(Backlog { stream, ..Backlog::default() });
        kept.push_back(backlog.clone());
        while kept.len() > KEPT_STREAMS
            && let Some(oldest) = kept.iter().position(|backlog| backlog.borrow().has_ended)
        {
            kept.remove(oldest);
        }
        tokio::spawn(async move {
            let mut events = pin!(events);
            while let Some(event) = events.next().await {
                writer.send_modify(|backlog| backlog.push(&event));
            }
            writer.send_modify(|backlog| backlog.has_ended = true);
        });
        Cursor { backlog, next: 0 }
    }

    /// The place after the event with this id.
    pub fn after(&self, event_id: &str) -> Option<Cursor> {
        let (stream, event) = event_id.split_once('-')?;
        let (stream, event): (usize, usize) = (stream.parse().ok()?, event.parse().ok()?);
        let backlog = self.0.lock().iter().find(|backlog| backlog.borrow().stream == stream)?.clone();
        let was_sent = event < backlog.borrow().length();
        was_sent.then(|| Cursor { backlog, next: event + 1 })
    }
}

impl Backlog {
    fn length(&self) -> usize {
        self.forgotten + self.events.len()
    }

    fn push(&mut self, event: &[u8]) {
        let id = format!("id: {}-{}\n", self.stream, self.length());
        self.events.push_back([id.as_bytes(), event].concat().into());
        if self.events.len() > KEPT_EVENTS {
            self.events.pop_front();
            self.forgotten += 1;
        }
    }
}

impl Cursor {
    pub fn is_at_end(&self) -> bool {
        let backlog = self.backlog.borrow();
        backlog.has_ended && self.next >= backlog.length()
    }

    /// The events from here on, as they come.
    pub fn follow(self) -> impl Stream<Item = Bytes> {
        stream::unfold(self, |mut cursor| async move { Some((cursor.advance().await?, cursor)) })
    }

    async fn advance(&mut self) -> Option<Bytes> {
        let backlog = self.backlog.wait_for(|backlog| backlog.has_ended || backlog.length() > self.next).await.ok()?;
        let place = self.next.max(backlog.forgotten);
        self.next = place + 1;
        backlog.events.get(place - backlog.forgotten).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn resuming_replays_the_rest_of_that_stream_only() {
        let streams = Streams::default();
        for events in [["a", "b"], ["c", "d"]] {
            streams.start(stream::iter(events.map(Bytes::from))).follow().count().await;
        }
        assert_eq!(streams.after("0-0").unwrap().follow().collect::<Vec<_>>().await, ["id: 0-1\nb"]);
        assert!(streams.after("1-1").unwrap().is_at_end());
        assert!(["0-2", "2-0", "0", "0-18446744073709551615"].iter().all(|id| streams.after(id).is_none()));
    }
}
