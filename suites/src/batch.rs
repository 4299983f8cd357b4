//! Batches, which only 2025-03-26 has.

use crate::jsonrpc::{answers_so_far, answers_to};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] =
    &[ACCEPTED, RESPONSE_PER_REQUEST, NO_EMPTY_ARRAY_REPLY, EMPTY_BATCH_ERROR, NEVER_SENT];

const SOURCE: &str = "basic/index#batching";
const MUST_WHILE_BATCHES_LAST: &[Clause] = &[must(V2025_03_26, SOURCE), dropped(V2025_06_18)];
/// How many later pings must be answered, with a pause before each, for a batch to count as dropped.
const OVERTAKERS: usize = 10;

const ACCEPTED: Check = Check {
    id: "batch/accepted",
    title: "A batch of requests is served",
    clauses: MUST_WHILE_BATCHES_LAST,
    needs: &[Need::Alone],
    sends: "An array of two pings.",
    passes: "Both are answered, in an array or one by one.",
    fix: "Handle each member of an array as a message, or stop agreeing to 2025-03-26.",
    run: run!(accepted),
    ..CHECK
};

async fn accepted(cx: &Cx) -> Verdict {
    let batch = [cx.session().noop().to_json(), cx.session().noop().to_json()];
    let (reply, answers) = exchange(cx, &batch).await;
    let answered = batch.iter().filter(|request| answers.iter().any(|answer| answer["id"] == request["id"])).count();
    match answered {
        0 => Err(reply.fail("a response to each request in the batch")),
        _ if reply.exchange.is_refused() || reply.error_code() == Some(INVALID_REQUEST) => Err(reply.fail("results")),
        1 => Err(reply.fail_finding("a response to each request in the batch", "a response to one of the two")),
        _ => Ok(()),
    }
}

const RESPONSE_PER_REQUEST: Check = Check {
    id: "batch/response-per-request",
    title: "Each request in a batch gets one response, and a notification none",
    clauses: &[should(V2025_03_26, SOURCE), dropped(V2025_06_18)],
    needs: &[Need::Alone, Need::Passed(ACCEPTED.id)],
    sends: "An array of a ping, a notification and another ping.",
    passes: "Exactly the two pings are answered, in any order and grouping.",
    fix: "Collect the responses of the members that have an id, and nothing for the others.",
    run: run!(response_per_request),
    ..CHECK
};

async fn response_per_request(cx: &Cx) -> Verdict {
    let batch = [cx.session().noop().to_json(), harmless_notification(cx), cx.session().noop().to_json()];
    let (reply, answers) = exchange(cx, &batch).await;
    let count = |request: &Value| answers.iter().filter(|answer| answer["id"] == request["id"]).count();
    match batch.each_ref().map(count) {
        [1, 0, 1] => Ok(()),
        [0, _, 0] => Err(Stop::untested(format!("the batch got {reply}"))),
        [first, stray, second] => Err(reply.fail_finding(
            "one response for each ping, and none for the notification",
            format!("{first} and {second} for the pings, and {stray} with no id"),
        )),
    }
}

const NO_EMPTY_ARRAY_REPLY: Check = Check {
    id: "batch/no-empty-array-reply",
    title: "A batch of notifications is not answered with an empty array",
    clauses: MUST_WHILE_BATCHES_LAST,
    needs: &[Need::Alone, Need::Passed(ACCEPTED.id)],
    sends: "An array that holds one notification, and then a request.",
    passes: "Silence. Over HTTP, 202 or an error status.",
    fix: "Send nothing when a batch yields no response.",
    run: run!(no_empty_array_reply),
    ..CHECK
};

async fn no_empty_array_reply(cx: &Cx) -> Verdict {
    let reply = cx.session().message(json!([harmless_notification(cx)])).await;
    let empty = cx.session().read(|transcript| {
        let mut later = transcript.frames.iter().filter(|frame| frame.seq > reply.exchange.seq);
        later.find(|frame| frame.json == Some(json!([]))).cloned()
    });
    empty.map_or(Ok(()), |frame| Err(reply.fail_finding("no reply", "an empty array").showing(&frame)))
}

const EMPTY_BATCH_ERROR: Check = Check {
    id: "batch/empty-batch-error",
    title: "An empty array gets one error",
    clauses: MUST_WHILE_BATCHES_LAST,
    needs: &[Need::Expendable, Need::Passed(ACCEPTED.id)],
    sends: "`[]`, and then a request.",
    passes: "One error that is not in an array, usually -32600, or an HTTP 4xx status. Streamable HTTP also allows \
             202, since the array holds no request.",
    fix: "Answer an array with no members with -32600 and a null id.",
    run: run!(empty_batch_error),
    ..CHECK
};

async fn empty_batch_error(cx: &Cx) -> Verdict {
    let reply = cx.session().raw("[]").await;
    match &reply.message {
        _ if reply.is_client_error() && !reply.is_throttled() => Ok(()),
        // The transport asks for 202 where a body has "any number of" responses or notifications, and nothing else.
        None if cx.transport == Transport::Http && reply.status() == Some(202) => Ok(()),
        Some(answer) if is_in_array(answer) => Err(reply.fail_finding("one error object", "an array")),
        _ => reply.expect_any_error(),
    }
}

const NEVER_SENT: Check = Check {
    id: "batch/never-sent",
    title: "The server sends single messages, never arrays",
    clauses: &[must(V2025_06_18, "schema#jsonrpcmessage")],
    sends: "Nothing: it watches every message.",
    passes: "No message is in an array, unless it answers an array that mcpgrill sent.",
    fix: "Write each message on its own line or in its own event.",
    watch: Some(never_sent),
    ..CHECK
};

fn never_sent(transcript: &Transcript, tally: &mut Tally) {
    let first_array = transcript.exchanges.iter().find(|sent| sent.bytes.starts_with(b"[")).map(|sent| sent.seq);
    let may_answer_array =
        |message: &Message| message.is_response() && first_array.is_some_and(|seq| seq < message.frame.seq);
    let claimed = transcript.messages.iter().filter(|message| message.get("jsonrpc").is_some());
    for message in claimed.filter(|message| !may_answer_array(message)) {
        tally.expect(message, !is_in_array(message), "a single message", || "an array".to_owned());
    }
}

/// Sends `batch`. The reply shows how it was taken, and the messages are all its responses.
async fn exchange(cx: &Cx, batch: &[Value]) -> (Reply, Vec<Message>) {
    let sent = cx.session().message(json!(batch)).send();
    let answers = tokio::select! {
        biased;
        answers = answers_to(cx.session(), &sent) => answers,
        // A server on a shared stream may drop a batch without a word, which need not cost a whole time-out.
        () = overtake(cx), if cx.transport != Transport::Http => {
            cx.session().read(|transcript| answers_so_far(transcript, &sent))
        }
    };
    (Reply { timed_out: None, ..sent.reply_within(Duration::ZERO).await }, answers)
}

async fn overtake(cx: &Cx) {
    for _ in 0..OVERTAKERS {
        tokio::time::sleep(cx.target().limits.grace).await;
        cx.session().noop().await;
    }
}

/// A cancellation of no request, which every server knows and may ignore.
fn harmless_notification(cx: &Cx) -> Value {
    cx.session().notify("notifications/cancelled", json!({"requestId": cx.session().next_id()})).to_json()
}

fn is_in_array(message: &Message) -> bool {
    message.frame.json.as_ref().is_some_and(Value::is_array)
}
