//! The ids that tie responses to requests.

use std::collections::{HashMap, HashSet};

use mcpgrill_protocol::headers::{LAST_EVENT_ID, SESSION_ID};

use super::envelope::{is_foreign, is_provoked, judge_unasked, responses};
use super::requests::STRING_AND_INTEGER_IDS;
use crate::prelude::*;

const NO_SERVER_REQUEST: &str = "the server made no request; name a call that does as probes.samples or probes.elicits";
/// The methods that are requests even when their id is missing.
const SERVER_REQUESTS: &[&str] = &["ping", "roots/list", "sampling/createMessage", "elicitation/create"];

pub(super) const NO_STRAY_RESPONSE: Check = Check {
    id: "jsonrpc/no-stray-response",
    title: "A response answers a request that was made, and only once",
    clauses: &[must(V2024_11_05, "basic/index#responses")],
    sends: "Nothing: it watches every response.",
    passes: "Its id is that of an unanswered request. Errors with no id and replayed events are exempt.",
    fix: "Send a request's response from one place, and return after sending an error.",
    watch: Some(no_stray_response),
    ..CHECK
};

fn no_stray_response(transcript: &Transcript, tally: &mut Tally) {
    const EXPECTED: &str = "one response for each request";
    let mut unanswered: HashMap<String, usize> = HashMap::new();
    for request in transcript.requests() {
        *unanswered.entry(request["id"].to_string()).or_default() += 1;
    }
    // The server may read an id in broken input that mcpgrill does not, or round one that is too large.
    let first_broken = transcript.exchanges.iter().find(|sent| sent.broken && !has_plain_id(sent)).map(|sent| sent.seq);
    for response in responses(transcript).filter(|response| !response["id"].is_null() && !is_replayed(response)) {
        match (&response.request, unanswered.get_mut(&response["id"].to_string())) {
            (Some(_), Some(left)) => {
                tally.expect(response, *left > 0, EXPECTED, || "a second response to one request".to_owned());
                *left = left.saturating_sub(1);
            }
            (None, _) if !response.is_refusal() && first_broken.is_none_or(|seq| response.frame.seq < seq) => {
                tally.expect(response, false, EXPECTED, || "a response whose id no request had".to_owned());
            }
            _ => {}
        }
    }
}

/// Whether it is a request whose id every parser reads alike.
fn has_plain_id(sent: &Exchange) -> bool {
    let is_exact = sent.json["id"].as_u64().is_some_and(|id| id < 1 << f64::MANTISSA_DIGITS);
    is_exact && sent.json["method"].is_string() && sent.bytes == sent.json.to_string()
}

pub(super) const RESPONSE_ID_MATCHES: Check = Check {
    id: "jsonrpc/response-id-matches",
    title: "A response repeats its request's id, with the same type",
    clauses: &[must(V2024_11_05, "basic/index#responses")],
    sends: "Nothing: it watches every response.",
    passes: "The ids are the same JSON value, so \"1\" is not 1. An error under an HTTP error status is exempt, \
             unless its code shows that the request was read or, from 2026-07-28, it has an id.",
    fix: "Keep the id as the JSON value that arrived, and copy it into results and errors alike.",
    watch: Some(response_id_matches),
    ..CHECK
};

fn response_id_matches(transcript: &Transcript, tally: &mut Tally) {
    // A transport may turn a request away unread. The stateless revision also gives ordinary errors an HTTP status.
    let was_read = |response: &&Message| {
        !response.is_refusal()
            || matches!(response.error_code(), Some(METHOD_NOT_FOUND | INVALID_PARAMS))
            || (transcript.revision.is_stateless() && !response["id"].is_null())
    };
    for response in responses(transcript).filter(was_read) {
        let is_judged =
            |request: &&Request| request.get("id").is_some() && request.exchange.author != STRING_AND_INTEGER_IDS.id;
        if let Some(request) = response.request.as_ref().filter(is_judged) {
            let expected = format!("the id {}", request["id"]);
            tally.expect(response, response["id"] == request["id"], &expected, || describe_id(response));
        }
    }
}

pub(super) const UNREADABLE_ID: Check = Check {
    id: "jsonrpc/unreadable-id",
    title: "An error for a message with no readable id invents none",
    clauses: &[must(V2024_11_05, "basic/index#messages"), must(V2025_11_25, "basic/index#error-responses")],
    needs: &[Need::Expendable],
    sends: "Nothing: it watches the errors that broken JSON and other input without an id get.",
    passes: "The id is null. It may be absent under an HTTP error status, and from 2025-11-25 anywhere.",
    fix: "Use null as the id of such an error, and no placeholder.",
    unseen: "no input without a readable id got a JSON-RPC error; jsonrpc/parse-error sends some",
    watch: Some(unreadable_id),
    ..CHECK
};

fn unreadable_id(transcript: &Transcript, tally: &mut Tally) {
    for response in transcript.responses().filter(|response| response.get("error").is_some() && !is_foreign(response)) {
        let Some(sent) = response.request.as_ref().map(|request| &request.exchange) else { continue };
        let has_id = || sent.json.get("id").is_some() || String::from_utf8_lossy(&sent.bytes).contains("\"id\"");
        if !sent.broken || sent.bytes.is_empty() || has_id() {
            continue;
        }
        let may_be_absent = response.is_refusal() || transcript.revision >= V2025_11_25;
        let holds = response.get("id").map_or(may_be_absent, Value::is_null);
        tally.expect(response, holds, "\"id\": null", || describe_id(response));
    }
}

pub(super) const SERVER_REQUEST_ID_TYPE: Check = Check {
    id: "jsonrpc/server-request-id-type",
    title: "The server's own requests have a string or integer id",
    clauses: &[must(V2024_11_05, "basic/index#requests"), dropped(V2026_07_28)],
    sends: "Nothing: it watches the server's requests.",
    passes: "A string or an integer. A null, fractional or missing id fails.",
    fix: "Number the server's requests with a counter.",
    unseen: NO_SERVER_REQUEST,
    run: run!(crate::asking::provoke, "samples"),
    watch: Some(server_request_id_type),
    ..CHECK
};

fn server_request_id_type(transcript: &Transcript, tally: &mut Tally) {
    for request in server_requests(transcript) {
        let verdict = ensure(is_string_or_integer(&request["id"]), "a string or integer id", describe_id(request));
        judge_unasked(tally, request, verdict);
    }
}

pub(super) const SERVER_REQUEST_ID_FRESH: Check = Check {
    id: "jsonrpc/server-request-id-fresh",
    title: "The server uses each of its request ids once in a session",
    clauses: &[must(V2024_11_05, "basic/index#requests"), dropped(V2026_07_28)],
    sends: "Nothing: it watches the server's requests.",
    passes: "No id occurs twice. The client's ids are a separate series, and replayed events are exempt.",
    fix: "Keep one counter for the whole session, not one for each call.",
    unseen: "the server made no two requests in one session; name a call that makes one as probes.samples",
    watch: Some(server_request_id_fresh),
    ..CHECK
};

fn server_request_id_fresh(transcript: &Transcript, tally: &mut Tally) {
    let (mut ids, mut events, mut follows_another) = (HashSet::new(), HashSet::new(), false);
    for request in server_requests(transcript).filter(|request| is_string_or_integer(&request["id"])) {
        // The same event on two streams is one request, and the transport's finding.
        let event = request.frame.event.as_ref().and_then(|event| event.id.as_ref());
        if is_replayed(request) || event.is_some_and(|event| !events.insert(event)) {
            continue;
        }
        // Without a session, each POST may be served by a server object of its own.
        let lone_post =
            request.frame.stream.as_ref().filter(|sent| sent.uses(&Method::POST) && sent.header(SESSION_ID).is_none());
        let is_new = ids.insert((lone_post.map(|post| post.seq), request["id"].to_string()));
        let verdict = ensure(is_new, "a new id", "the id of an earlier request");
        if follows_another || verdict.is_err() {
            judge_unasked(tally, request, verdict);
        }
        follows_another |= is_provoked(request);
    }
}

fn server_requests(transcript: &Transcript) -> impl Iterator<Item = &Message> {
    transcript.messages.iter().filter(|message| {
        let is_request = |method: &str| {
            SERVER_REQUESTS.contains(&method) || (message.is_request() && !method.starts_with("notifications/"))
        };
        message.get("jsonrpc").is_some() && message.method().is_some_and(is_request)
    })
}

pub(crate) fn is_string_or_integer(value: &Value) -> bool {
    value.is_string() || value.as_f64().is_some_and(|number| number.fract() == 0.0)
}

/// Whether it came on a resumed stream, where it may be a repeat.
pub(crate) fn is_replayed(message: &Message) -> bool {
    message.frame.stream.as_ref().is_some_and(|stream| stream.header(LAST_EVENT_ID).is_some())
}

fn describe_id(message: &Message) -> String {
    message.get("id").map_or_else(|| "no id".to_owned(), |id| format!("the id {id}"))
}
