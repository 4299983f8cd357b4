//! The JSON Schemas that a server publishes, which are not to be trusted.

mod cost;
#[cfg(test)]
mod tests;
mod validity;
mod walk;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde_json::Value;
pub use validity::{Dialect, dangling_reference};
pub use walk::{Subschema, holds_by_name, subschemas};

use crate::text::clip;

const BACKTRACK_LIMIT: usize = 50_000;

/// A schema that judges any value in bounded time and stack.
#[derive(Debug, Clone)]
pub struct Schema {
    validator: Validator,
    /// How deeply a value may nest before judging it could cost too much. `None` if any depth is affordable.
    deepest: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fit {
    Fits,
    /// Where and why the value first breaks the schema.
    Breaks(String),
    /// Why it would cost too much to tell.
    Undecided(String),
}

/// Compiles `schema`, or says why it is refused. Nothing is fetched, and `format` is only a note.
///
/// The dialect is `$schema`, or else the newest one in which the schema is valid.
pub fn compile(schema: &Value) -> Result<Schema, String> {
    build(schema, false)
}

/// As [`compile`], but a value must also have the `format` that the schema names.
pub fn compile_asserting_formats(schema: &Value) -> Result<Schema, String> {
    build(schema, true)
}

fn build(schema: &Value, asserts_formats: bool) -> Result<Schema, String> {
    let draft = match Dialect::of(schema) {
        None => return Err("its $schema is not a dialect that mcpgrill knows".to_owned()),
        Some(named) if schema.get("$schema").is_some() => named.0,
        Some(default) => Dialect::fitting(schema).unwrap_or(default).0,
    };
    let deepest = cost::deepest_affordable(schema, draft)?;
    let options = jsonschema::options()
        .offline()
        .with_draft(draft)
        .should_validate_formats(asserts_formats)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT));
    Ok(Schema { validator: options.build(schema).map_err(|error| explain(&error))?, deepest })
}

impl Schema {
    pub fn fit(&self, value: &Value) -> Fit {
        if self.is_too_deep(value) {
            return Fit::Undecided("the value nests so deeply that the schema's branches multiply".to_owned());
        }
        match self.validator.validate(value) {
            Ok(()) => Fit::Fits,
            Err(error) if matches!(error.kind(), Kind::BacktrackLimitExceeded { .. }) => {
                Fit::Undecided("a pattern in the schema backtracks too much on the value".to_owned())
            }
            Err(error) => Fit::Breaks(explain(&error)),
        }
    }

    /// Whether `value` is known to fit.
    pub fn is_valid(&self, value: &Value) -> bool {
        !self.is_too_deep(value) && self.validator.is_valid(value)
    }

    /// Where and why `value` first breaks the schema, if it is known to.
    pub fn violation(&self, value: &Value) -> Option<String> {
        if let Fit::Breaks(violation) = self.fit(value) { Some(violation) } else { None }
    }

    /// Each constraint that `value` breaks. There are none for a value that is too deep to judge.
    pub fn errors<'a>(&'a self, value: &'a Value) -> impl Iterator<Item = ValidationError<'a>> {
        (!self.is_too_deep(value)).then(|| self.validator.iter_errors(value)).into_iter().flatten()
    }

    pub fn draft(&self) -> Draft {
        self.validator.draft()
    }

    fn is_too_deep(&self, value: &Value) -> bool {
        self.deepest.is_some_and(|deepest| nests_beyond(value, deepest))
    }
}

fn nests_beyond(value: &Value, depth: usize) -> bool {
    let items = value.as_array().into_iter().flatten();
    let mut inner = items.chain(value.as_object().into_iter().flat_map(|members| members.values()));
    inner.any(|inner| depth == 0 || nests_beyond(inner, depth - 1))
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
