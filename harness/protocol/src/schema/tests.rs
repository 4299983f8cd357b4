use serde_json::{Map, json};

use super::*;

/// A schema whose definitions each lead to the next through `link`, and the last of which wants a string.
fn chain(length: usize, link: fn(Value) -> Value) -> Value {
    let to = |index: usize| json!({"$ref": format!("#/$defs/{index}")});
    let mut definitions: Map<_, _> = (0..length).map(|index| (index.to_string(), link(to(index + 1)))).collect();
    definitions.insert(length.to_string(), json!({"type": "string"}));
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

fn nested(depth: usize, innermost: Value, wrap: fn(Value) -> Value) -> Value {
    (0..depth).fold(innermost, |value, _| wrap(value))
}

#[track_caller]
fn assert_refused(schema: &Value, reason: &str) {
    let refusal = compile(schema).unwrap_err();
    assert!(refusal.contains(reason), "{refusal}");
}

#[test]
fn a_circle_of_references_is_refused() {
    assert_refused(&json!({"$ref": "#"}), "circle");
    let by_anchor = json!({"a": {"$anchor": "a", "not": {"$ref": "b"}}, "b": {"$id": "b", "allOf": [{"$ref": "r#a"}]}});
    assert_refused(&json!({"$id": "https://a.invalid/r", "items": {"$ref": "#a"}, "$defs": by_anchor}), "circle");
}

#[test]
fn references_that_multiply_or_never_end_are_refused() {
    assert_refused(&chain(60, |next| json!({"allOf": [next, next]})), "multiply");
    assert_refused(&chain(60, |next| json!({"anyOf": [next], "unevaluatedProperties": false})), "multiply");
    assert_refused(&chain(5000, |next| next), "chain");
}

#[test]
fn nothing_is_fetched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/schema.json", listener.local_addr().unwrap());
    assert_refused(&json!({"properties": {"a": {"$ref": url}}}), "fetches no schema");
    assert_refused(&json!({"$schema": url}), "not a dialect");
    assert!(listener.accept().is_err());

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    assert_refused(&json!({"$ref": url::Url::from_file_path(&file).unwrap().as_str()}), "fetches no schema");
}

#[test]
fn ordinary_recursion_judges_deep_values_and_never_overflows() {
    let tree = compile(&json!({"type": "array", "items": {"anyOf": [{"type": "null"}, {"$ref": "#"}]}})).unwrap();
    let deep = |depth, leaf| tree.fit(&nested(depth, leaf, |inner| json!([inner])));
    assert_eq!(deep(80, Value::Null), Fit::Fits);
    assert!(matches!(deep(80, json!(1)), Fit::Breaks(_)));
    assert!(matches!(deep(127, json!(1)), Fit::Undecided(_)));
}

#[test]
fn branches_that_multiply_with_depth_judge_only_shallow_values() {
    let branch = json!({"type": "array", "items": {"$ref": "#"}});
    let schema = compile(&json!({"anyOf": [branch, branch]})).unwrap();
    assert!(schema.violation(&nested(8, json!(1), |inner| json!([inner]))).is_some());
    assert!(matches!(schema.fit(&nested(60, json!(1), |inner| json!([inner]))), Fit::Undecided(_)));
}

#[test]
fn a_long_chain_through_members_compiles() {
    let schema = compile(&chain(3000, |next| json!({"type": "object", "properties": {"a": next}}))).unwrap();
    assert_eq!(schema.violation(&json!({"a": {"a": 1}})).unwrap(), "at /a/a: a number is not of type \"object\"");
}

#[test]
fn a_catastrophic_pattern_is_decided_at_once_or_not_at_all() {
    let texts = Value::from_iter((40..60).map(|length| "a".repeat(length) + "!"));
    let fit = |pattern| compile(&json!({"items": {"pattern": pattern}})).unwrap().fit(&texts);
    assert!(matches!(fit("^(a+)+$"), Fit::Breaks(_)));
    assert!(matches!(fit(r"^(a|aa|(?=a)a)+\1$"), Fit::Undecided(_)));
}

#[test]
fn a_schema_that_names_no_dialect_may_be_in_an_old_one() {
    let schema = json!({"items": [{"minimum": 0, "exclusiveMinimum": true}]});
    assert!(Dialect::DEFAULT.objection(&schema).is_some());
    assert_eq!(Dialect::fitting(&schema).unwrap().to_string(), "draft-04");
    assert!(compile(&schema).unwrap().violation(&json!([0])).is_some());
}

#[test]
fn the_deepest_schema_that_can_arrive_is_judged() {
    let schema = nested(126, json!({"type": "text"}), |inner| json!({"items": inner}));
    assert!(Dialect::DEFAULT.objection(&schema).is_some());
    assert!(compile(&nested(126, json!({}), |inner| json!({"items": inner}))).is_ok());
}

#[test]
fn only_real_references_dangle() {
    let schema = json!({"default": {"$ref": "#/data"}, "$defs": {"a b": {}}, "items": {"$ref": "#/$defs/a%20b"}});
    assert_eq!(dangling_reference(&schema), None);
    assert_eq!(dangling_reference(&json!({"items": {"$ref": "#/$defs/gone"}})).unwrap(), "#/$defs/gone");
}
