//! One plain value for a schema, for calls that only need to be valid.

use serde_json::{Map, Value, json};

use crate::{marker, schema};

/// How many schemas one value may visit, which ends cyclic and exponential ones.
const STEPS: usize = 300;
const LONGEST: u64 = 1000;

/// A value that `schema` accepts, with required members only. Free text is `{unique}`, for the caller to fill.
pub fn value_for(schema: &Value) -> Option<Value> {
    let value = Sampler { root: schema, steps: STEPS }.value(schema)?;
    let as_sent = marker::fill(&value, marker::PLACEHOLDER, &marker::new());
    schema::compile(schema).ok()?.is_valid(&as_sent).then_some(value)
}

struct Sampler<'a> {
    root: &'a Value,
    steps: usize,
}

impl Sampler<'_> {
    fn value(&mut self, schema: &Value) -> Option<Value> {
        self.steps = self.steps.checked_sub(1)?;
        let given = [&schema["const"], &schema["examples"][0], &schema["default"], &schema["enum"][0]];
        if let Some(value) = given.into_iter().find(|value| !value.is_null()) {
            return Some(value.clone());
        }
        if let Some(reference) = schema["$ref"].as_str() {
            return self.value(self.root.pointer(reference.strip_prefix('#')?)?);
        }
        if schema.get("properties").is_none()
            && let Some(branch) = ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| schema[keyword].get(0))
        {
            return self.value(branch);
        }
        let implied = if schema.get("properties").is_some() { "object" } else { "string" };
        match schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or(implied) {
            "object" => self.object(schema),
            "array" => self.array(schema),
            "integer" | "number" => Some(number(schema)),
            "boolean" => Some(json!(false)),
            "null" => Some(Value::Null),
            _ => Some(string(schema).into()),
        }
    }

    fn array(&mut self, schema: &Value) -> Option<Value> {
        let leading = schema["prefixItems"].as_array().or(schema["items"].as_array()).into_iter().flatten();
        let items = leading.chain(std::iter::repeat(&schema["items"]));
        items.take(schema["minItems"].as_u64().unwrap_or(0) as usize).map(|item| self.value(item)).collect()
    }

    fn object(&mut self, schema: &Value) -> Option<Value> {
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let members = required.map(|name| Some((name.to_owned(), self.value(&schema["properties"][name])?)));
        members.collect::<Option<Map<_, _>>>().map(Value::Object)
    }
}

fn number(schema: &Value) -> Value {
    let low = schema["minimum"].as_f64().or(schema["exclusiveMinimum"].as_f64().map(|bound| bound + 1.0));
    let high = schema["maximum"].as_f64().or(schema["exclusiveMaximum"].as_f64().map(|bound| bound - 1.0));
    let number = low.unwrap_or(1.0).max(1.0).min(high.unwrap_or(f64::MAX));
    if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
}

fn string(schema: &Value) -> String {
    let formatted = match schema["format"].as_str() {
        Some("uri" | "url" | "uri-reference") => "https://example.invalid/",
        Some("email") => "user@example.invalid",
        Some("hostname") => "example.invalid",
        Some("date") => "2025-01-01",
        Some("date-time") => "2025-01-01T00:00:00Z",
        Some("uuid") => "00000000-0000-4000-8000-000000000000",
        _ => "",
    };
    let shortest = schema["minLength"].as_u64().unwrap_or(0).min(LONGEST);
    let lengths = shortest..=schema["maxLength"].as_u64().unwrap_or(u64::MAX);
    match formatted {
        "" if lengths.contains(&((marker::PREFIX.len() + marker::DIGITS) as u64)) => marker::PLACEHOLDER.to_owned(),
        "" => "a".repeat(shortest.max(1) as usize),
        formatted => formatted.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn required_members_get_valid_values() {
        let schema = json!({
            "type": "object",
            "required": ["text", "count", "id"],
            "properties": {
                "text": {"type": "string"},
                "count": {"$ref": "#/$defs/count"},
                "id": {"type": "string", "pattern": "^A-\\d$", "examples": ["A-1"]},
                "optional": {"type": "string"},
            },
            "$defs": {"count": {"type": "integer", "minimum": 5}},
        });
        assert_eq!(value_for(&schema), Some(json!({"text": "{unique}", "count": 5, "id": "A-1"})));
    }

    #[test]
    fn an_endless_or_unmet_schema_gives_nothing() {
        assert_eq!(value_for(&json!({"required": ["a"], "properties": {"a": {"$ref": "#"}}})), None);
        assert_eq!(value_for(&json!({"type": "string", "pattern": "^A-\\d$"})), None);
    }
}
