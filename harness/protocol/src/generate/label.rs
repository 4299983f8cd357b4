//! What the validator says of a value.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, JsonTypeSet, ValidationError};
use serde_json::Value;

use super::Schema;

/// Words that some libraries read as a boolean or a number.
const CONVERTIBLE: &[&str] =
    &["true", "false", "t", "f", "yes", "no", "y", "n", "on", "off", "null", "none", "nan", "inf", "infinity"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Label {
    Valid,
    /// It breaks exactly one constraint.
    Breaks {
        keyword: String,
        /// Where and how.
        detail: String,
        /// No default and no coercion makes sense of it.
        must_be_refused: bool,
    },
    /// It breaks several, or only a `format`, which a server may or may not assert.
    Unclear,
}

impl Schema {
    pub fn label_as_sent(&self, value: &Value) -> Label {
        if self.validator.is_valid(value) {
            let meets_formats = self.with_formats.as_ref().is_none_or(|strict| strict.is_valid(value));
            return if meets_formats { Label::Valid } else { Label::Unclear };
        }
        let mut errors = self.validator.errors(value);
        match (errors.next(), errors.next()) {
            (Some(error), None) if !matches!(error.kind(), Kind::BacktrackLimitExceeded { .. }) => Label::Breaks {
                keyword: error.kind().keyword().to_owned(),
                detail: crate::schema::explain(&error),
                must_be_refused: match error.kind() {
                    Kind::Required { property } => !property.as_str().is_some_and(|name| self.may_be_absent(name)),
                    _ => expected_types(&error).is_some_and(|types| !is_coercible(error.instance(), types)),
                },
            },
            _ => Label::Unclear,
        }
    }

    /// Some libraries list a member as required although they fill it in, or take its absence for `null`.
    fn may_be_absent(&self, name: &str) -> bool {
        let takes_null = |id: usize| {
            let node = &self.nodes[id];
            !node.excluded.has(super::kinds::Kind::Null) && node.all.is_empty() && node.options.is_none()
        };
        let mut declared = self.nodes.iter().flat_map(|node| &node.properties).filter(|(known, _)| known == name);
        declared.any(|&(_, id)| self.nodes[id].has_default || takes_null(id))
    }
}

/// The types that would have done, if the type is all that is wrong.
fn expected_types(error: &ValidationError) -> Option<JsonTypeSet> {
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(one) } => Some(JsonTypeSet::empty().insert(*one)),
        Kind::Type { kind: TypeKind::Multiple(several) } => Some(*several),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            context.iter().try_fold(JsonTypeSet::empty(), |all, errors| {
                let own = errors.iter().filter(|own| own.instance_path() == error.instance_path());
                Some(own.filter_map(expected_types).next()?.iter().fold(all, JsonTypeSet::insert))
            })
        }
        _ => None,
    }
}

/// Whether a lenient server could read `value` as one of `types`.
fn is_coercible(value: &Value, types: JsonTypeSet) -> bool {
    let takes = |kind| types.contains(kind);
    match value {
        _ if takes(JsonType::Array) => true,
        Value::Null => true,
        Value::Bool(_) | Value::Number(_) => {
            types.iter().any(|kind| !matches!(kind, JsonType::Object | JsonType::Null))
        }
        Value::String(text) => {
            let is_word = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphabetic());
            !is_word || CONVERTIBLE.contains(&text.to_ascii_lowercase().as_str())
        }
        Value::Array(items) => items.len() < 2,
        Value::Object(members) => members.is_empty(),
    }
}
