//! Event ids, and what becomes of a stream whose connection is lost.

use std::collections::HashMap;

use mcpgrill_protocol::headers::{LAST_EVENT_ID, SESSION_ID};

use super::SENDING;
use super::streams::{NO_STREAM, Overlap, Stream, Tokens, event_id, is_stream, overlap, soon};
use crate::prelude::*;

const SOURCE: &str = "basic/transports#resumability-and-redelivery";
const NO_IDS: &str = "the server's events have no ids";

pub(super) const EVENT_IDS_UNIQUE: Check = Check {
    id: "http/event-ids-unique",
    title: "Event ids do not repeat within a session",
    clauses: &[must(V2025_03_26, SOURCE), dropped(V2026_07_28)],
    sends: "Nothing: it watches the ids on all of a session's streams.",
    passes: "No id is on two events, other than those that are replayed.",
    fix: "Make the id from the stream's own name and a counter.",
    unseen: NO_STREAM,
    watch: Some(event_ids_unique),
    ..STREAMABLE
};

fn event_ids_unique(transcript: &Transcript, tally: &mut Tally) {
    let mut first_seen = HashMap::new();
    for Stream { opener, events, .. } in Stream::all(transcript).filter(|stream| !stream.is_resumed()) {
        let session = opener.head().and_then(|head| head.header(SESSION_ID)).or(opener.header(SESSION_ID));
        for event in events {
            let Some(id) = event_id(event) else {
                tally.record(Err(Stop::not_applicable(NO_IDS)));
                continue;
            };
            let (stream, first) = *first_seen.entry((session, id)).or_insert((opener.seq, event));
            // An empty event may repeat where its stream stands.
            let holds = first.seq == event.seq || (stream == opener.seq && event.bytes.is_empty());
            tally
                .record(ensure(holds, "a new id for each event", "one id on two events").showing(first).showing(event));
        }
    }
}

pub(super) const SAME_STREAM_ONLY: Check = Check {
    id: "http/replay-same-stream-only",
    title: "Resuming a stream replays nothing from another",
    clauses: &[must(V2025_03_26, SOURCE), dropped(V2026_07_28)],
    sends: "Several overlapping requests, and then a GET whose Last-Event-ID is the earliest of their events.",
    passes: "That stream's own events, nothing, or a refusal.",
    fix: "Store each event with its stream, and replay only those of the stream that the id belongs to.",
    run: run!(same_stream_only),
    ..STREAMABLE
};

async fn same_stream_only(cx: &Cx) -> Verdict {
    let Overlap { session, replies } = overlap(cx).await?;
    let mut events: Vec<_> =
        session.read(|seen| replies.iter().flat_map(|reply| seen.frames_of(&reply.exchange)).cloned().collect());
    events.retain(|frame| frame.event.is_some());
    events.sort_by_key(|frame| frame.seq);
    let Some((own, id)) = events.iter().find_map(|event| Some((event.stream.as_ref()?, event_id(event)?))) else {
        return Err(if events.is_empty() { Stop::untested(NO_STREAM) } else { Stop::not_applicable(NO_IDS) });
    };
    // It makes sure that another stream has something after that id.
    session.noop().await;
    let get = resume(&session, id).await;
    get.disconnect();
    if !is_stream(&get.exchange) {
        return get.exchange.head().map(drop).ok_or_else(|| Stop::untested("the GET got no headers"));
    }
    session.read(|transcript| {
        let tokens = Tokens::of(transcript);
        let is_replayed =
            |message: &&Message| message.frame.stream.as_ref().is_some_and(|on| on.seq == get.exchange.seq);
        transcript.messages_after(get.exchange.seq).iter().filter(is_replayed).try_for_each(|message| {
            let post = message.request.as_ref().map(|request| &request.exchange).or(tokens.post_behind(message));
            let was_on_it = || transcript.frames_of(own).any(|event| event.bytes == message.frame.bytes);
            let holds = post.is_none_or(|post| post.seq == own.seq) || was_on_it();
            ensure(holds, "only that stream's messages", "one from another stream").showing(own).showing(&message.frame)
        })
    })
}

/// Resumes after an event, and gives the server time to replay.
async fn resume(session: &Session, event_id: &str) -> Pending {
    let get = session.http(Method::GET).header(LAST_EVENT_ID, event_id).send();
    soon(session, |_| get.exchange.head().is_some()).await;
    if get.exchange.end().is_none() {
        session.settle().await;
    }
    get
}

pub(super) const DISCONNECT_IS_NOT_CANCEL: Check = Check {
    id: "http/disconnect-is-not-cancel",
    title: "A dropped connection does not cancel its request",
    clauses: &[should(V2025_03_26, SENDING), dropped(V2026_07_28)],
    sends: "The slow probe, whose connection it drops, and then the same call again to outlast it.",
    passes: "Resuming the stream brings the result, or the `finished` probe shows that the call ran to its end.",
    fix: "Stop a handler on notifications/cancelled only, and not when its HTTP connection closes.",
    run: run!(disconnect_is_not_cancel),
    ..STREAMABLE
};

async fn disconnect_is_not_cancel(cx: &Cx) -> Verdict {
    let (slow, session) = (cx.probe("slow")?, cx.fresh_session().await?);
    let [dropped, completed] = [marker::new(), marker::new()];
    let call = |marker| session.request("tools/call", slow.params_marked(marker));
    let running = crate::cancel::start(&session, call(&dropped)).await?;
    running.disconnect();
    let last_id = running.frames().iter().rev().find_map(|event| event_id(event).map(str::to_owned));
    if last_id.is_none() {
        cx.probe("finished")?;
    }
    call(&completed).await.precondition()?;
    if let Some(last_id) = last_id {
        resume(&session, &last_id).await;
        if running.reply_within(Duration::ZERO).await.is_success() {
            return Ok(());
        }
    }
    let finished = cx.probe("finished")?;
    session.settle().await;
    let record = session.call_tool(finished).await;
    record.precondition()?;
    if !record.mentions(&completed) {
        return Err(Stop::untested("probes.finished does not show the {unique} marker of a slow call that finished"));
    }
    ensure(record.mentions(&dropped), "the call runs to its end", "it stopped")
        .showing(&running.exchange)
        .showing(&record)
}
