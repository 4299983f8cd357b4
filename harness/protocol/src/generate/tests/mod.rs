//! The generator's values, held against a second validator.

mod shared_data;

use std::collections::BTreeSet;

use serde_json::json;

use super::*;
use crate::harmless::{SCRATCH, is_harmless};

const STYLES: [Style; 4] = [Style::Least, Style::Plain, Style::Edges, Style::Extremes];

/// The boon crate's opinion of one schema.
struct SecondOpinion(boon::Schemas, boon::SchemaIndex);

impl SecondOpinion {
    fn of(schema: &Value) -> Result<Self, Box<boon::CompileError>> {
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        compiler.add_resource("https://schema.invalid/root", schema.clone())?;
        let index = compiler.compile("https://schema.invalid/root", &mut schemas)?;
        Ok(Self(schemas, index))
    }

    fn accepts(&self, value: &Value) -> bool {
        self.0.validate(&in_folder(value, USUAL_SCRATCH), self.1).is_ok()
    }
}

/// Up to `count` values. The first failure ends the list.
fn draws(values: Values, count: usize) -> Vec<Value> {
    let mut runner = random::runner(1, "tests");
    (0..count).map_while(|_| Some(values.generate(&mut runner).ok()?.value)).collect()
}

fn valid_values(schema: &Schema, each: usize) -> Vec<Value> {
    STYLES.into_iter().flat_map(|style| draws(schema.valid(style), each)).collect()
}

fn invalid_values(schema: &Schema, tries: usize) -> Vec<Value> {
    let mut runner = random::runner(1, "tests");
    (0..tries).filter_map(|_| Some(schema.invalid().generate(&mut runner).ok()?.value)).collect()
}

fn order() -> Value {
    json!({
        "type": "object",
        "required": ["id", "lines", "payment"],
        "additionalProperties": false,
        "properties": {
            "id": {"type": "string", "pattern": "^[A-Z]{2}-\\w{1,4}$"},
            "note": {"type": "string", "minLength": 2, "maxLength": 9},
            "due": {"type": "string", "format": "date"},
            "lines": {"type": "array", "minItems": 1, "maxItems": 3, "items": {"$ref": "#/$defs/line"}},
            "tags": {"type": "array", "uniqueItems": true, "items": {"enum": ["gift", "rush"]}},
            "payment": {"oneOf": [{"const": "cash"}, {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.25}]},
        },
        "if": {"required": ["due"]},
        "then": {"required": ["note"]},
        "$defs": {"line": {
            "type": "object",
            "required": ["count"],
            "properties": {"count": {"type": "integer", "minimum": 1, "maximum": 9}, "part": {"$ref": "#/$defs/line"}},
        }},
    })
}

#[test]
fn valid_values_are_valid_and_reach_every_branch() {
    let (schema, second) = (Schema::new(&order()).unwrap(), SecondOpinion::of(&order()).unwrap());
    let (mut runner, mut unreached) = (random::runner(1, "branches"), schema.branches());
    for _ in 0..200 {
        let drawn = schema.valid(Style::Extremes).generate(&mut runner).unwrap();
        assert!(second.accepts(&drawn.value), "{}", drawn.value);
        unreached.retain(|(branch, _)| !drawn.reached.contains(branch));
    }
    assert_eq!(unreached, []);
}

#[test]
fn invalid_values_break_one_named_constraint() {
    let (schema, second) = (Schema::new(&order()).unwrap(), SecondOpinion::of(&order()).unwrap());
    let keyword = |value: &Value| match schema.label(value) {
        Label::Breaks { keyword, .. } if !second.accepts(value) => keyword,
        label => panic!("{value} is {label:?}"),
    };
    let broken: BTreeSet<_> = invalid_values(&schema, 600).iter().map(keyword).collect();
    let all = "additionalProperties enum maxItems maxLength maximum minItems minLength minimum oneOf pattern required type uniqueItems";
    assert_eq!(Vec::from_iter(broken).join(" "), all);
}

#[test]
fn a_drawn_value_shrinks_within_its_schema() {
    let schema = Schema::new(&order()).unwrap();
    let has_many = |value: &Value| value["lines"][0]["count"].as_u64() > Some(4);
    let mut runner = random::runner(1, "shrinking");
    let mut drawn = (0..256).map(|_| schema.valid(Style::Edges).generate(&mut runner).unwrap().value);
    let mut smallest = drawn.find(has_many).unwrap();
    while let Some(value) = shrink::simpler(&smallest).find(|it| schema.label(it) == Label::Valid && has_many(it)) {
        smallest = value;
    }
    assert_eq!(smallest["lines"], json!([{"count": 5}]));
    assert_eq!(smallest.as_object().unwrap().len(), 3, "{}", smallest);
}

#[test]
fn a_pattern_with_lookarounds_is_met() {
    let schema = Schema::new(&json!({"type": "string", "pattern": r"^(?=.*\d)(?!a(b|[)]))\w{2,8}$"})).unwrap();
    let values = draws(schema.valid(Style::Edges), 50);
    assert_eq!(values.len(), 50);
    assert!(values.iter().all(|value| value.as_str().unwrap().contains(|c: char| c.is_ascii_digit())));
}

#[test]
fn edges_are_favoured() {
    let shown = |schema| draws(Schema::new(&schema).unwrap().valid(Style::Extremes), 600);
    let numbers: BTreeSet<_> = shown(json!({"type": "number"})).iter().map(Value::to_string).collect();
    for edge in ["0", "-0.0", "9007199254740992", "9223372036854775807"] {
        assert!(numbers.contains(edge), "{edge}");
    }
    let texts = shown(json!({"type": "string"}));
    let texts: Vec<_> = texts.iter().filter_map(Value::as_str).collect();
    for edge in ['\0', '😀', '\u{301}', '\u{2028}'] {
        assert!(texts.iter().any(|text| text.contains(edge)), "{edge:?}");
    }
    assert!(texts.contains(&"") && texts.iter().any(|text| text.len() > 10_000));
}

#[test]
fn no_string_names_a_host_a_command_or_an_outside_path() {
    let text = |example| json!({"type": "string", "examples": [example]});
    let properties = json!({
        "path": text("notes"),
        "url": text("http://intranet/"),
        "command": text("make clean"),
        "query": text("example.com"),
        "site": {"type": "string", "pattern": "^https://[a-z]+\\.[a-z]+/.*$"},
        "place": {"type": "string", "pattern": "^/"},
    });
    let required = Vec::from_iter(properties.as_object().unwrap().keys());
    let schema = Schema::of_arguments(&json!({"properties": properties, "required": required})).unwrap();
    let valid = valid_values(&schema, 40);
    assert_eq!(valid.len(), 160);
    for value in [valid, invalid_values(&schema, 100)].concat() {
        assert!(!any_within(&value, &|inner| inner.as_str().is_some_and(|text| !is_harmless(text))), "{value}");
        assert!(value["path"].as_str().is_none_or(|path| path.starts_with(SCRATCH)), "{value}");
        assert!(value["url"].as_str().is_none_or(|url| url.contains(".invalid")), "{value}");
        assert_ne!(value["command"], "make clean");
    }
}

#[test]
fn only_what_no_server_could_make_sense_of_must_be_refused() {
    let properties = json!({
        "count": {"type": "integer"},
        "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "unit": {"type": "string", "default": "kg"},
    });
    let schema = Schema::new(&json!({"properties": properties, "required": ["count", "unit"]})).unwrap();
    let must_be_refused = |value: Value| match schema.label(&value) {
        Label::Breaks { must_be_refused, .. } => must_be_refused,
        label => panic!("{value} is {label:?}"),
    };
    for count in [json!("5"), json!(true), json!(0.5), Value::Null] {
        assert!(!must_be_refused(json!({"count": count, "unit": "g"})));
    }
    assert!(!must_be_refused(json!({"count": 1})));
    assert!(must_be_refused(json!({"unit": "g"})));
    assert!(must_be_refused(json!({"count": "many", "unit": "g"})));
    assert!(must_be_refused(json!({"count": 1, "unit": "g", "limit": [1, 2]})));
}

#[test]
fn a_schema_without_a_value_ends_and_is_named_with_its_keyword() {
    let needing = |member| json!({"required": ["a"], "properties": {"a": member}});
    let tenfold = json!({"type": "array", "minItems": 10, "items": {"$ref": "#/properties/a"}});
    let hopeless = [
        (needing(json!({"type": "object", "$ref": "#"})), "`$ref`"),
        (needing(tenfold), "`$ref`"),
        (json!({"allOf": [{"$ref": "#"}]}), "circle"),
        (needing(json!({"$ref": "https://elsewhere.invalid/a"})), "fetches no schema"),
        (needing(json!({"type": "string", "minLength": 1e12})), "`minLength`"),
        (needing(json!({"type": "array", "minItems": 1e12, "items": {"const": 1}})), "`minItems`"),
        (needing(json!({"type": "string", "pattern": r"^((\w*)*)*\1!$"})), "`pattern`"),
        (needing(json!({"type": "string", "pattern": "^(a{100}){100}b$"})), "`pattern`"),
        (needing(json!({"type": "integer", "minimum": 2, "maximum": 1})), "`minimum`"),
        (needing(json!({"not": {}})), "`not`"),
    ];
    for (schema, reason) in hopeless {
        let refusal = sample::varied_arguments(&schema, 1).unwrap_err();
        assert!(refusal.contains(reason), "{schema}: {refusal}");
    }
}

#[test]
fn a_schema_that_branches_at_every_level_gives_values_of_bounded_size() {
    let sum = json!({"type": "array", "minItems": 3, "items": {"$ref": "#"}});
    let schema = Schema::new(&json!({"anyOf": [sum, {"type": "null"}]})).unwrap();
    let values = draws(schema.valid(Style::Extremes), 30);
    assert_eq!(values.len(), 30);
    assert!(values.iter().all(|value| value.to_string().len() < 1 << 20));
}
