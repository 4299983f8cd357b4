//! Reply streams that the server closes before their response.

use mcpgrill_protocol::headers::LAST_EVENT_ID;

use super::SENDING;
use super::streams::{NO_STREAM, Stream, is_closed, is_excused, is_stream, request_ids};
use crate::prelude::*;

const MONITOR: Check = Check { sends: "Nothing: it watches every reply stream.", unseen: NO_STREAM, ..STREAMABLE };

const POLLING_MONITOR: Check = Check {
    clauses: &[should(V2025_11_25, SENDING), dropped(V2026_07_28)],
    unseen: "the server closed no stream before its response",
    ..MONITOR
};

fn is_cut_short(transcript: &Transcript, stream: &Stream) -> bool {
    !stream.is_answered() && is_closed(stream.opener) && !is_excused(transcript, stream.opener)
}

fn cut_short(transcript: &Transcript) -> impl Iterator<Item = Stream<'_>> {
    Stream::replies(transcript).filter(|stream| is_cut_short(transcript, stream))
}

pub(super) const DELIVERS_RESPONSE: Check = Check {
    id: "http/stream-delivers-response",
    title: "A POST's stream brings the response to its request",
    clauses: &[should(V2025_03_26, SENDING), dropped(V2026_07_28)],
    passes: "The response comes on that stream or on its resumption. Cancelled requests are exempt.",
    fix: "Write each response, errors included, to the stream of the POST that brought its request.",
    watch: Some(delivers_response),
    ..MONITOR
};

fn delivers_response(transcript: &Transcript, tally: &mut Tally) {
    for stream in Stream::replies(transcript) {
        if stream.is_answered() {
            tally.record(Ok(()));
        } else if let Some(found) = loss(transcript, &stream) {
            tally.record(Err(Stop::fail("the response on its request's stream", found).showing(stream.opener)));
        }
    }
}

/// How the response was lost. One that might still have come is not.
fn loss(transcript: &Transcript, stream: &Stream) -> Option<&'static str> {
    let is_own = |response: &&Message| request_ids(stream.opener).any(|id| response["id"] == *id);
    let mut later = transcript.messages_after(stream.opener.seq).iter().filter(|message| message.is_response());
    if let Some(response) = later.find(is_own) {
        let is_astray = response.request.as_ref().is_some_and(|request| request.exchange.seq == stream.opener.seq)
            && response.frame.stream.as_ref().is_some_and(|other| other.seq != stream.opener.seq)
            && !crate::jsonrpc::is_replayed(response);
        return is_astray.then_some("the response on another stream");
    }
    if !is_cut_short(transcript, stream) {
        return None;
    }
    let Some(last_id) = stream.event_ids().last() else { return Some("a stream that ended without it") };
    let mut resumptions = transcript.exchanges.iter().filter(|sent| sent.header(LAST_EVENT_ID) == Some(last_id));
    let is_refused = resumptions.any(|get| get.head().is_some() && !is_stream(get) && get.status() != Some(429));
    is_refused.then_some("a stream that ended without it and could not be resumed")
}

pub(super) const NOT_CLOSED_EARLY: Check = Check {
    id: "http/stream-not-closed-early",
    title: "A POST's stream stays open until its response",
    clauses: &[should(V2025_03_26, SENDING), dropped(V2025_11_25)],
    passes: "No stream ends earlier, unless its request was cancelled or its session ended.",
    fix: "Close streams for polling only for clients of 2025-11-25, and answer a failed handler with an error.",
    watch: Some(not_closed_early),
    ..MONITOR
};

fn not_closed_early(transcript: &Transcript, tally: &mut Tally) {
    for stream in Stream::replies(transcript).filter(|stream| stream.is_answered() || is_cut_short(transcript, stream))
    {
        let verdict = ensure(stream.is_answered(), "the response before the stream's end", "a stream closed earlier");
        tally.record(verdict.showing(stream.opener));
    }
}

pub(super) const NEEDS_EVENT_ID: Check = Check {
    id: "http/early-close-needs-event-id",
    title: "An unfinished stream is closed only after an event id",
    passes: "A stream that is closed before its response has carried an id to resume from.",
    fix: "Send the priming event before closing, or keep the stream open until the response.",
    watch: Some(needs_event_id),
    ..POLLING_MONITOR
};

fn needs_event_id(transcript: &Transcript, tally: &mut Tally) {
    for stream in cut_short(transcript) {
        let verdict = ensure(stream.event_ids().next().is_some(), "an event id before the close", "none");
        tally.record(verdict.showing(stream.opener));
    }
}

pub(super) const RETRY_BEFORE_CLOSE: Check = Check {
    id: "http/retry-before-close",
    title: "An unfinished stream is closed only after a `retry` field",
    passes: "A stream that is closed for the client to poll has said how long to wait.",
    fix: "Put `retry:` and a number of milliseconds in the priming event.",
    watch: Some(retry_before_close),
    ..POLLING_MONITOR
};

fn retry_before_close(transcript: &Transcript, tally: &mut Tally) {
    for stream in cut_short(transcript).filter(|stream| stream.event_ids().next().is_some()) {
        let has_retry = stream.events.iter().any(|frame| frame.event.as_ref().is_some_and(|e| e.retry_ms.is_some()));
        tally.record(ensure(has_retry, "a retry field before the close", "none").showing(stream.opener));
    }
}
