//! Compiling the JSON Schemas that a server publishes, which are not to be trusted.

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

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
    let error = validator.validate(value).err()?;
    Some(match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        path => format!("at {path}: {}", error.masked()),
    })
}
