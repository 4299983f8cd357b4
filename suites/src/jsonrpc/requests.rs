//! Requests are answered, and notifications are not.

use crate::prelude::*;

pub(super) const REQUEST_ANSWERED: Check = Check {
    id: "jsonrpc/request-answered",
    title: "Every well-formed request gets a response",
    clauses: &[must(V2024_11_05, "basic/index#responses")],
    sends: "Several requests at once. A request of any other check that waits out the time-out counts too.",
    passes: "A result or an error for each, in any order, or an HTTP error status.",
    fix: "Answer on every path through a handler, and keep no single slot for the request in progress.",
    run: run!(request_answered),
    watch: Some(none_overdue),
    ..CHECK
};

async fn request_answered(cx: &Cx) -> Verdict {
    let session = cx.session();
    let declared = cx.surface().listings();
    let lists = declared.map(|listing| session.request(listing.method, json!({})));
    let requests = lists.chain(std::iter::repeat_with(|| session.noop()).take(4));
    let replies = join_all(requests.map(IntoFuture::into_future)).await;
    replies.iter().try_for_each(|reply| reply.expect(!reply.is_silent(), "a response"))
}

/// These end when the client or a task does, however long that takes.
const OPEN_ENDED: &[&str] = &["subscriptions/listen", "tasks/result"];

fn none_overdue(transcript: &Transcript, tally: &mut Tally) {
    for sent in transcript.overdue.iter().filter(|sent| !sent.broken && !transcript.server_lost) {
        let Some(method) = sent.json["method"].as_str().filter(|method| !OPEN_ENDED.contains(method)) else { continue };
        if !is_excused(transcript, sent) {
            tally.record(Err(Stop::fail("a response", format!("none to {method} within the time-out")).showing(sent)));
        }
    }
}

/// Whether the request was answered late after all, was cancelled, or may be waiting for the client.
fn is_excused(transcript: &Transcript, sent: &Exchange) -> bool {
    let id = &sent.json["id"];
    let later = transcript.messages_after(sent.seq);
    let was_answered = |ask: &Message| {
        let mut sends = transcript.exchanges.iter();
        sends.any(|send| send.seq > ask.frame.seq && send.json["id"] == ask["id"] && send.json.get("method").is_none())
    };
    later.iter().any(|message| message.is_response() && message["id"] == *id)
        || later.iter().any(|message| message.is_request() && !was_answered(message))
        || transcript.requests().any(|request| request["params"]["requestId"] == *id)
}

pub(super) const STRING_AND_INTEGER_IDS: Check = Check {
    id: "jsonrpc/string-and-integer-ids",
    title: "String and integer ids are both served",
    clauses: &[must(V2024_11_05, "basic/index#requests")],
    sends: "Requests with the ids 0, -7, 2^53-1, a string of digits and a string that is not ASCII.",
    passes: "Each is answered like any other request, and its id comes back unchanged.",
    fix: "Treat the id as an opaque JSON value: do not convert it, and do not test it for truth.",
    run: run!(string_and_integer_ids),
    ..CHECK
};

async fn string_and_integer_ids(cx: &Cx) -> Verdict {
    let ordinary = cx.session().noop().await;
    if ordinary.message.as_ref().is_none_or(|answer| answer["id"] != ordinary.exchange.json["id"]) {
        return Err(Stop::untested("even an ordinary id did not come back"));
    }
    let ids = [json!(0), json!(-7), json!((1_i64 << 53) - 1), json!("42"), json!("zäh-日本")];
    // Waiting out a rate limit would change the id.
    let ask = |id: &Value| cx.session().noop().id(id.clone()).without_backoff().into_future();
    for (id, reply) in ids.iter().zip(join_all(ids.iter().map(ask)).await) {
        let expected = format!("an answer with the id {id}");
        reply.expect(reply.message.is_some() && reply.is_error() == ordinary.is_error(), &expected)?;
        if let Some(answer) = reply.message.as_ref().filter(|answer| answer["id"] != *id) {
            return Err(reply.fail_finding(expected, format!("the id {}", answer["id"])));
        }
    }
    Ok(())
}

pub(super) const NO_REPLY_TO_NOTIFICATION: Check = Check {
    id: "jsonrpc/no-reply-to-notification",
    title: "A notification gets no response",
    clauses: &[must(V2024_11_05, "basic/index#notifications")],
    needs: &[Need::Alone],
    sends: "A notification that no server knows, and then a request.",
    passes: "Silence. Over HTTP also 202, or an error status whose body names no id.",
    fix: "Send \"method not found\" only when the message has an id.",
    run: run!(no_reply_to_notification),
    ..CHECK
};

async fn no_reply_to_notification(cx: &Cx) -> Verdict {
    let reply = cx.session().notify("notifications/mcpgrill/unknown", json!({})).await;
    let is_refusal_without_id = |answer: &Message| answer.is_refusal() && answer["id"].is_null();
    reply.expect(reply.message.as_ref().is_none_or(is_refusal_without_id), "no response")
}

/// The responses to a send of several requests. It waits for all of them, unless the whole is turned down.
pub(crate) async fn answers_to(session: &Session, sent: &Pending) -> Vec<Message> {
    let exchange = &sent.exchange;
    let count = exchange.json.as_array().into_iter().flatten().filter(|member| member.get("id").is_some()).count();
    let is_over = |transcript: &Transcript| {
        let answers = answers_so_far(transcript, sent);
        let has_ended = exchange.end().is_some() && (transcript.transport == Transport::Http || exchange.is_refused());
        let is_turned_down = answers.iter().any(|answer| answer["id"].is_null());
        (answers.len() >= count || is_turned_down || has_ended || transcript.closed.is_some()).then_some(())
    };
    session.wait(session.target().limits.timeout, is_over).await;
    session.read(|transcript| answers_so_far(transcript, sent))
}

pub(crate) fn answers_so_far(transcript: &Transcript, sent: &Pending) -> Vec<Message> {
    let seq = sent.exchange.seq;
    let is_ours = |message: &&Message| message.request.as_ref().is_some_and(|to| to.exchange.seq == seq);
    transcript.messages_after(seq).iter().filter(is_ours).cloned().collect()
}
