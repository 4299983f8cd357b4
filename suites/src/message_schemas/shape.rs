//! The vocabulary in which messages are described, and its translation to JSON Schema.

use serde_json::Map;

use crate::prelude::*;

#[derive(Debug, Clone, Copy)]
pub(super) enum Shape {
    Any,
    Text,
    Flag,
    Integer,
    Number,
    Null,
    /// An integer of zero or more.
    Count,
    /// A number from 0 to 1.
    Fraction,
    /// One of these strings.
    Word(&'static [&'static str]),
    List(&'static Shape),
    /// An object whose members all have one shape.
    Table(&'static Shape),
    /// An object, which may also have members that are not named here.
    Object(&'static [Part]),
    /// An object in which the member with this name says which case it is.
    Tagged(&'static str, &'static [Part]),
    Either(&'static [Part]),
    All(&'static [Shape]),
}

pub(super) const OBJECT: Shape = Shape::Object(&[]);
pub(super) const TEXTS: Shape = Shape::List(&Shape::Text);

/// A member of an object, or one case among several.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    name: &'static str,
    shape: Shape,
    is_required: bool,
    is_apart: bool,
    since: Revision,
    until: Option<Revision>,
}

pub(super) const fn optional(name: &'static str, shape: Shape) -> Part {
    Part { name, shape, is_required: false, is_apart: false, since: V2024_11_05, until: None }
}

pub(super) const fn required(name: &'static str, shape: Shape) -> Part {
    Part { is_required: true, ..optional(name, shape) }
}

pub(super) const fn case(name: &'static str, shape: Shape) -> Part {
    optional(name, shape)
}

impl Part {
    pub const fn since(self, since: Revision) -> Self {
        Self { since, ..self }
    }

    /// `last` still has it.
    pub const fn until(self, last: Revision) -> Self {
        Self { until: Some(last), ..self }
    }

    pub const fn only(self, revision: Revision) -> Self {
        self.since(revision).until(revision)
    }

    /// A narrower check judges this member.
    pub const fn apart(self) -> Self {
        Self { is_apart: true, ..self }
    }
}

/// Which parts a schema is made of.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scope {
    pub revision: Revision,
    pub with_apart: bool,
}

impl Scope {
    fn select(self, parts: &'static [Part]) -> impl Iterator<Item = &'static Part> {
        parts.iter().filter(move |part| {
            let is_current = part.since <= self.revision && part.until.is_none_or(|last| self.revision <= last);
            is_current && (self.with_apart || !part.is_apart)
        })
    }
}

impl Shape {
    pub fn to_schema(self, scope: Scope) -> Value {
        match self {
            Self::Any => json!({}),
            Self::Text => json!({"type": "string"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Number => json!({"type": "number"}),
            Self::Null => json!({"type": "null"}),
            Self::Count => json!({"type": "integer", "minimum": 0}),
            Self::Fraction => json!({"type": "number", "minimum": 0, "maximum": 1}),
            Self::Word(words) => json!({"enum": words}),
            Self::List(item) => json!({"type": "array", "items": item.to_schema(scope)}),
            Self::Table(member) => json!({"type": "object", "additionalProperties": member.to_schema(scope)}),
            Self::Object(members) => object(members, scope),
            Self::Tagged(tag, cases) => tagged(tag, cases, scope),
            Self::Either(cases) => {
                json!({"anyOf": Value::from_iter(scope.select(cases).map(|case| case.shape.to_schema(scope)))})
            }
            Self::All(shapes) => json!({"allOf": Value::from_iter(shapes.iter().map(|shape| shape.to_schema(scope)))}),
        }
    }
}

fn object(members: &'static [Part], scope: Scope) -> Value {
    let properties = scope.select(members).map(|member| (member.name.to_owned(), member.shape.to_schema(scope)));
    let required = scope.select(members).filter(|member| member.is_required).map(|member| member.name);
    json!({"type": "object", "properties": Map::from_iter(properties), "required": Value::from_iter(required)})
}

/// Conditions in place of `anyOf`, so that an error points into the case that was meant.
fn tagged(tag: &str, cases: &'static [Part], scope: Scope) -> Value {
    let names = Value::from_iter(scope.select(cases).map(|case| case.name));
    let conditions = scope.select(cases).map(|case| {
        json!({"if": {"required": [tag], "properties": {tag: {"const": case.name}}}, "then": case.shape.to_schema(scope)})
    });
    json!({"type": "object", "required": [tag], "properties": {tag: {"enum": names}}, "allOf": Value::from_iter(conditions)})
}
