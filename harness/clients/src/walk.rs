//! Searching and editing a schema. A place is spelled out only once something is found there.

use mcpgrill_protocol::schema::holds_by_name;
use serde_json::Value;

pub const BRANCHES: [&str; 3] = ["anyOf", "oneOf", "allOf"];
pub const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// Looks at a subschema, which may be a boolean, and at the keyword that holds it.
pub type Test<'a> = &'a dyn Fn(&str, &Value) -> Option<String>;

/// The first thing that `test` finds in `root` or its subschemas, with its place. Nothing under `skipped` is tested.
pub fn find(root: &Value, skipped: &[String], test: Test) -> Option<String> {
    let (steps, found) = find_within("", root, skipped, test)?;
    Some(at(&steps, &found))
}

/// `steps` lead from the place back to the root.
pub fn at(steps: &[String], found: &str) -> String {
    match steps.iter().rev().map(|step| format!("/{step}")).collect::<String>() {
        place if place.is_empty() => format!("at the root: {found}"),
        place => format!("at {place}: {found}"),
    }
}

fn find_within(holder: &str, schema: &Value, skipped: &[String], test: Test) -> Option<(Vec<String>, String)> {
    if let Some(found) = test(holder, schema) {
        return Some((Vec::new(), found));
    }
    schema.as_object()?.iter().find_map(|(keyword, held)| {
        let is_by_name = holds_by_name(keyword).filter(|_| !skipped.contains(keyword))?;
        let within = |schema| find_within(keyword, schema, skipped, test);
        let (key, (mut steps, found)) = match held {
            Value::Object(named) if is_by_name => {
                named.iter().find_map(|(name, it)| within(it).map(|found| (Some(name.clone()), found)))?
            }
            Value::Array(listed) => {
                listed.iter().enumerate().find_map(|(at, it)| within(it).map(|found| (Some(at.to_string()), found)))?
            }
            _ => (None, within(held)?),
        };
        steps.extend(key.into_iter().chain([keyword.clone()]));
        Some((steps, found))
    })
}

/// Gives `edit` each subschema that is written directly within `schema`, with the keyword that holds it.
pub fn edit_children(schema: &mut Value, edit: &mut dyn FnMut(&str, &mut Value)) {
    for (keyword, held) in schema.as_object_mut().into_iter().flatten() {
        match (holds_by_name(keyword), held) {
            (None, _) => {}
            (Some(true), Value::Object(named)) => named.values_mut().for_each(|child| edit(keyword, child)),
            (Some(false), Value::Array(listed)) => listed.iter_mut().for_each(|child| edit(keyword, child)),
            (Some(false), child) => edit(keyword, child),
            (Some(true), _) => {}
        }
    }
}

/// What `type` names, whether it is one name or a list.
pub fn type_names(schema: &Value) -> impl Iterator<Item = &str> {
    let named = &schema["type"];
    named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice).iter().filter_map(Value::as_str)
}

pub fn is_known_type(name: &str) -> bool {
    matches!(name, "string" | "number" | "integer" | "boolean" | "object" | "array" | "null")
}

pub fn has_any(schema: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

/// The type that a schema's other keywords suggest.
pub fn implied_type(schema: &Value) -> Option<&'static str> {
    const HINTS: [(&str, &[&str]); 4] = [
        ("object", &["properties", "required", "additionalProperties"]),
        ("array", &["items", "prefixItems"]),
        ("string", &["enum", "const", "format"]),
        ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    ];
    HINTS.iter().find(|(_, keywords)| has_any(schema, keywords)).map(|(name, _)| *name)
}

/// Whether other schemas say what it is.
pub fn defers(schema: &Value) -> bool {
    schema.get("$ref").is_some() || has_any(schema, &BRANCHES)
}
