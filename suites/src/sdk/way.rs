//! The way in which a check failed, without what is particular to one server.

use std::sync::LazyLock;

use mcpgrill_core::report::{CheckResult, Direction};
use mcpgrill_protocol::text::clip;
use regex::Regex;

use crate::causes::{SERVER_SURVIVES, is_outage, last_error};

const WAY_BYTES: usize = 200;
/// How the way of an outage ends that nothing tells from any other. It is never the SDK's.
pub(super) const UNEXPLAINED: &str = "no stated error";

/// The name or URI that a request asks for.
static ASKED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:name|uri)":"([^"]+)""#));
/// Times, further lines of a message, and the names of arguments as Python lists them.
static VARYING: LazyLock<Regex> = LazyLock::new(|| pattern(r" within [\d.]+m?s|\\n.*|\{'.*"));
static TOOL_ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r#""text":"((?:[^"\\]|\\.)*)"#));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a constant pattern")
}

/// Two servers fail in the same way if this is the same for both.
pub fn way(failure: &CheckResult) -> String {
    let subject = failure.subject.as_deref().unwrap_or_default();
    if failure.id == SERVER_SURVIVES && !subject.contains('/') {
        // No one input brought it, so only the error tells it from an author's.
        return format!("stops serving {subject} with {}", last_error(failure).as_deref().unwrap_or(UNEXPLAINED));
    } else if is_outage(failure) {
        // Whether the process then exits, and with which words, is up to its author's `main`.
        return format!("stops serving {subject}").trim_end().to_owned();
    }
    let steps = |direction| failure.conversation.iter().filter(move |step| step.direction == direction);
    let mut way = failure.found.as_deref().unwrap_or_default().lines().next().unwrap_or_default().to_owned();
    let answer = steps(Direction::Received).next_back().and_then(|step| step.text.lines().last()).unwrap_or_default();
    // An author's own log line or error text is not the SDK's, though it breaks the same rule.
    if answer.contains(r#""method":"notifications/message""#) {
        way = format!("{way}: {answer}");
    } else if let Some(words) = TOOL_ERROR.captures(answer).filter(|_| answer.contains(r#""isError":true"#)) {
        way = format!("{way}: {}", &words[1]);
    }
    let asked = steps(Direction::Sent).flat_map(|step| ASKED.captures_iter(&step.text)).filter_map(|it| it.get(1));
    for name in asked.map(|name| name.as_str()).chain(failure.subject.as_deref()) {
        let whole_word = Regex::new(&format!(r"(^|[^\w-]){}($|[^\w-])", regex::escape(name)));
        way = whole_word.map_or(way.clone(), |word| word.replace_all(&way, "${1}{name}${2}").into_owned());
    }
    // The fuzzer's words for a hang are the same for a tool as for a disordered message.
    if failure.id.starts_with("fuzz/") {
        way = format!("{subject}: {way}");
    }
    clip(&VARYING.replace_all(&way, "").replace('\t', " "), WAY_BYTES).trim_end().to_owned()
}
