//! Bytes that strain the reader and the JSON parser.

use super::offer::{Inputs, answers, carrying, heeds, offer, outlives, raw};
use super::{ALWAYS, ANSWERED, HEEDED, OUTLIVED, ROBUST};
use crate::prelude::*;

const CATCH_PARSE_ERRORS: &str = "Catch the parser's errors inside the read loop, answer with -32700, and read on.";
const LARGE: usize = 2 << 20;
const DEEP: usize = 10_000;

pub(super) const TEXT_NOT_JSON: Check = Check {
    id: "robustness/text-not-json",
    title: "The server outlives text that is not JSON",
    sends: "Plain words, a stray log line and a stray closing brace.",
    fix: CATCH_PARSE_ERRORS,
    run: run!(outlives, |session| raw(session, &["this is not JSON", "[info] client started", "}"])),
    ..OUTLIVED
};

pub(super) const TRUNCATED_JSON: Check = Check {
    id: "robustness/truncated-json",
    title: "The server outlives a message that breaks off",
    sends: "Messages that end inside a string, after a comma and after the opening brace.",
    fix: "Parse each line or body on its own, so that a broken one does not swallow the next.",
    run: run!(outlives, |session| raw(session, &[r#"{"jsonrpc":"2.0","method":"pi"#, r#"{"jsonrpc":"2.0","#, "{"])),
    ..OUTLIVED
};

pub(super) const NON_STANDARD_JSON: Check = Check {
    id: "robustness/non-standard-json",
    title: "The server outlives what only lenient parsers take for JSON",
    sends: "Requests with NaN, a trailing comma, single quotes, a comment and a repeated member.",
    passes: "No HTTP 5xx, and the same client and a new one are still served. The last is JSON, so it gets an answer.",
    fix: CATCH_PARSE_ERRORS,
    run: run!(broken_then_odd, &[b"NaN", b"[1,]", b"'a'", b"/**/1"], |session| {
        vec![carrying(session, r#"{"a":1,"a":2}"#)]
    }),
    ..OUTLIVED
};

/// Carries each of `broken`, which is not JSON, and then sends requests that are.
async fn broken_then_odd(cx: &Cx, broken: &[&[u8]], odd: Inputs) -> Verdict {
    for input in each_carried(cx.session(), broken) {
        offer(cx, input).await?;
    }
    heeds(cx, odd).await
}

pub(super) const TRAILING_BYTES: Check = Check {
    id: "robustness/trailing-bytes",
    title: "The server outlives bytes that follow a message",
    sends: "A request followed by a word, and one followed by the start of another.",
    fix: CATCH_PARSE_ERRORS,
    run: run!(outlives, |session| {
        [" trailing", "{\"jsonrpc\""].map(|rest| rewritten(session, |text| (text + rest).into_bytes())).into()
    }),
    ..OUTLIVED
};

pub(super) const EMPTY_MESSAGE: Check = Check {
    id: "robustness/empty-message",
    title: "The server outlives an empty line or body",
    sends: "Nothing at all, only spaces, and only a carriage return.",
    fix: "Tell an empty line from the end of input, and skip it.",
    run: run!(outlives, |session| raw(session, &["", "  ", "\r"])),
    ..OUTLIVED
};

pub(super) const INVALID_UTF8: Check = Check {
    id: "robustness/invalid-utf8",
    title: "The server outlives bytes that are not UTF-8",
    sends: "Requests with Latin-1 text, a character that is cut short, an overlong form and the byte 0xff.",
    fix: "Read bytes, and decode each message inside the same error handling as its parsing.",
    run: run!(outlives, |session| {
        each_carried(session, &[b"\"caf\xe9\"", b"\"\xe2\x82\"", b"\"\xc0\xaf\"", b"\"\xff\""])
    }),
    ..OUTLIVED
};

pub(super) const OTHER_ENCODINGS: Check = Check {
    id: "robustness/other-encodings",
    title: "The server outlives a byte order mark and UTF-16",
    sends: "A request behind a UTF-8 byte order mark, and one in UTF-16, as Windows shells write them.",
    fix: "Treat a failure to decode like a failure to parse.",
    run: run!(outlives, |session| {
        let marked = |text| format!("\u{feff}{text}");
        let in_utf16 = |text| marked(text).encode_utf16().flat_map(u16::to_le_bytes).collect();
        vec![rewritten(session, |text| marked(text).into_bytes()), rewritten(session, in_utf16)]
    }),
    ..OUTLIVED
};

pub(super) const CONTROL_CHARACTERS: Check = Check {
    id: "robustness/control-characters",
    title: "The server outlives control characters",
    sends: "Requests with a raw NUL, with raw escape and end-of-file characters, and with an escaped NUL.",
    fix: "Read input in binary mode, and pass strings around with their length.",
    run: run!(broken_then_odd, &[b"\"a\0b\"", b"\"\x1b\x04\x1a\""], |session| {
        vec![carrying(session, r#""a\u0000b""#)]
    }),
    passes: NON_STANDARD_JSON.passes,
    ..OUTLIVED
};

pub(super) const LONE_SURROGATE: Check = Check {
    id: "robustness/lone-surrogate",
    title: "A request with half of a surrogate pair is answered or refused",
    sends: "Requests with the escapes \\ud83d and \\udc00 on their own, as a string cut at a fixed length has.",
    fix: "Catch errors from encoding a string as well as from parsing it, and answer with -32700.",
    run: run!(heeds, |session| each_carried(session, &[br#""cut \ud83d""#, br#""\udc00""#])),
    ..HEEDED
};

pub(super) const EXTREME_NUMBERS: Check = Check {
    id: "robustness/extreme-numbers",
    title: "A request with numbers that fit no machine type is answered or refused",
    sends: "Requests with 1e999, 1e-999 and an integer of 5,000 digits.",
    fix: "Catch every error of the parser, not only its syntax errors, and answer with -32700.",
    run: run!(heeds, |session| each_carried(session, &[b"1e999", b"1e-999", &[b'9'; 5000]])),
    ..HEEDED
};

pub(super) const DEEP_NESTING: Check = Check {
    id: "robustness/deep-nesting",
    title: "A request with very deep values is answered or refused",
    sends: "Requests with arrays nested 300 and 10,000 deep, and with objects nested 10,000 deep.",
    fix: "Limit the parser's depth, and answer with -32700 beyond it or when the stack runs out.",
    run: run!(heeds, |session| {
        let nested = |(open, close, depth): (&str, &str, usize)| open.repeat(depth) + "0" + &close.repeat(depth);
        [("[", "]", 300), ("[", "]", DEEP), ("{\"a\":", "}", DEEP)].map(|shape| carrying(session, nested(shape))).into()
    }),
    ..HEEDED
};

pub(super) const UNICODE_LINE_BREAKS: Check = Check {
    id: "robustness/unicode-line-breaks",
    title: "A request with Unicode's line separators in a string is answered",
    sends: "A request with U+0085, U+2028 and U+2029 unescaped, which JSON allows.",
    fix: "Split input at line feeds alone, not with a function that knows every Unicode line break.",
    run: run!(answers, |session| vec![carrying(session, "\"a\u{85}b\u{2028}c\u{2029}d\"")]),
    ..ANSWERED
};

pub(super) const LARGE_MESSAGE: Check = Check {
    id: "robustness/large-message",
    title: "A very large request is answered or turned down",
    sends: "A request with a string of 2 MiB, the size of an attached image.",
    fix: "Raise the reader's limit, which is often 64 KiB, and answer with an error or HTTP 413 beyond it.",
    run: run!(answers, |session| vec![carrying(session, format!("\"{}\"", "x".repeat(LARGE)))]),
    ..ANSWERED
};

pub(super) const SPLIT_WRITES: Check = Check {
    id: "robustness/split-writes",
    title: "A request that arrives in pieces is read whole",
    clauses: ALWAYS,
    needs: &[Need::Passed("stdio/reads-line-framing"), Need::Passed("jsonrpc/string-and-integer-ids")],
    sends: "A request that is cut after its first byte, inside each character of its id, and around its last byte.",
    passes: "A response with that very id.",
    fix: "Collect bytes until the message is complete, and decode them only then.",
    run: run!(split_writes),
    ..ROBUST
};

async fn split_writes(cx: &Cx) -> Verdict {
    let request = cx.session().noop().id(json!("é€😀")).without_backoff();
    let text = request.to_json().to_string();
    let is_cut = |at: &usize| !text.is_char_boundary(*at) || *at == 1 || *at + 1 >= text.len();
    let reply = request.cut_at((1..=text.len()).filter(is_cut)).broken().await;
    let id = &reply.exchange.json["id"];
    match &reply.message {
        Some(answer) if answer["id"] == *id => Ok(()),
        Some(answer) => Err(reply.fail_finding(format!("the id {id}"), format!("the id {}", answer["id"]))),
        None => Err(reply.fail(format!("a response with the id {id}"))),
    }
}

fn each_carried(session: &Session, values: &[&[u8]]) -> Vec<Call> {
    values.iter().map(|value| carrying(session, value)).collect()
}

/// A cheap request whose text has gone through `rewrite`.
fn rewritten(session: &Session, rewrite: impl Fn(String) -> Vec<u8>) -> Call {
    let request = session.noop();
    let body = rewrite(request.to_json().to_string());
    request.body(body)
}
