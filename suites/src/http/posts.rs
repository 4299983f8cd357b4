//! What a POST is answered with.

use std::sync::Arc;

use mcpgrill_core::transcript::End;

use super::SENDING;
use super::get::opening_get;
use super::streams::{is_excused, members, request_ids};
use crate::flawed_request::plain_request;
use crate::prelude::*;

const JSON: &str = "application/json";
const ACCEPTED_OR_REFUSED: &str = "HTTP 202 with no body, or an error status";

pub(super) const SINGLE_ENDPOINT: Check = Check {
    id: "http/single-endpoint",
    title: "One URL takes all of a client's requests",
    clauses: &[
        must(V2025_03_26, "basic/transports#streamable-http"),
        must(V2026_07_28, "basic/transports/streamable-http"),
    ],
    sends: "Each declared list request, a notification and, up to 2025-11-25, a GET, all to the same URL.",
    passes: "None is redirected, and no request gets a bare 404 or 405.",
    fix: "Route every method, and both POST and GET, at the one path.",
    run: run!(single_endpoint),
    ..STREAMABLE
};

async fn single_endpoint(cx: &Cx) -> Verdict {
    const EXPECTED: &str = "service at the same URL";
    let is_redirected = |sent: &Exchange| matches!(sent.status(), Some(300..400));
    let lists = cx.surface().listings().map(|listing| cx.session().request(listing.method, json!({})));
    for request in lists.skip(1).chain([plain_request(cx, cx.session())]) {
        let reply = request.await;
        let is_unrouted = matches!(reply.status(), Some(404 | 405)) && reply.message.is_none();
        reply.expect(!is_unrouted && !is_redirected(&reply.exchange), EXPECTED)?;
    }
    let other = if cx.revision.is_stateless() { Some(notification(cx).await) } else { opening_get(cx).await };
    other
        .filter(|sent| is_redirected(sent))
        .map_or(Ok(()), |sent| Err(Stop::fail(EXPECTED, "a redirect").showing(&sent)))
}

/// 2026-07-28 has no notification that a client would send anyway.
async fn notification(cx: &Cx) -> Arc<Exchange> {
    let send = async { cx.session().notify("notifications/mcpgrill/unknown", json!({})).send().head().await.exchange };
    cx.once("posted notification", send).await
}

/// Each sound POST that has been given a status.
fn posts(transcript: &Transcript) -> impl Iterator<Item = (&Arc<Exchange>, u16)> {
    let sound = transcript.exchanges.iter().filter(|sent| sent.uses(&Method::POST) && !sent.broken);
    sound.filter_map(|post| Some((post, post.status()?)))
}

/// Each POST of a request that HTTP did not turn away, with the media type of its reply.
fn served_requests(transcript: &Transcript) -> impl Iterator<Item = (&Arc<Exchange>, Option<String>)> {
    let served = posts(transcript).filter(|(post, status)| *status < 300 && request_ids(post).next().is_some());
    served.map(|(post, _)| (post, post.head().and_then(|head| head.media_type())))
}

pub(super) const REQUEST_CONTENT_TYPE: Check = Check {
    id: "http/request-content-type",
    title: "A request is answered as JSON or as an event stream",
    clauses: &[must(V2025_03_26, SENDING)],
    sends: "Nothing: it watches the reply to every request.",
    passes: "`application/json` or `text/event-stream`, with any parameters. Refusals and cancelled requests are exempt.",
    fix: "Set Content-Type on every reply, and keep 202 for POSTs that hold no request.",
    watch: Some(request_content_type),
    ..STREAMABLE
};

fn request_content_type(transcript: &Transcript, tally: &mut Tally) {
    for (post, media_type) in served_requests(transcript) {
        if matches!(media_type.as_deref(), Some(JSON | "text/event-stream")) {
            tally.record(Ok(()));
        } else if !is_excused(transcript, post) {
            let found = media_type.unwrap_or("no content type".to_owned());
            tally.record(Err(Stop::fail("application/json or text/event-stream", found).showing(post)));
        }
    }
}

pub(super) const JSON_BODY: Check = Check {
    id: "http/json-body-is-one-response",
    title: "A JSON reply holds the response and nothing else",
    clauses: &[must(V2025_03_26, SENDING)],
    sends: "Nothing: it watches every reply of type application/json.",
    passes: "One response object, or an array of them for a batch.",
    fix: "Open an event stream where notifications must go along, and otherwise send the bare, uncompressed response.",
    unseen: "no request was answered with application/json",
    watch: Some(json_body),
    ..STREAMABLE
};

fn json_body(transcript: &Transcript, tally: &mut Tally) {
    let complete = served_requests(transcript).filter(|(post, _)| post.end() == Some(&End::Finished));
    for (post, _) in complete.filter(|(_, media_type)| media_type.as_deref() == Some(JSON)) {
        let failure = |found| Stop::fail("one response object", found);
        let Some(body) = transcript.frames_of(post).next() else {
            if !is_excused(transcript, post) {
                tally.record(Err(failure("an empty body").showing(post)));
            }
            continue;
        };
        let flaw = match &body.json {
            Some(Value::Array(_)) if post.json.is_array() => None,
            Some(Value::Array(_)) => Some("an array"),
            Some(Value::Object(message)) => message.get("method").map(|_| "a request or notification"),
            _ => Some("a body that is not one JSON object"),
        };
        tally.record(flaw.map_or(Ok(()), |flaw| Err(failure(flaw).showing(body))));
    }
}

pub(super) const NOTIFICATION_202: Check = Check {
    id: "http/notification-202",
    title: "An accepted notification gets HTTP 202 and no body",
    clauses: &[must(V2025_03_26, SENDING)],
    sends: "notifications/initialized, or from 2026-07-28 on an unknown notification. It watches all others too.",
    passes: "HTTP 202 with an empty body, or an error status.",
    fix: "End the reply with status 202 and write nothing; helpers such as `sendStatus` add a body.",
    run: run!(post_notification),
    watch: Some(|transcript, tally| {
        accepted_or_refused(transcript, tally, |sent| sent.get("method").is_some() && sent.get("id").is_none());
    }),
    ..STREAMABLE
};

async fn post_notification(cx: &Cx) -> Verdict {
    if cx.revision.is_stateless() {
        notification(cx).await;
    }
    Err(Stop::untested("no notification was accepted or refused"))
}

pub(super) const CLIENT_RESPONSE_202: Check = Check {
    id: "http/client-response-202",
    title: "An accepted response from the client gets HTTP 202 and no body",
    clauses: &[must(V2025_03_26, SENDING), dropped(V2026_07_28)],
    needs: &[Need::Expendable],
    sends: "A response to a request that the server never made. It watches the answers to real requests too.",
    passes: "HTTP 202 with an empty body, or an error status.",
    fix: "Treat a POSTed response as you treat a notification.",
    run: run!(post_response),
    watch: Some(|transcript, tally| accepted_or_refused(transcript, tally, |sent| sent.get("method").is_none())),
    ..STREAMABLE
};

async fn post_response(cx: &Cx) -> Verdict {
    let session = cx.fresh_session().await?;
    let response = json!({"jsonrpc": "2.0", "id": "mcpgrill-unasked", "result": {}});
    let reply = session.message(response).broken().send().head().await;
    // The server gets to read it before the session is ended.
    session.noop().await;
    session.read(|transcript| acceptance(transcript, &reply.exchange))
}

fn accepted_or_refused(transcript: &Transcript, tally: &mut Tally, is_of_kind: fn(&Value) -> bool) {
    for (post, _) in posts(transcript).filter(|(post, _)| members(post).iter().all(is_of_kind)) {
        tally.record(acceptance(transcript, post));
    }
}

fn acceptance(transcript: &Transcript, post: &Arc<Exchange>) -> Verdict {
    match post.status() {
        Some(202) => match transcript.frames_of(post).next() {
            Some(body) => Err(Stop::fail(ACCEPTED_OR_REFUSED, "HTTP 202 with a body").showing(body)),
            None => Ok(()),
        },
        Some(status @ ..300) => Err(Stop::fail(ACCEPTED_OR_REFUSED, format!("HTTP {status}")).showing(post)),
        Some(400..) => Ok(()),
        _ => Err(Stop::untested("the POST was neither accepted nor refused")),
    }
}
