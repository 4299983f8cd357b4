//! The event streams with which requests are answered.

use mcpgrill_protocol::headers::PROTOCOL_VERSION;

use super::streams::{NO_STREAM, Overlap, Stream, Tokens, event_id, is_stream, overlap, soon};
use super::{RECEIVING, SENDING};
use crate::prelude::*;
use crate::subscriptions::is_change;

const NO_PROGRESS: &str = "no reply stream carried progress; name a call that reports it as probes.slow";

pub(super) const MESSAGES_RELATED: Check = Check {
    id: "http/stream-messages-related",
    title: "The messages on a POST's stream concern its request",
    clauses: &[should(V2025_03_26, RECEIVING), must(V2026_07_28, RECEIVING)],
    sends: "Overlapping requests that ask for progress. It watches every other reply stream too.",
    passes: "No progress of another request, and from 2026-07-28 on no change notification.",
    fix: "Send through the request's own context, not through whichever stream was opened last.",
    run: run!(provoke_progress),
    watch: Some(messages_related),
    ..STREAMABLE
};

async fn provoke_progress(cx: &Cx) -> Verdict {
    overlap(cx).await?;
    Err(Stop::untested(NO_PROGRESS))
}

fn messages_related(transcript: &Transcript, tally: &mut Tally) {
    const EXPECTED: &str = "only messages about the stream's own request";
    let tokens = Tokens::of(transcript);
    for stream in Stream::replies(transcript) {
        for message in stream.messages {
            if let Some(post) = tokens.post_behind(message) {
                tally.expect(message, post.seq == stream.opener.seq, EXPECTED, || "another's progress".to_owned());
            } else if transcript.revision.is_stateless() && is_change(message) {
                tally.expect(message, false, EXPECTED, || "a change notification".to_owned());
            }
        }
    }
}

pub(super) const ENDS_AFTER_RESPONSE: Check = Check {
    id: "http/stream-ends-after-response",
    title: "A POST's stream ends after its response",
    clauses: &[should(V2025_03_26, RECEIVING)],
    sends: "Requests that ask for progress.",
    passes: "The body ends within about two seconds of the response. The connection may stay open.",
    fix: "End the HTTP response once the JSON-RPC response is written, or each call leaks a connection.",
    run: run!(ends_after_response),
    ..STREAMABLE
};

async fn ends_after_response(cx: &Cx) -> Verdict {
    let Overlap { session, replies } = overlap(cx).await?;
    let mut verdict = Err(Stop::untested(NO_STREAM));
    for reply in replies.iter().filter(|reply| reply.message.is_some() && is_stream(&reply.exchange)) {
        let has_ended = soon(&session, |_| reply.exchange.end().is_some()).await;
        verdict = Ok(ensure(has_ended, "the end of the stream", "a stream that stays open").showing(reply)?);
    }
    verdict
}

pub(super) const PRIMING_EVENT: Check = Check {
    id: "http/priming-event",
    title: "A POST's stream starts with an event that has an id and no data",
    clauses: &[should(V2025_11_25, SENDING), dropped(V2026_07_28)],
    sends: "Nothing: it watches every reply stream after the handshake.",
    passes: "The first event has an id and empty data, so that the client can resume from it.",
    fix: "Keep each stream's events and send this one first; SDKs do so once they are given an event store.",
    unseen: NO_STREAM,
    watch: Some(priming_event),
    ..STREAMABLE
};

fn priming_event(transcript: &Transcript, tally: &mut Tally) {
    // Without the header the server cannot tell that the client copes with an empty event.
    for stream in Stream::replies(transcript).filter(|stream| stream.opener.header(PROTOCOL_VERSION).is_some()) {
        if let Some(&first) = stream.events.iter().find(|event| !event.bytes.is_empty() || event_id(event).is_some()) {
            let verdict = ensure(first.bytes.is_empty(), "first an event with an id and no data", "an event with data");
            tally.record(verdict.showing(first));
        }
    }
}

pub(super) const NO_PROXY_BUFFERING: Check = Check {
    id: "http/no-proxy-buffering",
    title: "An event stream tells proxies not to buffer it",
    clauses: &[noted(V2026_07_28, RECEIVING)],
    sends: "Nothing: it watches the headers of every event stream.",
    passes: "`X-Accel-Buffering: no`. Its absence only earns a note, since a proxy may have taken it off.",
    fix: "Add the header beside `Content-Type: text/event-stream`.",
    unseen: NO_STREAM,
    watch: Some(no_proxy_buffering),
    ..STREAMABLE
};

fn no_proxy_buffering(transcript: &Transcript, tally: &mut Tally) {
    for Stream { opener, .. } in Stream::all(transcript) {
        let value = opener.head().and_then(|head| head.header("x-accel-buffering"));
        let holds = value.is_some_and(|value| value.eq_ignore_ascii_case("no"));
        let verdict = ensure(holds, "X-Accel-Buffering: no", value.unwrap_or("no such header"));
        tally.record(verdict.showing(opener));
    }
}
