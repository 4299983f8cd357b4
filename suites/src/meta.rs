//! `_meta`: its keys, and the trace context that it may carry.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Map;

use crate::calls;
use crate::content::{blocks, descriptions, pattern, quoted, resource_contents};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[KEY_FORMAT, TRACE_CONTEXT];

const KEY_FORMAT: Check = Check {
    id: "meta/key-format",
    title: "A `_meta` key is an optional dotted prefix with a slash, and then a name",
    clauses: &[must(V2025_06_18, "basic/index#meta")],
    sends: "Nothing: it watches the `_meta` of messages, listed items and content.",
    passes: "Each label of a prefix starts with a letter. A name starts and ends with a letter or digit, or is empty.",
    fix: "Rename the key in the form `com.example/name`. It may not start with `_`.",
    unseen: "the server sent no _meta",
    watch: Some(key_format),
    ..CHECK
};

fn key_format(transcript: &Transcript, tally: &mut Tally) {
    for (message, meta) in all_meta(transcript) {
        for key in meta.keys() {
            tally.expect(message, is_key(key), "a key such as com.example/name", || quoted(&json!(key)));
        }
    }
}

pub(crate) fn is_key(text: &str) -> bool {
    const LABEL: &str = "[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?";
    const NAME: &str = r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?";
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^({LABEL}(\.{LABEL})*/)?({NAME})?$")));
    KEY.is_match(text)
}

const NO_TRACE: &str = "the server sent no trace context";
/// Each key with a value that mcpgrill sends, and the test of the W3C's format for it.
const TRACE_KEYS: [(&str, &str, IsValid); 3] = [
    ("traceparent", "00-6d63706772696c6c6d63706772696c6c-6d63706772696c6c-00", is_traceparent),
    ("tracestate", "mcpgrill=1", is_tracestate),
    ("baggage", "client=mcpgrill", is_baggage),
];
type IsValid = fn(&str) -> bool;

const TRACE_CONTEXT: Check = Check {
    id: "meta/trace-context-format",
    title: "`traceparent`, `tracestate` and `baggage` have their W3C formats",
    clauses: &[must(V2026_07_28, "basic/index#meta")],
    sends: "A call that carries all three, for a server that only passes them on. It watches every `_meta`.",
    passes: "Each one that the server sends is a string in its format.",
    fix: "Have the tracing library's propagator write them into `_meta`.",
    unseen: NO_TRACE,
    run: run!(send_trace_context),
    watch: Some(trace_context),
    ..CHECK
};

async fn send_trace_context(cx: &Cx) -> Verdict {
    let first = calls::succeeding(cx).await.into_iter().next();
    let call = first.map_or_else(|| cx.session().noop(), |call| cx.session().call_tool(&call));
    TRACE_KEYS.iter().fold(call, |call, (key, value, _)| call.meta(key, json!(value))).await;
    Err(Stop::untested(NO_TRACE))
}

fn trace_context(transcript: &Transcript, tally: &mut Tally) {
    for (message, meta) in all_meta(transcript) {
        for (key, value, is_valid) in TRACE_KEYS.iter().filter_map(|(key, _, test)| Some((key, meta.get(*key)?, test)))
        {
            let expected = format!("`{key}` in the W3C format");
            tally.expect(message, value.as_str().is_some_and(is_valid), &expected, || quoted(value));
        }
    }
}

/// A version after 00 may add fields.
fn is_traceparent(text: &str) -> bool {
    let is_hex = |field: &str, length| field.len() == length && field.bytes().all(|b| b"0123456789abcdef".contains(&b));
    let is_id = |field: &str, length| is_hex(field, length) && field.bytes().any(|digit| digit != b'0');
    let fields: Vec<_> = text.split('-').collect();
    let [version, trace, parent, flags, ref more @ ..] = fields[..] else { return false };
    let is_version = is_hex(version, 2) && version != "ff" && (version != "00" || more.is_empty());
    is_version && is_id(trace, 32) && is_id(parent, 16) && is_hex(flags, 2)
}

fn is_tracestate(text: &str) -> bool {
    static MEMBER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[ \t]*([a-z0-9][a-z0-9_*/@-]*=[ -<>-~]*[!-<>-~])?[ \t]*$"));
    text.split(',').all(|member| MEMBER.is_match(member))
}

fn is_baggage(text: &str) -> bool {
    const KEY: &str = r"[ \t]*[\w!#$%&'*+.^`|~-]+[ \t]*";
    const VALUE: &str = r"=[ \t]*[!#-+\x2D-:<-\[\]-~]*[ \t]*";
    static MEMBER: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{KEY}{VALUE}(;{KEY}({VALUE})?)*$")));
    text.is_empty() || text.split(',').all(|member| MEMBER.is_match(member))
}

/// Only where the protocol puts `_meta`: one inside a tool's own data is the tool's business.
fn all_meta(transcript: &Transcript) -> impl Iterator<Item = (&Message, &Map<String, Value>)> {
    let sound = transcript.messages.iter().filter(|message| !message.answers_broken());
    let outermost = sound.flat_map(|message| [(message, &message["result"]), (message, &message["params"])]);
    let holders =
        outermost.chain(descriptions(transcript)).chain(blocks(transcript)).chain(resource_contents(transcript));
    holders.filter_map(|(message, holder)| Some((message, holder["_meta"].as_object()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_lack_its_prefix_or_its_name() {
        assert!(["progressToken", "com.example/a_b.c", "ui/resourceUri", "com.example/", ""].into_iter().all(is_key));
        assert!(!["_private", "1com/a", "a/b/c", "com..example/a", "my key", "a-"].into_iter().any(is_key));
    }

    #[test]
    fn trace_context_follows_the_w3c_grammars() {
        assert!(TRACE_KEYS.iter().all(|(_, value, is_valid)| is_valid(value)));
        let parent = TRACE_KEYS[0].1;
        assert!(is_traceparent(&format!("01{}-more", &parent[2..])));
        let zeros = format!("00-{:032}-{:016}-01", 0, 1);
        assert!(![parent.to_uppercase(), format!("{parent}-more"), zeros].iter().any(|text| is_traceparent(text)));
        assert!(is_tracestate("a@b=x y, ,c=1") && !is_tracestate("A=1") && !is_tracestate("a=b=c"));
        assert!(is_baggage("a = 1%20;p;q=2, b=") && !is_baggage("a=x y") && !is_baggage("a"));
    }
}
