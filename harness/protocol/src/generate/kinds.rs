//! Sets of JSON types.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Integer,
    /// A number that need not be whole.
    Number,
    String,
    Array,
    Object,
}

/// Each kind, its name, and the keywords that constrain it.
const KINDS: [(Kind, &str, &[&str]); 7] = [
    (Kind::Null, "null", &[]),
    (Kind::Boolean, "boolean", &[]),
    (Kind::Integer, "integer", &[]),
    (Kind::Number, "number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    (Kind::String, "string", &["minLength", "maxLength", "pattern", "format", "contentEncoding", "contentMediaType"]),
    (
        Kind::Array,
        "array",
        &[
            "items",
            "prefixItems",
            "additionalItems",
            "unevaluatedItems",
            "contains",
            "minContains",
            "maxContains",
            "minItems",
            "maxItems",
            "uniqueItems",
        ],
    ),
    (
        Kind::Object,
        "object",
        &[
            "properties",
            "patternProperties",
            "additionalProperties",
            "unevaluatedProperties",
            "propertyNames",
            "required",
            "minProperties",
            "maxProperties",
            "dependencies",
            "dependentRequired",
            "dependentSchemas",
        ],
    ),
];

impl Kind {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => Self::Integer,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Kinds(u8);

impl Kinds {
    pub fn excluded_by(schema: &Value) -> Self {
        let named = &schema["type"];
        let is_named = |name: &str| named == name || named.as_array().is_some_and(|all| all.iter().any(|n| n == name));
        let admits = |name| named.is_null() || is_named(name) || (name == "integer" && is_named("number"));
        KINDS.iter().filter(|(_, name, _)| schema == false || !admits(name)).map(|(kind, ..)| *kind).collect()
    }

    pub fn hinted_by(schema: &Value) -> Self {
        let is_hinted = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
        KINDS.iter().filter(|(.., keywords)| is_hinted(keywords)).map(|(kind, ..)| *kind).collect()
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, kind: Kind) -> bool {
        self.0 & (1 << kind as u8) != 0
    }

    /// The kinds that are not in the set.
    pub fn others(self) -> impl Iterator<Item = Kind> {
        KINDS.iter().map(|(kind, ..)| *kind).filter(move |kind| !self.has(*kind))
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<T: IntoIterator<Item = Kind>>(kinds: T) -> Self {
        Self(kinds.into_iter().fold(0, |set, kind| set | (1 << kind as u8)))
    }
}
