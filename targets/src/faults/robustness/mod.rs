//! Faults for the `robustness/` checks. Nearly all are a crash on one narrow kind of input.

mod mixups;
mod over_http;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::cancel::{CANCELLED, Seen, named_id};
use super::prelude::*;

const UNKNOWN_NOTIFICATION: &[&str] = &["jsonrpc/no-reply-to-notification"];

static SEEN: Seen = Seen::new();

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("robustness/server-survives", &[OnInput(|bytes| crash_if(is_unknown_notification(bytes)))])
        .also(UNKNOWN_NOTIFICATION),
    Fault::new("robustness/server-survives:late", &[OnInput(|bytes| crash_three_messages_later(bytes))])
        .also(UNKNOWN_NOTIFICATION),
    Fault::new("robustness/server-survives:hang", &[OnInput(stop_reading)]).also(UNKNOWN_NOTIFICATION),
    Fault::new("robustness/clients-isolated", &[OnResponse("tools/call", mixups::answer_from_table_of_ids)]),
    Fault::new("robustness/clients-isolated:displaced", &[Before("initialize", mixups::serve_only_the_newest_client)])
        .only(&["sse"]),
    Fault::new("robustness/calls-isolated", &[Before("*", mixups::reuse_the_last_label)]),
    Fault::new("robustness/text-not-json", &[OnInput(|bytes| crash_if(bytes.starts_with(b"this")))]),
    Fault::new("robustness/truncated-json", &[OnInput(|bytes| crash_if(bytes.trim_ascii() == b"{"))]),
    Fault::new("robustness/non-standard-json", &[OnInput(|bytes| crash_if(holds(bytes, ":NaN")))]),
    Fault::new("robustness/trailing-bytes", &[OnInput(|bytes| crash_if(holds(bytes, "}{")))]),
    Fault::new("robustness/empty-message", &[OnInput(|bytes| crash_if(bytes.trim_ascii().is_empty()))]),
    Fault::new("robustness/invalid-utf8", &[OnInput(|bytes| crash_if(bytes.contains(&0xc0)))]),
    Fault::new("robustness/invalid-utf8:status", &[AroundHttp(over_http::fail_to_decode)]).only(&["http", "sse"]),
    Fault::new("robustness/other-encodings", &[OnInput(|bytes| crash_if(bytes.starts_with(b"\xff\xfe")))]),
    Fault::new("robustness/control-characters", &[OnInput(|bytes| crash_if(bytes.contains(&0x1a)))]),
    Fault::new("robustness/lone-surrogate", &[OnInput(|bytes| crash_if(holds(bytes, "\\udc00")))]),
    Fault::new("robustness/extreme-numbers", &[OnInput(|bytes| crash_if(holds(bytes, ":1e999")))]),
    Fault::new("robustness/deep-nesting", &[OnInput(|bytes| crash_if(holds(bytes, &"[".repeat(1000))))]),
    Fault::new("robustness/control-characters:dropped", &[OnInput(|bytes| drop_if_it_holds(bytes, "\\u0000"))]),
    Fault::new("robustness/lone-surrogate:dropped", &[OnInput(|bytes| drop_if_it_holds(bytes, "\\udc00"))])
        .only(&["stdio", "http", "sse"]),
    Fault::new("robustness/huge-id:dropped", &[OnInput(|bytes| drop_if_it_holds(bytes, "9007199254740993"))]),
    Fault::new("robustness/unicode-line-breaks", &[OnInput(|bytes| crash_if(holds(bytes, "\u{2028}")))]),
    Fault::new("robustness/large-message", &[OnInput(|bytes| crash_if(bytes.len() > 1 << 20))]),
    Fault::new("robustness/split-writes", &[Set(|settings| settings.frame_length = decode_each_read)]),
    Fault::new("robustness/message-not-object", &[Before("*", |call| crash_if(call.message.is_boolean()))]),
    Fault::new("robustness/malformed-batch", &[OnInput(|bytes| crash_if(bytes.starts_with(b"[[")))]),
    Fault::new("robustness/wrong-version-member", &[Before("*", |call| crash_if(call.message["jsonrpc"] == 2))]),
    Fault::new("robustness/wrong-method-type", &[Before("*", |call| crash_if(call.message["method"].is_array()))]),
    Fault::new("robustness/wrong-params-type", &[Before("*", |call| crash_if(call.params().is_string()))]),
    Fault::new("robustness/wrong-meta-type", &[Before("*", |call| crash_if(call.meta("progressToken").is_object()))]),
    Fault::new(
        "robustness/wrong-parameter-types",
        &[Unanswered("resources/read", |call, _| call.params()["uri"].is_number())],
    ),
    Fault::new(
        "robustness/malformed-notification",
        &[Before("notifications/progress", |call| crash_if(call.params().is_null()))],
    ),
    Fault::new(
        "robustness/stray-response",
        &[Before("*", |call| crash_if(call.message.get("result").is_some() && call.id().is_string()))],
    ),
    Fault::new(
        "robustness/null-id",
        &[Before("*", |call| crash_if(call.message.get("id") == Some(&Value::Null) && !call.method().is_empty()))],
    ),
    Fault::new("robustness/fractional-id", &[Before("*", |call| crash_if(call.id() == 1.5))]),
    Fault::new("robustness/structured-id", &[Before("*", |call| crash_if(call.id().is_object()))]),
    Fault::new("robustness/huge-id", &[Before("*", |call| crash_if(call.id().is_u64() && !call.id().is_i64()))]),
    Fault::new(
        "robustness/duplicate-id",
        &[Before("tools/call", |call| crash_if(call.id().is_string() && SEEN.is_repeat(call.id())))],
    ),
    Fault::new("robustness/odd-string-id", &[Before("*", |call| crash_if(call.id() == "__proto__"))]),
    Fault::new(
        "robustness/messages-before-handshake",
        &[Before("notifications/initialized", |call| crash_if(call.peer.state().revision.is_none()))],
    ),
    Fault::new(
        "robustness/malformed-initialize",
        &[Before("initialize", |call| crash_if(call.params()["clientInfo"].is_number()))],
    ),
    Fault::new("robustness/repeated-handshake", &[Before("initialize", |call| crash_if(is_second_handshake(call)))]),
    Fault::new("robustness/cancel-unknown-id", &[Before(CANCELLED, |call| crash_if(named_id(call) == "never used"))]),
    Fault::new("robustness/cancel-malformed-id", &[Before(CANCELLED, |call| crash_if(named_id(call).is_object()))]),
    Fault::new(
        "robustness/cancel-before-request",
        &[
            Before(CANCELLED, |call| SEEN.note(named_id(call))),
            Before("tools/call", |call| crash_if(SEEN.has(call.id()))),
        ],
    )
    .also(&["robustness/cancel-zero-id"]),
    Fault::new(
        "robustness/cancel-after-response",
        &[Before("tools/call", |call| note_call_of("get_order", call)), Before(CANCELLED, crash_if_noted)],
    ),
    Fault::new(
        "robustness/cancel-initialize",
        &[Before("initialize", |call| SEEN.note(call.id())), Before(CANCELLED, crash_if_noted)],
    ),
    Fault::new(
        "robustness/cancel-while-running",
        &[Before("tools/call", |call| note_call_of("export_orders", call)), Before(CANCELLED, crash_if_noted)],
    )
    .also(&["cancel/*", "robustness/server-survives"]),
    Fault::new("robustness/cancel-at-once", &[Before("*", crash_if_cancelled_at_once)]),
    Fault::new(
        "robustness/cancel-twice",
        &[Before(CANCELLED, |call| crash_if(named_id(call).is_u64() && SEEN.is_repeat(named_id(call))))],
    )
    .also(&["robustness/cancel-zero-id"]),
    Fault::new("robustness/cancel-string-id", &[Before(CANCELLED, |call| crash_if(named_id(call) == "a call"))]),
    Fault::new("robustness/cancel-zero-id", &[Before(CANCELLED, |call| crash_if(named_id(call) == 0))]),
    Fault::new("robustness/cancel-string-id:ignored", &[Before(CANCELLED, |call| ignore_if(call, Value::is_string))]),
    Fault::new("robustness/cancel-zero-id:ignored", &[Before(CANCELLED, |call| ignore_if(call, |id| id == 0))]),
    Fault::new(
        "robustness/cancel-retyped-id",
        &[Before(CANCELLED, |call| crash_if(named_id(call).as_str().is_some_and(|id| id.parse::<u64>().is_ok())))],
    )
    .also(&["robustness/cancel-string-id"]),
    Fault::new("robustness/dropped-mid-request", &[AroundHttp(over_http::crash_on_aborted_upload)]),
    Fault::new("robustness/dropped-event-stream", &[AroundHttp(over_http::run_out_of_streams)]),
    Fault::new("robustness/dropped-during-call", &[AroundHttp(over_http::crash_on_hang_up)])
        .also(&["cancel/*", "robustness/*"]),
    Fault::new("robustness/client-leaves-during-call", &[Around(over_http::crash_when_client_leaves)]),
];

fn holds(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

fn drop_if_it_holds(bytes: &mut Vec<u8>, text: &str) {
    if holds(bytes, text) {
        bytes.clear();
    }
}

/// Makes a cancellation name no running request.
fn ignore_if(cancellation: &mut Call, is_ignored: fn(&Value) -> bool) {
    if is_ignored(named_id(cancellation)) {
        cancellation.message["params"]["requestId"] = json!("no request");
    }
}

fn is_unknown_notification(bytes: &[u8]) -> bool {
    holds(bytes, "notifications/mcpgrill/unknown")
}

/// By then the check that sent the fatal message has been seen to leave the server alive.
fn crash_three_messages_later(bytes: &[u8]) {
    static SINCE: AtomicUsize = AtomicUsize::new(0);
    if is_unknown_notification(bytes) || SINCE.load(Ordering::Relaxed) > 0 {
        crash_if(SINCE.fetch_add(1, Ordering::Relaxed) == 3);
    }
}

fn stop_reading(bytes: &mut Vec<u8>) {
    static HAS_STOPPED: AtomicBool = AtomicBool::new(false);
    HAS_STOPPED.fetch_or(is_unknown_notification(bytes), Ordering::Relaxed);
    if HAS_STOPPED.load(Ordering::Relaxed) {
        bytes.clear();
    }
}

/// Dies of a read that ends inside a character.
fn decode_each_read(read: &[u8]) -> Option<usize> {
    crash_if(str::from_utf8(read).is_err_and(|error| error.error_len().is_none()));
    crate::transport::stdio::line_length(read)
}

fn is_second_handshake(call: &Call) -> bool {
    let is_sound = ["capabilities", "clientInfo"].iter().all(|member| call.params()[member].is_object());
    let client = json!([call.peer.state().session_id, call.params()["protocolVersion"]]);
    is_sound && SEEN.is_repeat(&client)
}

fn note_call_of(tool: &str, call: &Call) {
    if call.calls(tool) {
        SEEN.note(call.id());
    }
}

fn crash_if_noted(cancellation: &mut Call) {
    crash_if(SEEN.has(named_id(cancellation)));
}

fn crash_if_cancelled_at_once(call: &mut Call) {
    static LAST_EXPORT: Mutex<Option<Value>> = Mutex::new(None);
    let just_before =
        std::mem::replace(&mut *LAST_EXPORT.lock(), call.calls("export_orders").then(|| call.id().clone()));
    crash_if(call.method() == CANCELLED && just_before.as_ref() == Some(named_id(call)));
}
