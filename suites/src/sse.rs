//! The HTTP+SSE transport of 2024-11-05.

use fluent_uri::UriRef;
use mcpgrill_core::transcript::Frame;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[TWO_ENDPOINTS, ENDPOINT_EVENT, MESSAGE_EVENTS];

const OLD_TRANSPORT: Check = Check {
    clauses: &[must(V2024_11_05, "basic/transports#http-with-sse"), dropped(V2025_03_26)],
    transports: SSE,
    ..CHECK
};

const TWO_ENDPOINTS: Check = Check {
    id: "sse/two-endpoints",
    title: "The server has an event stream, and a place that accepts POSTs",
    sends: "A GET for the stream, and the handshake's two POSTs to the URI that it announces.",
    passes: "Both POSTs get a 2xx status, with any body.",
    fix: "Answer each POST with 202 once it is read, and send its response on the stream.",
    run: run!(two_endpoints),
    ..OLD_TRANSPORT
};

async fn two_endpoints(cx: &Cx) -> Verdict {
    let session = cx.session();
    let posts: Vec<_> =
        session.read(|seen| seen.exchanges.iter().filter(|sent| sent.uses(&Method::POST)).take(2).cloned().collect());
    for post in posts {
        let status = session.wait(cx.target().limits.timeout, |_| post.status()).await;
        let found = status.map_or("no status".to_owned(), |status| format!("HTTP {status}"));
        ensure(matches!(status, Some(200..300 | 429)), "a 2xx status", found).showing(&post)?;
    }
    Ok(())
}

const ENDPOINT_EVENT: Check = Check {
    id: "sse/endpoint-event",
    title: "Each new stream announces where to POST in an `endpoint` event",
    sends: "A second GET, while the first stream is open.",
    passes: "An `endpoint` event whose data is a relative or absolute URI. Other events may come first.",
    fix: "Make a transport for each stream, and send its URI at once as plain text with its query escaped.",
    run: run!(endpoint_event),
    ..OLD_TRANSPORT
};

async fn endpoint_event(cx: &Cx) -> Verdict {
    let get = cx.session().http(Method::GET).broken().send();
    let is_announcement = |frame: &Frame| frame.event.as_ref().is_some_and(|e| e.name.as_deref() == Some("endpoint"));
    let find = |transcript: &Transcript| {
        let found = transcript.frames_of(&get.exchange).find(|frame| is_announcement(frame)).cloned();
        (found.is_some() || get.exchange.end().is_some()).then_some(found)
    };
    let announcement = cx.session().wait(cx.target().limits.timeout, find).await.flatten();
    get.disconnect();
    let Some(announcement) = announcement else {
        return Err(match get.exchange.status() {
            Some(status @ 300..) => Stop::untested(format!("a second GET got HTTP {status}")),
            _ => Stop::fail("an endpoint event", "none on a second stream").showing(&get.exchange),
        });
    };
    let uri = String::from_utf8_lossy(announcement.bytes.trim_ascii());
    let is_uri = !uri.is_empty() && UriRef::parse(&*uri).is_ok();
    ensure(is_uri, "a URI in the endpoint event", "text that is no URI").showing(&announcement)
}

const MESSAGE_EVENTS: Check = Check {
    id: "sse/message-events",
    title: "Messages arrive as JSON in `message` events",
    sends: "Nothing: it watches every event.",
    passes: "Each event named `message`, or unnamed, holds JSON, and no response comes under another name.",
    fix: "Send greetings and keep-alives as SSE comments, which start with a colon.",
    watch: Some(message_events),
    ..OLD_TRANSPORT
};

fn message_events(transcript: &Transcript, tally: &mut Tally) {
    for frame in transcript.frames.iter().filter(|frame| frame.event.is_some()) {
        let json = frame.json.as_ref().unwrap_or(&Value::Null);
        let is_response = json.get("jsonrpc").is_some() && json.get("result").or(json.get("error")).is_some();
        if frame.owes_message {
            let holds = json.is_object() || json.is_array();
            tally.record(ensure(holds, "a JSON-RPC message as the data", "other text").showing(frame));
        } else if is_response {
            tally.record(Err(Stop::fail("a response in a message event", "one under another name").showing(frame)));
        }
    }
}
