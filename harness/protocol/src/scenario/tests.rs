//! Placeholders, paths and matchers on their own. The reader of scenario files tests whole steps.

use serde_json::{Value, json};

use super::values::Held;
use super::*;

fn known() -> (Scope<'static>, Values) {
    let (mut scope, mut values) = (Scope::new(&|name| Ok(format!("<{name}>"))), Values::default());
    values.set(scope.declare("n").unwrap(), Held::Json(json!(7)));
    values.set_cell(scope.declare("Unit price").unwrap(), "2.50");
    (scope, values)
}

fn filled(text: &str) -> Result<Value, String> {
    let (scope, values) = known();
    Ok(Template::parse_text(text, &scope)?.fill(&values))
}

#[test]
fn only_a_name_in_braces_is_a_placeholder() {
    let cases = [
        ("{n}", json!(7)),
        ("#{n} at ${Unit price}", json!("#7 at $2.50")),
        ("{{n} {{n}}", json!("{n} {n}")),
        (r#"{"a":{"b":{n}}}"#, json!(r#"{"a":{"b":7}}"#)),
        ("${HOME} x{2}", json!("<HOME> x{2}")),
        ("", json!("")),
    ];
    for (text, expected) in cases {
        assert_eq!(filled(text), Ok(expected), "{text}");
    }
    assert!(filled("{uniqe}").unwrap_err().ends_with("did you mean {unique}?"));
}

#[test]
fn any_text_reads_back_once_it_is_escaped() {
    for number in 0..4_usize.pow(6) {
        let text: String = (0..6).map(|place| ['{', '}', 'n', '$'][number >> (2 * place) & 3]).collect();
        assert_eq!(filled(&escape(&text)), Ok(json!(text)));
    }
}

#[test]
fn each_condition_holds_for_one_value_and_not_for_another() {
    let (scope, values) = known();
    let cases = json!([
        [2, 2.0, "2"],
        [9007199254740993_u64, 9007199254740993_u64, 9007199254740992_u64],
        ["{Unit price}", 2.5, 2.55],
        [{"equals": {"a": "{n}"}}, {"a": 7}, {"a": 7, "b": 1}],
        [{"subset": {"a": [{"b": 1}]}}, {"a": [0, {"b": 1, "c": 2}], "d": 3}, {"a": [{"b": 2}]}],
        [{"contains": "et"}, "kettle", ["kettle"]],
        [{"matches": "^ORD-\\d{2}$"}, "ORD-12", "ORD-123"],
        [{"min": 1, "below": "{n}"}, 1, 7],
        [{"above": 1, "max": 2}, 2, "2"],
        [{"length": {"min": 2}}, [1, 2], "é"],
        [{"not": "open"}, "closed", "open"],
    ]);
    for case in cases.as_array().unwrap() {
        let matcher = Matcher::parse(&case[0], &scope).unwrap();
        let holds = [Some(&case[1]), Some(&case[2]), None].map(|found| matcher.holds(found, &values));
        assert_eq!(holds, [true, false, false], "{case}");
    }
}

#[test]
fn a_path_that_selects_several_is_held_against_each_or_against_their_list() {
    let (scope, values) = known();
    let document = json!({"lines": [{"id": 7, "n": 1}, {"id": 8, "n": 3}]});
    let holds = |path, matcher: Value| {
        let path = Path::parse(path, &scope).unwrap();
        assert!(!path.is_singular);
        Matcher::parse(&matcher, &scope).unwrap().holds_for_all(&path.select(&document, &values).unwrap(), &values)
    };
    assert!(holds("$.lines[?@.id=={n}].n", json!(1)) && holds("$.lines[*].n", json!([1, 3])));
    assert!(holds("$..n", json!({"min": 1, "length": 2})) && !holds("$..n", json!({"max": 2})));
    assert!(holds("$..m", json!({"exists": false})) && !holds("$..m", json!({"min": 1})));
    assert!(
        Path::parse("$.lines[0]['id']", &scope).unwrap().is_singular && Path::parse("$", &scope).unwrap().is_singular
    );
}
