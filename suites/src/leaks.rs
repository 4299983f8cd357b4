//! Recognising stack traces and credentials in what a server says.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};
use serde_json::Value;

/// Each pattern needs a whole frame, so that prose about an error, or a bare file and line, does not match.
const TRACES: &[(&str, &str)] = &[
    ("Python", r#"Traceback \(most recent call last\):\s+(\| +)?File "|File "[^"\n]+", line [0-9]+, in [^ \n]"#),
    (
        "Node.js",
        r"(?m)^[ \t]+at ([^\n(]+ \(|async )?(file://|node:|/|[A-Za-z]:\\|[^\n():]+\.[cm]?[jt]sx?)[^\n()]*:[0-9]+:[0-9]+\)?",
    ),
    ("Java", r"\bat [\w$./@]+\.[\w$<>-]+\(([\w$]+\.(java|kt|scala|groovy|clj):[0-9]+|Native Method|Unknown Source)\)"),
    (
        ".NET",
        r"\bat [\w.`<>+|\[\],]+\([^\n()]*\) in [^\n]+:line [0-9]+|(?m)(^ {3}at \w+\.[\w.`<>+|\[\],]+\([^\n()]*\)\r?\n?){2}",
    ),
    ("Go", r"goroutine [0-9]+ \[[^\]\n]+\]:\r?\n|\)\r?\n\t[^ \n]+\.go:[0-9]+"),
    ("Rust", r"panicked at ('[^\n]*', )?[^ \n]+\.rs:[0-9]+:[0-9]+|[0-9]+: [^\n]+\r?\n +at [^ \n]+\.rs:[0-9]+"),
    ("Ruby", r"[^ \n]+\.rb:[0-9]+:in [`'][^\n']+'"),
    ("PHP", r"#[0-9]+ [^ \n]+\.php\([0-9]+\): "),
    ("Elixir", r"\([a-z_]+ [0-9][^ \n)]*\) [^ \n]+\.exs?:[0-9]+: "),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    // Unicode classes take far longer to compile, and frames need none.
    let patterns = RegexSetBuilder::new(TRACES.iter().map(|(_, pattern)| pattern)).unicode(false).build();
    patterns.expect("the patterns are valid, as the tests show")
});

/// The runtime whose stack trace `text` holds, if it holds one.
pub fn stack_trace(text: &str) -> Option<&'static str> {
    PATTERNS.matches(text.as_bytes()).iter().next().map(|index| TRACES[index].0)
}

/// As [`stack_trace`], for every string within `value`, and within JSON that such a string spells out.
pub fn stack_trace_in(value: &Value) -> Option<&'static str> {
    find_in_strings(value, &stack_trace)
}

/// Whether any string within `value` holds one of `secrets`.
pub fn holds_secret(value: &Value, secrets: &[String]) -> bool {
    find_in_strings(value, &|text| secrets.iter().any(|secret| text.contains(secret)).then_some(())).is_some()
}

fn find_in_strings<T>(value: &Value, find: &dyn Fn(&str) -> Option<T>) -> Option<T> {
    match value {
        Value::String(text) => find(text).or_else(|| {
            let spelled = text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())??;
            find_in_strings(&spelled, find)
        }),
        Value::Array(items) => items.iter().find_map(|item| find_in_strings(item, find)),
        Value::Object(members) => members.values().find_map(|member| find_in_strings(member, find)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_trace_is_named_by_its_runtime() {
        let traces = [
            ("Python", "Traceback (most recent call last):\n  File \"/app/db.py\", line 7, in find\nKeyError: 1"),
            ("Node.js", "TypeError: x is undefined\n    at find (/app/db.js:7:11)"),
            ("Node.js", "Error: no\n    at async file:///app/db.mjs:7:11"),
            ("Node.js", "Error: no\n    at process.tick (node:internal/process/task_queues:95:5)"),
            ("Java", "java.lang.NullPointerException\n\tat com.shop.Db.find(Db.java:7)"),
            (".NET", "System.Exception: no\n   at Shop.Db.Find(String id) in C:\\app\\Db.cs:line 7"),
            (".NET", "System.Exception: no\r\n   at Shop.Db.Find(String id)\r\n   at Shop.Api.Get()"),
            ("Go", "panic: no\n\ngoroutine 1 [running]:\nmain.find()\n\t/app/db.go:7 +0x1d"),
            ("Rust", "thread 'main' panicked at src/db.rs:7:11:\nno"),
            ("Ruby", "/app/db.rb:7:in 'Db#find': no (RuntimeError)"),
            ("PHP", "Stack trace:\n#0 /app/db.php(7): find()"),
            ("Elixir", "** (KeyError) no\n    (shop 0.1.0) lib/db.ex:7: Db.find/1"),
        ];
        for (runtime, trace) in traces {
            assert_eq!(stack_trace(trace), Some(runtime), "{trace}");
        }
    }

    #[test]
    fn an_ordinary_error_is_no_trace() {
        let errors = [
            "The shop opens\n  at 10:30:00",
            "Meet\n  at the depot (gate 4:10:30)",
            "Syntax error at config.js:7:11",
            "ENOENT: no such file or directory, open '/app/db.js'",
            "1 validation error for find\nid\n  Field required [type=missing]",
            "Invalid input: expected string, received number\n  at items[0].id",
            "File \"notes.txt\", line 7: unknown word",
            "Send us the traceback (most recent call last) if it happens again",
            "src/db.go:7: undefined: find",
        ];
        for error in errors {
            assert_eq!(stack_trace(error), None, "{error}");
        }
    }

    #[test]
    fn json_within_a_string_is_searched() {
        let text = json!({"stack": "Error\n    at /app/db.js:7:11", "key": "p\"ss"}).to_string();
        let result = json!({"content": [{"text": text}]});
        assert_eq!(stack_trace_in(&result), Some("Node.js"));
        assert!(holds_secret(&result, &["p\"ss".to_owned()]));
        assert!(!holds_secret(&result, &["other".to_owned()]));
    }
}
