//! Which changes of the surface are breaking.

use serde_json::{Value, json};

use super::samples::{changes, diff, offering};
use crate::{Document, Format};

fn between(old: Value, new: Value) -> Vec<String> {
    changes(&offering(old), &offering(new)).iter().map(|change| change.replace("surface ", "")).collect()
}

/// The changes when one member of a tool `t` changes.
fn of_tool(key: &str, old: Value, new: Value) -> Vec<String> {
    between(json!({"tools": [{"name": "t", key: old}]}), json!({"tools": [{"name": "t", key: new}]}))
}

fn of_argument(old: Value, new: Value) -> String {
    let changes = of_tool("inputSchema", json!({"properties": {"a": old}}), json!({"properties": {"a": new}}));
    changes.join("; ").replace("tool t (argument ", "").replace("):", ":")
}

#[test]
fn what_is_removed_breaks_and_what_is_added_does_not() {
    let old = json!({"tools": [{"name": "a"}], "resources": [{"uri": "x:1"}], "capabilities": {"logging": {}}});
    let new = json!({"tools": [{"name": "b"}], "prompts": [{"name": "p"}], "capabilities": {"experimental": {}}});
    let expected = [
        "! capability logging: removed",
        "! tool a: removed",
        "! resource x:1: removed",
        "tool b: added",
        "prompt p: added",
    ];
    assert_eq!(between(old, new), expected);
}

#[test]
fn a_new_argument_breaks_only_if_it_is_required() {
    let old = json!({"properties": {"gone": {}, "kept": {}}});
    let new = json!({"properties": {"kept": {}, "must": {}, "may": {}}, "required": ["kept", "must"]});
    let expected = [
        "! tool t (argument gone): removed",
        "! tool t (argument kept): now required",
        "! tool t (argument must): added, and required",
        "tool t (argument may): added",
    ];
    assert_eq!(of_tool("inputSchema", old, new), expected);
    let prompt = |required| json!({"prompts": [{"name": "p", "arguments": [{"name": "a", "required": required}]}]});
    assert_eq!(between(prompt(false), prompt(true)), ["! prompt p (argument a): now required"]);
}

#[test]
fn an_argument_breaks_by_narrowing_and_not_by_widening() {
    let nullable = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
    let narrowings = [
        (json!({"type": "number"}), json!({"type": "integer"}), "a: type went from number to integer"),
        (nullable, json!({"type": "string"}), "a: type went from null or string to string"),
        (json!({"enum": ["x", "y"]}), json!({"const": "x"}), r#"a: no longer allows "y""#),
        (json!({"maximum": 9}), json!({"maximum": 5}), "a: maximum went from 9 to 5"),
        (json!({}), json!({"minLength": 1}), "a: minLength is now 1"),
        (json!({}), json!({"pattern": "^x"}), r#"a: pattern is now "^x""#),
        (json!({}), json!({"additionalProperties": false}), "a: additionalProperties is now false"),
        (json!({"items": {}}), json!({"items": {"type": "string"}}), "a[]: type went from anything to string"),
    ];
    for (wide, narrow, expected) in narrowings {
        assert_eq!(of_argument(wide.clone(), narrow.clone()), format!("! {expected}"));
        assert!(!of_argument(narrow, wide).contains('!'), "{expected}");
    }
}

#[test]
fn what_stands_beside_alternatives_or_a_reference_counts_too() {
    let needing = |names: &[&str]| Value::from_iter(names.iter().map(|name| json!({"required": [name]})));
    let members = json!({"id": {}, "email": {}});
    let either = json!([{"type": "string"}, {"type": "null"}]);
    let narrowings = [
        (
            json!({"properties": members, "anyOf": needing(&["id", "email"])}),
            json!({"properties": members, "anyOf": needing(&["id"])}),
        ),
        (json!({"properties": members}), json!({"properties": members, "oneOf": needing(&["id", "email"])})),
        (json!({"anyOf": either}), json!({"anyOf": either, "maxLength": 3})),
        (json!({"$ref": "#/$defs/a"}), json!({"$ref": "#/$defs/a", "maximum": 3})),
        (json!({}), json!({"propertyNames": {"maxLength": 3}})),
    ];
    for (wide, narrow) in narrowings {
        assert!(of_argument(wide.clone(), narrow.clone()).starts_with('!'), "{narrow}");
        assert!(!of_argument(narrow, wide.clone()).contains('!'), "{wide}");
    }
    let reordered = |names| json!({"properties": members, "anyOf": needing(names)});
    assert_eq!(of_argument(reordered(&["id", "email"]), reordered(&["email", "id"])), "");
}

#[test]
fn a_result_breaks_by_widening() {
    let (narrow, wide) = (json!({"properties": {"id": {}}, "required": ["id"]}), json!({"properties": {"id": {}}}));
    assert_eq!(of_tool("outputSchema", narrow.clone(), wide.clone()), ["! tool t (result id): now optional"]);
    assert_eq!(of_tool("outputSchema", wide, narrow), ["tool t (result id): now required"]);
}

#[test]
fn another_spelling_of_the_same_schema_is_no_change() {
    let inline = json!({"properties": {"a": {"type": ["string", "null"], "maxLength": 3}}});
    let referred = json!({
        "title": "Arguments",
        "properties": {"a": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/a"}]}},
        "$defs": {"a": {"type": "string", "maxLength": 3}},
    });
    assert_eq!(of_tool("inputSchema", inline, referred), [""; 0]);
}

#[test]
fn a_cyclic_schema_is_compared_once() {
    let tree = |kind| json!({"properties": {"left": {"$ref": "#"}, "right": {"$ref": "#"}, "value": {"type": kind}}});
    let expected = ["! tool t (argument value): type went from string to boolean"];
    assert_eq!(of_tool("inputSchema", tree("string"), tree("boolean")), expected);
}

#[test]
fn a_lost_hint_breaks() {
    let lost = of_tool("annotations", json!({"readOnlyHint": true}), json!({}));
    assert_eq!(lost, ["! tool t: no longer marked read-only (readOnlyHint)"]);
    assert_eq!(of_tool("annotations", json!({"readOnlyHint": false}), Value::Null), [""; 0]);
}

#[test]
fn a_description_is_shown_word_by_word() {
    let described = |text| offering(json!({"tools": [{"name": "t", "description": text}]}));
    let diff = Document::Diff(diff(&described("Gets one order by id"), &described("Gets one\nopen invoice by id")));
    let text = anstream::adapter::strip_str(&diff.render(Format::Terminal { verbose: false })).to_string();
    assert!(text.contains("Gets one [-order-] {+open invoice+} by id"), "{text}");
    assert!(diff.render(Format::Markdown).contains("Gets one <del>order</del> <ins>open invoice</ins> by id"));
}
