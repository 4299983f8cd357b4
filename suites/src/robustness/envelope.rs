//! Sound JSON with the wrong type at some level of the envelope.

use mcpgrill_protocol::meta::PROGRESS_TOKEN;

use super::offer::{answers, heeds, outlives, raw, with_member};
use super::{ANSWERED, HEEDED, OUTLIVED};
use crate::prelude::*;

const VALIDATE_FIRST: &str = "Validate the envelope before reading any member, and answer a bad one with -32600.";
const ABSENT: &str = "mcpgrill-absent";

pub(super) const MESSAGE_NOT_OBJECT: Check = Check {
    id: "robustness/message-not-object",
    title: "The server outlives JSON that is not an object",
    sends: "`null`, a number, a string and `true`.",
    fix: VALIDATE_FIRST,
    run: run!(outlives, |session| raw(session, &["null", "7", "\"ping\"", "true"])),
    ..OUTLIVED
};

pub(super) const MALFORMED_BATCH: Check = Check {
    id: "robustness/malformed-batch",
    title: "The server outlives arrays, whether or not its revision has batches",
    sends: "An empty array, arrays of a number, of null and of an array, and an array of one request.",
    fix: "Test for an array before anything else, and validate each member like a message of its own.",
    run: run!(outlives, |session| {
        let batch = session.message(json!([session.noop().to_json()]));
        [raw(session, &["[]", "[7]", "[null]", "[[]]"]), vec![batch]].concat()
    }),
    ..OUTLIVED
};

pub(super) const WRONG_VERSION_MEMBER: Check = Check {
    id: "robustness/wrong-version-member",
    title: "The server outlives a wrong or missing `jsonrpc` member",
    sends: "Requests whose `jsonrpc` is \"1.0\", the number 2 and null, and an object with no members.",
    fix: VALIDATE_FIRST,
    run: run!(outlives, |session| {
        [with_member(session, "jsonrpc", &["\"1.0\"", "2", "null"]), raw(session, &["{}"])].concat()
    }),
    ..OUTLIVED
};

pub(super) const WRONG_METHOD_TYPE: Check = Check {
    id: "robustness/wrong-method-type",
    title: "The server outlives a method that is not a name",
    sends: "Requests whose method is null, a number, an array and an object.",
    fix: VALIDATE_FIRST,
    run: run!(outlives, |session| with_member(session, "method", &["null", "7", "[\"ping\"]", "{}"])),
    ..OUTLIVED
};

pub(super) const WRONG_PARAMS_TYPE: Check = Check {
    id: "robustness/wrong-params-type",
    title: "The server outlives params that are not an object",
    sends: "A cheap request and `tools/call`, each with null, a number, a string and an array as params.",
    fix: VALIDATE_FIRST,
    run: run!(outlives, |session| {
        let cheap = with_member(session, "params", &["null", "7", "\"text\"", "[1]"]);
        let as_tool_call = |request: &Call| {
            request.clone().id(session.next_id()).edit(|message| message["method"] = json!("tools/call"))
        };
        cheap.iter().flat_map(|request| [request.clone(), as_tool_call(request)]).collect()
    }),
    ..OUTLIVED
};

pub(super) const WRONG_META_TYPE: Check = Check {
    id: "robustness/wrong-meta-type",
    title: "A request whose `_meta` or progress token has the wrong type is answered or refused",
    sends: "Requests whose `_meta` is null, a string and an array, and whose progress token is an object and a fraction.",
    fix: "Validate `_meta` with the rest of the params, and answer a bad one with -32602.",
    run: run!(heeds, |session| {
        let metas = with_member(session, "params", &[r#"{"_meta":null}"#, r#"{"_meta":"text"}"#, r#"{"_meta":[]}"#]);
        [metas, [json!({}), json!(0.5)].map(|token| session.noop().meta(PROGRESS_TOKEN, token)).into()].concat()
    }),
    ..HEEDED
};

pub(super) const WRONG_PARAMETER_TYPES: Check = Check {
    id: "robustness/wrong-parameter-types",
    title: "A request whose parameters have the wrong types is answered",
    sends: "Calls, reads, lists and completions with a number or the like for a name, uri, cursor or the arguments.",
    fix: "Catch validation errors for each request, and answer with -32602.",
    run: run!(answers, wrong_parameter_types),
    ..ANSWERED
};

fn wrong_parameter_types(session: &Session) -> Vec<Call> {
    vec![
        session.request("tools/call", json!({"name": 7})),
        session.request("tools/call", json!({"name": ABSENT, "arguments": "text"})),
        session.request("tools/list", json!({"cursor": {}})),
        session.request("resources/read", json!({"uri": 7})),
        session.request("prompts/get", json!({"name": [ABSENT], "arguments": 7})),
        session.request("completion/complete", json!({"ref": 7, "argument": null})),
    ]
}

pub(super) const MALFORMED_NOTIFICATION: Check = Check {
    id: "robustness/malformed-notification",
    title: "The server outlives notifications that make no sense",
    sends: "Progress with no params, with wrong types and for no request, and a request's method with no id.",
    fix: "Log and drop a notification that fails validation or whose handler throws.",
    run: run!(outlives, malformed_notifications),
    ..OUTLIVED
};

fn malformed_notifications(session: &Session) -> Vec<Call> {
    const PROGRESS: &str = "notifications/progress";
    vec![
        session.notify(PROGRESS, Value::Null),
        session.notify(PROGRESS, json!({"progressToken": [], "progress": "half"})),
        session.notify(PROGRESS, json!({"progressToken": ABSENT, "progress": 1})),
        session.notify("tools/list", json!({})),
    ]
}

pub(super) const STRAY_RESPONSE: Check = Check {
    id: "robustness/stray-response",
    title: "The server outlives responses to requests that it never made",
    sends: "A result and an error for an unknown id, an error with a null id, and a response with both members.",
    fix: "Drop a response whose id is not among the server's own open requests.",
    run: run!(outlives, stray_responses),
    ..OUTLIVED
};

fn stray_responses(session: &Session) -> Vec<Call> {
    let error = json!({"code": INTERNAL_ERROR, "message": "Internal error"});
    vec![
        session.message(json!({"jsonrpc": "2.0", "id": ABSENT, "result": {}})),
        session.message(json!({"jsonrpc": "2.0", "id": session.next_id(), "error": error})),
        session.message(json!({"jsonrpc": "2.0", "id": null, "error": error})),
        session.message(json!({"jsonrpc": "2.0", "id": session.next_id(), "result": {}, "error": error})),
    ]
}
