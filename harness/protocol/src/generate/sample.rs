//! Plain, harmless values, for calls that only need to be valid.

use serde_json::{Map, Value};

use super::{Schema, Style, random};
use crate::harmless::in_folder;

/// A value that `schema` accepts, with required members only. Free text is `{unique}`, for the caller to fill.
pub fn value_for(schema: &Value) -> Option<Value> {
    values(&Schema::new(schema).ok()?, Style::Sample, 1).ok()?.pop()
}

/// As [`value_for`], for a tool's inputSchema.
pub fn arguments_for(schema: &Value) -> Option<Map<String, Value>> {
    values(&Schema::of_arguments(schema).ok()?, Style::Sample, 1).ok()?.pop()?.as_object().cloned()
}

/// `count` sets of arguments for a tool's inputSchema. The error names the keyword that stopped it.
pub fn varied_arguments(schema: &Value, count: usize) -> Result<Vec<Value>, String> {
    values(&Schema::of_arguments(schema)?, Style::Plain, count)
}

fn values(schema: &Schema, style: Style, count: usize) -> Result<Vec<Value>, String> {
    let (absent_folder, mut runner) = (std::env::temp_dir().join("mcpgrill-scratch"), random::runner(0, ""));
    let mut value = || {
        let drawn = schema.valid(style).generate(&mut runner)?;
        Ok(in_folder(&drawn.value, &absent_folder.to_string_lossy()).into_owned())
    };
    (0..count).map(|_| value()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
    fn a_suggested_path_or_address_is_not_taken() {
        let properties =
            json!({"path": {"examples": ["/srv/orders.db"]}, "url": {"default": "https://shop.internal/"}});
        let sample = value_for(&json!({"properties": properties, "required": ["path", "url"]}));
        assert_eq!(sample, Some(json!({"path": "{unique}", "url": "https://example.invalid/"})));
    }

    #[test]
    fn an_endless_or_unmet_schema_gives_nothing() {
        assert_eq!(
            arguments_for(&json!({"required": ["a"], "properties": {"a": {"type": "object", "$ref": "#"}}})),
            None
        );
        assert_eq!(value_for(&json!({"type": "string", "minLength": 2, "maxLength": 1})), None);
    }
}
