use serde_json::json;

use super::*;
use crate::rate_limit::Refusal;
use crate::surface::Tool;

fn assert_kind(kind: Option<ErrorKind>, texts: &[&str]) {
    for text in texts {
        assert_eq!(ErrorKind::of(text, &json!({"id": "aqv1", "count": 3})), kind, "{text}");
    }
}

#[test]
fn an_exception_is_named_by_its_runtime() {
    let exceptions = [
        (Runtime::Python, "Error executing tool find: list index out of range"),
        (Runtime::Python, "Error calling tool 'find': Patch.__init__() got an unexpected keyword argument 'id'"),
        (Runtime::Python, "'NoneType' object has no attribute 'credentials'"),
        (Runtime::Python, "Error executing tool find: 'total'"),
        (Runtime::Python, "Error executing tool mean: division by zero"),
        (Runtime::Python, "Traceback (most recent call last):\n  File \"a.py\", line 1, in find\nKeyError: 1"),
        (Runtime::Node, "Cannot read properties of undefined (reading 'id')"),
        (Runtime::Node, "Error: require is not defined"),
        (Runtime::Go, "panic recovered in find tool handler: interface conversion: interface {} is nil, not string"),
        (Runtime::Java, "Cannot invoke \"String.length()\" because \"name\" is null"),
        (Runtime::DotNet, "Object reference not set to an instance of an object."),
        (Runtime::Rust, "called `Option::unwrap()` on a `None` value"),
        (Runtime::Serialiser, "Object of type datetime is not JSON serializable"),
        (Runtime::Serialiser, "Do not know how to serialize a BigInt"),
        (Runtime::Sql, "no such column: o.created"),
        (Runtime::Sdk, "Output validation error: None is not of type 'string'"),
    ];
    for (runtime, text) in exceptions {
        assert_kind(Some(ErrorKind::Exception(runtime)), &[text]);
    }
    assert_kind(Some(ErrorKind::Masked), &["Error executing tool find", "Error calling tool 'find'", "Internal error"]);
}

#[test]
fn a_broken_query_is_told_from_a_broken_search() {
    let sql = ["near \"a\": syntax error", "unrecognized token: \"'a''\"", "unterminated quoted string at or near"];
    assert_kind(Some(ErrorKind::SqlSyntax), &sql);
    assert_kind(Some(ErrorKind::ShellSyntax), &["/bin/sh: 1: Syntax error: Unterminated quoted string"]);
    let searches = ["fts5: syntax error near \"'\"", "missing ), unterminated subpattern at position 3"];
    assert_kind(Some(ErrorKind::SearchSyntax), &searches);
}

#[test]
fn what_is_lacking_is_no_mistake_even_in_a_runtimes_words() {
    let lacks = |lack| Some(ErrorKind::Lacks(lack));
    let connections = ["TypeError: fetch failed", "dial tcp 127.0.0.1:1: connect", "java.net.ConnectException"];
    assert_kind(lacks(Lack::Connection), &connections);
    let credentials =
        ["Request failed with status code 401", "Error executing tool a: 'SHOP_KEY'", "KEY is not defined"];
    assert_kind(lacks(Lack::Credentials), &credentials);
    let absent =
        ["FileNotFoundError: [Errno 2]", "Order 7 Not Found", "Error executing tool a: 'aqv1'", "no such table: a"];
    assert_kind(lacks(Lack::NotFound), &absent);
}

#[test]
fn an_authors_own_words_are_no_exception() {
    assert_kind(Some(ErrorKind::Refusal), &["TypeError: id must be a string", "Invalid isoformat string: 'aqv1'"]);
    assert_kind(None, &["Slide index out of range", "Division by zero", "No internal errors to list"]);
    assert_eq!(ErrorKind::of("division by zero", &json!({"a": 1, "b": 0})), None);
}

fn complaint(tool: &str, arguments: Value, text: &str, is_error: bool) -> Option<(Form, bool)> {
    let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
    let answer = Refusal { result: &result, error: &Value::Null };
    Complaint::of(answer, Some(&Tool(json!({"name": tool}))), &arguments).map(|it| (it.form, it.is_unintended()))
}

#[test]
fn a_success_may_report_a_failure() {
    let said = |text| complaint("get_order", json!({}), text, false);
    assert_eq!(said("Error reading shelf: list index out of range"), Some((Form::Announced, true)));
    assert_eq!(said("list index out of range"), Some((Form::Bare, true)));
    for text in ["❌ Failed to load it", r#"{"error": "No such order"}"#, r#"{"success": false, "message": "No"}"#] {
        assert_eq!(said(text), Some((Form::Announced, false)), "{text}");
    }
    let data =
        ["Error rate: 2%", "Tests failed: 0", r#"{"error": null}"#, r#"{"status": "failed", "error": "No paper"}"#];
    for text in data.into_iter().chain(["No orders found", r#"{"title": "x is not a function"}"#, ""]) {
        assert_eq!(said(text), None, "{text}");
    }
}

#[test]
fn an_error_that_is_quoted_or_the_callers_own_is_not_the_tools() {
    let exception = "Error: Cannot read properties of undefined";
    assert_eq!(complaint("search_logs", json!({}), exception, false), None);
    assert_eq!(complaint("search_logs", json!({}), exception, true), Some((Form::Flagged, true)));
    assert_eq!(complaint("run", json!({"code": "a.b"}), exception, true), Some((Form::Flagged, false)));
    assert_eq!(complaint("ship", json!({"zip_code": "a"}), exception, true), Some((Form::Flagged, true)));
    let syntax = "near \"a\": syntax error";
    assert_eq!(complaint("read_query", json!({"query": "a"}), syntax, true), Some((Form::Flagged, false)));
    assert_eq!(complaint("search_notes", json!({"query": "a'a"}), syntax, true), Some((Form::Flagged, true)));
}
