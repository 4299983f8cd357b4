//! The shape of an `input_required` result.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::WORKFLOW;
use crate::asking::provoke;
use crate::message_schemas::INPUT_REQUEST;
use crate::prelude::*;

const MAY_ASK: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];
/// The other methods of the core protocol. An extension may let its own methods ask.
const MAY_NOT_ASK: [&str; 3] = ["server/discover", "completion/complete", "subscriptions/listen"];

const INPUT_REQUIRED: Check = Check {
    clauses: &[must(V2026_07_28, WORKFLOW)],
    sends: "The harmless tools and the probes that ask, from a client that declares every capability.",
    run: run!(provoke, "elicits"),
    ..CHECK
};

fn input_required(transcript: &Transcript) -> impl Iterator<Item = &Message> {
    let answers = transcript.responses().filter(|message| !message.answers_broken());
    answers.filter(|message| message["result"]["resultType"] == "input_required")
}

pub(super) const ALLOWED_METHODS_ONLY: Check = Check {
    id: "mrtr/allowed-methods-only",
    title: "Only `tools/call`, `prompts/get` and `resources/read` ask for input",
    clauses: &[must(V2026_07_28, "basic/patterns/mrtr#supported-requests")],
    passes: "No other method of the core protocol gets `input_required`.",
    fix: "Answer lists, discovery and completion with what is known, and ask when the item is used.",
    watch: Some(allowed_methods_only),
    ..INPUT_REQUIRED
};

fn allowed_methods_only(transcript: &Transcript, tally: &mut Tally) {
    let may_not_ask = || MAY_NOT_ASK.into_iter().chain(Listing::ALL.map(|listing| listing.method));
    for message in input_required(transcript) {
        if let Some(method) = MAY_ASK.into_iter().chain(may_not_ask()).find(|method| message.answers(method)) {
            tally.expect(message, MAY_ASK.contains(&method), "a complete result", || {
                format!("{method} asked for input")
            });
        }
    }
}

pub(super) const HAS_REQUESTS_OR_STATE: Check = Check {
    id: "mrtr/has-requests-or-state",
    title: "An `input_required` result has `inputRequests` or `requestState`",
    passes: "Either, or both.",
    fix: "Say what is needed in `inputRequests`; to have the client simply come back, send a `requestState`.",
    watch: Some(has_requests_or_state),
    ..INPUT_REQUIRED
};

fn has_requests_or_state(transcript: &Transcript, tally: &mut Tally) {
    for message in input_required(transcript) {
        let has_either = ["inputRequests", "requestState"].iter().any(|member| !message["result"][member].is_null());
        tally.expect(message, has_either, "inputRequests or requestState", || "neither".to_owned());
    }
}

pub(super) const REQUEST_KINDS: Check = Check {
    id: "mrtr/request-kinds",
    title: "Each of `inputRequests` asks for elicitation, sampling or roots",
    passes: "An object whose values each have one of those three methods. An `id` or `jsonrpc` member earns a note.",
    fix: "Give each request as `{ \"method\", \"params\" }` under a key of your own.",
    watch: Some(request_kinds),
    ..INPUT_REQUIRED
};

fn request_kinds(transcript: &Transcript, tally: &mut Tally) {
    for message in input_required(transcript) {
        let requests = &message["result"]["inputRequests"];
        if !requests.is_null() {
            tally.expect(message, requests.is_object(), "an object in inputRequests", || "another type".to_owned());
        }
        for request in requests.as_object().into_iter().flat_map(|requests| requests.values()) {
            let is_bare = request.get("id").is_none() && request.get("jsonrpc").is_none();
            tally.record(INPUT_REQUEST.judge(transcript.revision, request).showing(message));
            tally
                .record(ensure(is_bare, "only method and params", "a JSON-RPC envelope").only_notes().showing(message));
        }
    }
}

pub(super) const KEYS_UNIQUE: Check = Check {
    id: "mrtr/keys-unique",
    title: "No key of `inputRequests` occurs twice",
    passes: "Distinct keys in the JSON as it was sent. A later round may use a key again.",
    fix: "Build `inputRequests` as a map, and give each question a key of its own.",
    watch: Some(keys_unique),
    ..INPUT_REQUIRED
};

fn keys_unique(transcript: &Transcript, tally: &mut Tally) {
    #[derive(Deserialize)]
    struct Response {
        result: Asking,
    }
    #[derive(Deserialize)]
    struct Asking {
        #[serde(rename = "inputRequests", deserialize_with = "repeated_key")]
        repeated: Option<String>,
    }
    for message in input_required(transcript) {
        let Ok(Response { result: Asking { repeated } }) = serde_json::from_slice(&message.frame.bytes) else {
            continue;
        };
        tally.expect(message, repeated.is_none(), "distinct keys", || format!("{} twice", json!(repeated)));
    }
}

/// Reads an object as it was written, since a parsed one has lost its repeats.
fn repeated_key<'de, D: Deserializer<'de>>(object: D) -> Result<Option<String>, D::Error> {
    struct Keys;
    impl<'de> Visitor<'de> for Keys {
        type Value = Option<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<Self::Value, M::Error> {
            let (mut seen, mut repeated) = (BTreeSet::new(), None);
            while let Some((key, IgnoredAny)) = members.next_entry::<String, _>()? {
                repeated = repeated.or(seen.replace(key));
            }
            Ok(repeated)
        }
    }
    object.deserialize_map(Keys)
}
