//! Reading text, from a command line or a spreadsheet, as the type that an argument's schema asks for.

use serde_json::Value;

use crate::text;

/// Bounds the references and alternatives that are followed.
const MOST_VISITED: usize = 64;
const NAMES_BYTES: usize = 200;

/// The JSON types that a schema allows. None are known for a schema that names none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Types(Vec<&'static str>);

/// `schema`, and the schemas that it refers to within `root` or offers as alternatives.
pub fn variants<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let (mut found, mut waiting) = (Vec::new(), vec![schema]);
    while let Some(next) = waiting.pop().filter(|_| found.len() < MOST_VISITED) {
        waiting.extend(next["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)));
        waiting.extend(["anyOf", "oneOf", "allOf"].iter().filter_map(|key| next[key].as_array()).flatten().rev());
        found.push(next);
    }
    found
}

/// The schema of an object's member, or with no `name` of an array's items.
pub fn inner<'a>(schema: &'a Value, name: Option<&str>, root: &'a Value) -> &'a Value {
    let within = |variant: &'a Value| name.map_or(variant.get("items"), |name| variant["properties"].get(name));
    variants(schema, root).into_iter().find_map(within).unwrap_or(&Value::Null)
}

/// Says so if `schema` names its arguments and `name` is not among them.
pub fn unknown(name: &str, schema: &Value) -> Option<String> {
    let takes_any = !matches!(schema["additionalProperties"], Value::Null | Value::Bool(false));
    let known =
        schema["properties"].as_object().filter(|_| inner(schema, Some(name), schema).is_null() && !takes_any)?;
    let names = || known.keys().map(String::as_str);
    let advice = match text::nearest(name, names()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "it takes none".to_owned(),
        None => format!("it takes {}", text::clip(&Vec::from_iter(names()).join(", "), NAMES_BYTES)),
    };
    Some(format!("the tool has no argument `{name}`; {advice}"))
}

impl Types {
    pub fn of(schema: &Value, root: &Value) -> Self {
        let variants = variants(schema, root);
        let allows = |variant: &Value, name: &str| match &variant["type"] {
            Value::Null => {
                let listed = variant["enum"].as_array().into_iter().flatten();
                listed.chain(variant.get("const")).any(|value| is_of(value, name))
            }
            Value::Array(names) => names.iter().any(|it| it == name),
            one => one == name,
        };
        let all = ["string", "integer", "number", "boolean", "array", "object", "null"].into_iter();
        Self(all.filter(|name| variants.iter().any(|variant| allows(variant, name))).collect())
    }

    pub fn names(&self) -> &[&'static str] {
        &self.0
    }

    /// `text` stays text wherever a string may stand, so that `007` keeps its zeros.
    pub fn read(&self, text: &str) -> Result<Value, String> {
        if self.0.is_empty() || self.0.contains(&"string") {
            return Ok(text.into());
        }
        let value = literal(text).filter(|value| self.0.iter().any(|name| is_of(value, name)));
        value.ok_or_else(|| match (text.trim(), self.0.join(" or ")) {
            ("", types) => format!("an empty value is no {types}"),
            (_, types) => format!("`{text}` is no {types} as JSON writes it"),
        })
    }
}

/// The JSON in `text`. Spreadsheets write `TRUE`, and nothing for null.
pub fn literal(text: &str) -> Option<Value> {
    match text.trim() {
        "" => Some(Value::Null),
        word if word.eq_ignore_ascii_case("true") => Some(true.into()),
        word if word.eq_ignore_ascii_case("false") => Some(false.into()),
        json => serde_json::from_str(json).ok(),
    }
}

fn is_of(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && number.as_f64().is_some_and(|n| n % 1. == 0.),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_takes_the_type_of_its_schema() {
        let root = json!({"$defs": {"count": {"type": "integer"}, "circle": {"$ref": "#/$defs/circle"}}});
        let read = |schema: Value, text| Types::of(&schema, &root).read(text);
        assert_eq!(read(json!({"type": "string"}), "007"), Ok(json!("007")));
        assert_eq!(read(json!({"anyOf": [{"$ref": "#/$defs/count"}, {"type": "null"}]}), "7"), Ok(json!(7)));
        assert_eq!(read(json!({"type": "boolean"}), "TRUE"), Ok(json!(true)));
        assert_eq!(read(json!({"enum": [1, 2]}), "2"), Ok(json!(2)));
        assert_eq!(read(json!({"$ref": "#/$defs/circle"}), "7"), Ok(json!("7")));
        assert_eq!(read(json!({"type": "number"}), "1,5"), Err("`1,5` is no number as JSON writes it".to_owned()));
    }
}
