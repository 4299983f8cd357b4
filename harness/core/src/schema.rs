//! Compiling the JSON Schemas that a server publishes, which are not to be trusted.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use crate::text::clip;

const BACKTRACK_LIMIT: usize = 100_000;

/// A validator that fetches nothing and treats `format` as a note. The dialect is `$schema`, or else 2020-12.
pub fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::options()
        .offline()
        .should_validate_formats(false)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT))
        .build(schema)
        .map_err(|error| error.to_string())
}

/// Where and why `value` first breaks the schema.
pub fn violation(validator: &Validator, value: &Value) -> Option<String> {
    validator.validate(value).err().map(|error| explain(&error))
}

/// One line that says where and why. It quotes little of the value, which may be huge or differ between runs.
pub fn explain(error: &ValidationError) -> String {
    let line = match (error.kind(), error.instance_path().as_str()) {
        (Kind::AnyOf { context } | Kind::OneOfNotValid { context }, _) => {
            let mut reasons: Vec<_> = context.iter().filter_map(|errors| errors.first()).take(3).map(explain).collect();
            reasons.dedup();
            reasons.join(", or ")
        }
        (_, "") => error.masked_with(sketch(error)).to_string(),
        (_, path) => format!("at {path}: {}", error.masked_with(sketch(error))),
    };
    clip(&line, 400)
}

fn sketch(error: &ValidationError) -> String {
    match error.instance().as_ref() {
        Value::String(word) if matches!(error.kind(), Kind::Enum { .. }) => Value::from(clip(word, 40)).to_string(),
        Value::String(_) => "a string".to_owned(),
        Value::Number(_) => "a number".to_owned(),
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        plain => plain.to_string(),
    }
}
