//! Fitting a schema to a client that knows only some keywords, and takes only so many bytes.

use serde_json::{Value, json};

use crate::references::{definition, prune};
use crate::walk::{BRANCHES, DEFINITIONS, defers, edit_children, has_any, implied_type, is_known_type, type_names};

/// From this depth on, a schema that is still too large keeps only plain values.
const SHALLOW: usize = 3;

/// `root` with only the `kept` keywords, and with a type, `items` and `properties` wherever they are due.
pub fn keep(root: &Value, kept: &[String]) -> Value {
    let mut root = root.clone();
    if root["properties"].is_null() {
        root["properties"] = json!({});
    }
    reduce(&mut root, kept);
    prune(&mut root);
    root
}

fn reduce(schema: &mut Value, kept: &[String]) {
    if schema.is_boolean() {
        *schema = json!({"type": "string"});
    }
    let mut types = Vec::from_iter(type_names(schema).filter(|name| is_known_type(name)).map(str::to_owned));
    let needs_a_type = types.is_empty() && !defers(schema);
    types.extend(needs_a_type.then(|| implied_type(schema)).flatten().map(str::to_owned));
    let Some(keywords) = schema.as_object_mut() else { return };
    if needs_a_type && types.is_empty() {
        return keywords.clear();
    }
    if let Some(only) = keywords.remove("const") {
        keywords.insert("enum".to_owned(), json!([only]));
    }
    for name in &types {
        match name.as_str() {
            "object" => drop(keywords.entry("properties").or_insert_with(|| json!({}))),
            "array" => drop(keywords.entry("items").or_insert_with(|| json!({"type": "string"}))),
            _ => {}
        }
    }
    keywords.retain(|keyword, value| !value.is_null() && kept.contains(keyword));
    match &types[..] {
        [] => {}
        [only] => schema["type"] = json!(only),
        several => schema["type"] = json!(several),
    }
    edit_children(schema, &mut |holder, child| {
        if !(holder == "additionalProperties" && child.is_boolean()) {
            reduce(child, kept);
        }
    });
}

/// Gives up descriptions, then definitions, then deep parts, then branches, until `root` takes at most `bytes`.
pub fn shrink(root: &Value, bytes: usize) -> Value {
    let steps: [fn(&mut Value); 4] = [
        remove_descriptions,
        |root| {
            empty_where(root, 0, &|schema, _| definition(&schema["$ref"]).is_some());
            root.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| !DEFINITIONS.contains(&key.as_str())));
        },
        |root| {
            let has_parts = |schema: &Value| has_any(schema, &["properties", "additionalProperties", "items"]);
            empty_where(root, 0, &|schema, depth| depth >= SHALLOW && (has_parts(schema) || defers(schema)));
        },
        |root| empty_where(root, 0, &|schema, _| has_any(schema, &BRANCHES)),
    ];
    let mut root = root.clone();
    for step in steps {
        if root.to_string().len() > bytes {
            step(&mut root);
        }
    }
    root
}

fn remove_descriptions(schema: &mut Value) {
    schema.as_object_mut().into_iter().for_each(|keywords| drop(keywords.remove("description")));
    edit_children(schema, &mut |_, child| remove_descriptions(child));
}

fn empty_where(schema: &mut Value, depth: usize, is_emptied: &dyn Fn(&Value, usize) -> bool) {
    if is_emptied(schema, depth) {
        *schema = json!({});
    }
    edit_children(schema, &mut |_, child| empty_where(child, depth + 1, is_emptied));
}
