//! The stream that a GET opens, up to 2025-11-25.

use std::collections::HashMap;
use std::sync::Arc;

use super::streams::{Stream, Tokens, is_stream, soon};
use crate::prelude::*;

const LISTENING: &str = "basic/transports#listening-for-messages-from-the-server";
const NO_PROGRESS: &str = "no progress came while a GET stream was open; name a call that reports it as probes.slow";

/// The GET with which the shared session began, once it has a status.
pub(super) async fn opening_get(cx: &Cx) -> Option<Arc<Exchange>> {
    let session = cx.session();
    let get = session.read(|transcript| transcript.exchanges.iter().find(|sent| sent.uses(&Method::GET)).cloned())?;
    soon(session, |_| get.head().is_some() || get.end().is_some()).await;
    get.head().is_some().then_some(get)
}

pub(super) const STREAM_OR_405: Check = Check {
    id: "http/get-stream-or-405",
    title: "A GET opens an event stream or gets HTTP 405",
    clauses: &[must(V2025_03_26, LISTENING), dropped(V2026_07_28)],
    sends: "A GET after the handshake, with the session's headers.",
    passes: "`text/event-stream`, even if it stays silent or closes at once, or HTTP 405.",
    fix: "Add a GET route that answers 405 if you have nothing to push; a framework's default is 404.",
    run: run!(stream_or_405),
    ..STREAMABLE
};

async fn stream_or_405(cx: &Cx) -> Verdict {
    let get = opening_get(cx).await;
    let Some((get, head)) = get.as_ref().and_then(|get| Some((get, get.head()?))) else {
        return Err(Stop::untested("the GET got no headers: flush them when the stream opens"));
    };
    let found = match head.status {
        status if status == 405 || is_stream(get) => return Ok(()),
        status @ (300..=399 | 401 | 403 | 429) => return Err(Stop::untested(format!("the GET got HTTP {status}"))),
        status @ ..300 => format!("HTTP {status} with {}", head.media_type().as_deref().unwrap_or("no content type")),
        status => format!("HTTP {status}"),
    };
    Err(Stop::fail("an event stream or HTTP 405", found).showing(get))
}

/// The fresh GET streams. Where the server offers none, the check does not apply.
fn get_streams<'a>(transcript: &'a Transcript, tally: &mut Tally) -> Vec<Stream<'a>> {
    if transcript.exchanges.iter().any(|sent| sent.uses(&Method::GET) && sent.status() == Some(405)) {
        tally.record(Err(Stop::not_applicable("the server offers no GET stream")));
    }
    Stream::standalone(transcript).collect()
}

pub(super) const NO_RESPONSES: Check = Check {
    id: "http/get-stream-no-responses",
    title: "A fresh GET stream carries no responses",
    clauses: &[must(V2025_03_26, LISTENING), dropped(V2026_07_28)],
    sends: "Nothing: it watches the GET stream while requests are answered.",
    passes: "Only requests and notifications, unless the GET named a Last-Event-ID.",
    fix: "Answer each request on its own POST, unlike in the HTTP+SSE transport.",
    unseen: "no GET stream was open",
    watch: Some(no_responses),
    ..STREAMABLE
};

fn no_responses(transcript: &Transcript, tally: &mut Tally) {
    for stream in get_streams(transcript, tally) {
        let response = stream.messages.iter().find(|message| message.is_response());
        let failure =
            response.map(|sent| Stop::fail("only requests and notifications", "a response").showing(&sent.frame));
        tally.record(failure.map_or(Ok(()), Err));
    }
}

pub(super) const UNRELATED: Check = Check {
    id: "http/get-stream-unrelated",
    title: "The GET stream is kept for messages that concern no running request",
    clauses: &[should(V2025_03_26, LISTENING), dropped(V2026_07_28)],
    sends: "Nothing: it watches where progress arrives while a GET stream is open.",
    passes: "Progress stays off the GET stream, unless it is a task's or its own stream is gone.",
    fix: "Send progress through the request's context, or name the related request when you send it.",
    unseen: NO_PROGRESS,
    watch: Some(unrelated),
    ..STREAMABLE
};

fn unrelated(transcript: &Transcript, tally: &mut Tally) {
    if get_streams(transcript, tally).is_empty() {
        return;
    }
    let tokens = Tokens::of(transcript);
    for stream in Stream::all(transcript).filter(|stream| !stream.is_resumed()) {
        for message in stream.messages {
            let is_running = |post: &Arc<Exchange>| post.ended_at().is_none_or(|end| message.frame.at < end);
            if tokens.post_behind(message).is_some_and(is_running) {
                let found = || "progress on the GET stream".to_owned();
                tally.expect(message, stream.opener.uses(&Method::POST), "progress on its request's stream", found);
            }
        }
    }
}

pub(super) const NO_BROADCAST: Check = Check {
    id: "http/no-broadcast",
    title: "A message goes out on one stream only",
    clauses: &[must(V2025_03_26, "basic/transports#multiple-connections"), dropped(V2026_07_28)],
    sends: "Nothing: it watches progress and the server's requests while several streams are open.",
    passes: "None arrives on two streams. Other notifications may rightly look alike, and are not compared.",
    fix: "Choose one stream for each message, in place of writing to all that the session has.",
    unseen: "no progress or request came while two streams were open; name a call that reports progress as probes.slow",
    watch: Some(no_broadcast),
    ..STREAMABLE
};

fn no_broadcast(transcript: &Transcript, tally: &mut Tally) {
    let streams: Vec<_> = Stream::all(transcript).filter(|stream| !stream.is_resumed()).collect();
    let (tokens, mut first_seen) = (Tokens::of(transcript), HashMap::new());
    for stream in streams.iter().filter(|_| streams.len() > 1) {
        let is_traceable = |message: &&&Message| message.is_request() || tokens.post_behind(message).is_some();
        for &message in stream.messages.iter().filter(is_traceable) {
            let (other, first) = *first_seen.entry(message.to_string()).or_insert((stream.opener, message));
            // A server with no sessions may rightly make the same request for each of two POSTs.
            let may_recur = message.is_request() && other.uses(&Method::POST) && stream.opener.uses(&Method::POST);
            let verdict =
                ensure(other.seq == stream.opener.seq || may_recur, "one copy", "a copy on each of two streams");
            tally.record(verdict.showing(first).showing(message));
        }
    }
}
