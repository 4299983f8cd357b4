//! The members that each kind of message has.

use crate::prelude::*;

pub(super) const VERSION_MEMBER: Check = Check {
    id: "jsonrpc/version-member",
    title: "Every message says `\"jsonrpc\": \"2.0\"`",
    clauses: &[must(V2024_11_05, "basic/index#messages")],
    sends: "Nothing: it watches every message.",
    passes: "The member is exactly the string \"2.0\".",
    fix: "Build every message, errors included, through one function that sets it.",
    watch: Some(version_member),
    ..CHECK
};

fn version_member(transcript: &Transcript, tally: &mut Tally) {
    for message in transcript.messages.iter().filter(|message| !is_foreign(message)) {
        tally.expect(message, message["jsonrpc"] == "2.0", "\"jsonrpc\": \"2.0\"", || message["jsonrpc"].to_string());
    }
}

pub(super) const MESSAGE_SHAPE: Check = Check {
    id: "jsonrpc/message-shape",
    title: "Every message is a request, a notification or a response",
    clauses: &[must(V2024_11_05, "basic/index#messages")],
    sends: "Nothing: it watches every message.",
    passes: "A response, or a message whose `method` is a string and whose `params`, if present, is an object.",
    fix: "Leave `params` out when there are none, and name the method with a string.",
    watch: Some(message_shape),
    ..CHECK
};

fn message_shape(transcript: &Transcript, tally: &mut Tally) {
    const EXPECTED: &str = "a request, a notification or a response";
    // Other output on stdout is the stdio transport's finding.
    // A request that was broken on purpose, such as one to another path, may get any body.
    let is_free = |message: &Message| {
        message.frame.event.is_none() && message.frame.stream.as_ref().is_some_and(|request| request.broken)
    };
    let is_pollution =
        |message: &Message| (transcript.transport == Transport::Stdio || is_free(message)) && is_foreign(message);
    for message in transcript.messages.iter().filter(|message| !is_pollution(message) && !message.answers_broken()) {
        let flaw = flaw_of(message);
        tally.expect(message, flaw.is_none(), EXPECTED, || flaw.unwrap_or_default().to_owned());
    }
    let events = transcript.frames.iter().filter(|frame| frame.owes_message && frame.event.is_some());
    for event in events.filter(|_| transcript.transport == Transport::Http) {
        if !event.json.as_ref().is_some_and(|json| json.is_object() || json.is_array()) {
            tally.record(Err(Stop::fail(EXPECTED, "an event whose data is no JSON object").showing(event)));
        }
    }
}

fn flaw_of(message: &Message) -> Option<&'static str> {
    match message.get("method") {
        None if message.is_response() => None,
        None => Some("an object with no method, result or error"),
        Some(method) if !method.is_string() => Some("a method that is not a string"),
        Some(_) if message.get("params").is_some_and(|params| !params.is_object()) => {
            Some("params that are not an object")
        }
        Some(_) => None,
    }
}

/// Whether an object makes no attempt at JSON-RPC, as a structured log line does not.
pub(crate) fn is_foreign(object: &Value) -> bool {
    let has = |member| object.get(member).is_some();
    let is_call = has("method") && (has("id") || has("params"));
    let is_response = has("id") && (has("result") || has("error"));
    !(has("jsonrpc") || is_call || is_response)
}

pub(super) const UTF8: Check = Check {
    id: "jsonrpc/utf8",
    title: "Messages are valid UTF-8",
    clauses: &[must(V2025_03_26, "basic/transports/index#messages")],
    sends: "Nothing: it watches the bytes of every message.",
    passes: "They decode as UTF-8. Text written with \\u escapes passes.",
    fix: "Set the output's encoding to UTF-8, whatever the locale or code page says.",
    watch: Some(utf8),
    ..CHECK
};

fn utf8(transcript: &Transcript, tally: &mut Tally) {
    for message in transcript.messages.iter().filter(|message| !is_foreign(message) && !message.answers_broken()) {
        let is_valid = str::from_utf8(&message.frame.bytes).is_ok();
        tally.expect(message, is_valid, "UTF-8", || "bytes that are not UTF-8".to_owned());
    }
}

pub(super) const RESULT_XOR_ERROR: Check = Check {
    id: "jsonrpc/result-xor-error",
    title: "A response has a result or an error, never both",
    clauses: &[must(V2024_11_05, "basic/index#responses")],
    sends: "Nothing: it watches every response.",
    passes: "Exactly one of `result` and `error` is present. A member set to null counts as present.",
    fix: "Have the serializer leave out the unused member in place of writing null.",
    watch: Some(result_xor_error),
    ..CHECK
};

fn result_xor_error(transcript: &Transcript, tally: &mut Tally) {
    for response in responses(transcript) {
        let (has_result, has_error) = (response.get("result").is_some(), response.get("error").is_some());
        let found = || if has_result { "both" } else { "neither" }.to_owned();
        tally.expect(response, has_result != has_error, "exactly one of result and error", found);
    }
}

pub(super) const RESULT_IS_OBJECT: Check = Check {
    id: "jsonrpc/result-is-object",
    title: "A result is a JSON object",
    clauses: &[must(V2024_11_05, "basic/index#responses")],
    sends: "Nothing: it watches every result.",
    passes: "Any object. Null, arrays and scalars fail.",
    fix: "Return `{}` from handlers that have nothing to say.",
    watch: Some(result_is_object),
    ..CHECK
};

fn result_is_object(transcript: &Transcript, tally: &mut Tally) {
    for response in responses(transcript).filter(|response| response["error"].is_null()) {
        if let Some(result) = response.get("result") {
            tally.expect(response, result.is_object(), "an object as the result", || result.to_string());
        }
    }
}

pub(super) const ERROR_SHAPE: Check = Check {
    id: "jsonrpc/error-shape",
    title: "An error has an integer code and a string message",
    clauses: &[must(V2024_11_05, "basic/index#error-responses")],
    sends: "Nothing: it watches every error.",
    passes: "`code` is an integer and `message` a string. `data` may be anything, or absent.",
    fix: "Turn exceptions into error objects in one place, and put details in `data`.",
    watch: Some(error_shape),
    ..CHECK
};

fn error_shape(transcript: &Transcript, tally: &mut Tally) {
    for response in responses(transcript).filter(|response| !response["error"].is_null()) {
        let error = &response["error"];
        let is_sound = error["code"].is_i64() && error["message"].is_string();
        tally.expect(response, is_sound, "an integer code and a string message", || error.to_string());
    }
}

pub(super) const NOTIFICATION_HAS_NO_ID: Check = Check {
    id: "jsonrpc/notification-has-no-id",
    title: "A notification has no id",
    clauses: &[must(V2024_11_05, "basic/index#notifications")],
    sends: "Nothing: it watches every `notifications/…` message.",
    passes: "There is no `id` member, not even a null one.",
    fix: "Give notifications a type of their own, or have the serializer leave out an empty id.",
    unseen: "no call got a notification; name a call that reports progress as probes.slow",
    watch: Some(notification_has_no_id),
    ..CHECK
};

fn notification_has_no_id(transcript: &Transcript, tally: &mut Tally) {
    let is_notification = |message: &&Message| message.method().is_some_and(|name| name.starts_with("notifications/"));
    for message in transcript.messages.iter().filter(is_notification) {
        let verdict = message.get("id").map_or(Ok(()), |id| Err(Stop::fail("no id", format!("\"id\": {id}"))));
        judge_unasked(tally, message, verdict);
    }
}

/// Counts a failure wherever it is seen, and a pass only where it was provoked. What a server sends on a timer
/// arrives in some runs and not in others, and a report must not vary with that.
pub(crate) fn judge_unasked(tally: &mut Tally, message: &Message, verdict: Verdict) {
    if verdict.is_err() || is_provoked(message) {
        tally.record(verdict.showing(message));
    }
}

/// Whether it is of a kind that a server sends only in the course of a call.
pub(super) fn is_provoked(message: &Message) -> bool {
    matches!(message.method(), None | Some("notifications/progress" | "sampling/createMessage" | "elicitation/create"))
}

/// The responses to sound input.
pub(super) fn responses(transcript: &Transcript) -> impl Iterator<Item = &Message> {
    transcript.responses().filter(|response| !is_foreign(response) && !response.answers_broken())
}
