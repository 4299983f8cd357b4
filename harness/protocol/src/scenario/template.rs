//! JSON with placeholders in its strings.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::values::{Held, Scope, Slot, Values};
use crate::argument::{self, Types};

#[derive(Debug, Clone)]
pub enum Template {
    Fixed(Value),
    /// A string that is one placeholder. It keeps a captured value's type, and gives a cell one of these.
    Whole(Slot, Types),
    /// A string of several pieces, which are fixed strings and placeholders.
    Text(Vec<Self>),
    Array(Vec<Self>),
    Object(Vec<(String, Self)>),
}

impl Template {
    pub fn parse(value: &Value, scope: &Scope) -> Result<Self, String> {
        let member = |(name, value): (&String, &Value)| Ok((name.clone(), Self::parse(value, scope)?));
        Ok(match value {
            Value::String(text) => Self::parse_text(text, scope)?,
            Value::Array(items) => {
                Self::Array(items.iter().map(|it| Self::parse(it, scope)).collect::<Result<_, _>>()?)
            }
            Value::Object(members) => Self::Object(members.iter().map(member).collect::<Result<_, String>>()?),
            plain => Self::Fixed(plain.clone()),
        })
    }

    /// Braces around anything but a name are text, as in JSON or a pattern.
    pub fn parse_text(mut rest: &str, scope: &Scope) -> Result<Self, String> {
        let (mut pieces, mut fixed, mut escaped) = (Vec::new(), String::new(), 0);
        while let Some(first) = rest.chars().next() {
            let braced = rest.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            rest = match braced {
                _ if rest.starts_with("{{") || (escaped > 0 && rest.starts_with("}}")) => {
                    escaped += if first == '{' { 1 } else { -1 };
                    fixed.push(first);
                    &rest[2..]
                }
                Some((name, after)) if let Some(slot) = scope.find(name) => {
                    pieces.extend((!fixed.is_empty()).then(|| Self::Fixed(std::mem::take(&mut fixed).into())));
                    pieces.push(Self::Whole(slot, Types::default()));
                    after
                }
                Some((name, after)) if is_name(name) => {
                    fixed.pop().filter(|last| *last == '$').ok_or_else(|| scope.unknown(name))?;
                    fixed += &(scope.environment)(name)?;
                    after
                }
                _ => {
                    fixed.push(first);
                    &rest[first.len_utf8()..]
                }
            };
        }
        pieces.extend((!fixed.is_empty() || pieces.is_empty()).then(|| Self::Fixed(fixed.into())));
        Ok(<[Self; 1]>::try_from(pieces).map_or_else(Self::Text, |[only]| only))
    }

    /// A string, whatever the type of its placeholders.
    pub fn into_text(self) -> Self {
        if matches!(self, Self::Whole(..)) { Self::Text(vec![self]) } else { self }
    }

    /// A placeholder that has no value gives null.
    pub fn fill(&self, values: &Values) -> Value {
        serde_json::to_value(Filled(self, values)).unwrap_or_default()
    }

    /// Appends the JSON text of [`Self::fill`], and builds no tree.
    pub fn write(&self, values: &Values, json: &mut Vec<u8>) {
        // Neither a vector nor a map with string keys can fail.
        let _ = serde_json::to_writer(json, &Filled(self, values));
    }

    /// As [`Self::fill`], but a string has no quotes.
    pub fn text<'a>(&'a self, values: &'a Values) -> Cow<'a, str> {
        match self {
            Self::Fixed(Value::String(text)) => text.into(),
            Self::Text(pieces) => pieces.iter().map(|piece| piece.text(values)).collect::<String>().into(),
            Self::Whole(slot, _)
                if let Some(Held::Untyped(text) | Held::Json(Value::String(text))) = values.get(*slot) =>
            {
                text.into()
            }
            other => other.fill(values).to_string().into(),
        }
    }

    /// Whether each placeholder has a value. A clean-up step may lack what a failed step was to capture.
    pub fn is_ready(&self, values: &Values) -> bool {
        self.find(&|slot, _| values.get(slot).is_none().then_some(())).is_none()
    }

    pub fn is_fixed(&self) -> bool {
        self.find(&|_, _| Some(())).is_none()
    }

    pub(super) fn uses(&self, wanted: Slot) -> bool {
        self.find(&|slot, _| (slot == wanted).then_some(())).is_some()
    }

    /// Why a cell of `row` cannot take the type that its place asks for.
    pub(super) fn misfit(&self, row: &Values) -> Option<String> {
        self.find(&|slot, types| if let Held::Untyped(text) = row.get(slot)? { types.read(text).err() } else { None })
    }

    pub(super) fn fit_to(&mut self, schema: &Value, root: &Value) {
        match self {
            Self::Whole(_, types) => *types = Types::of(schema, root),
            Self::Array(items) => items.iter_mut().for_each(|it| it.fit_to(argument::inner(schema, None, root), root)),
            Self::Object(members) => {
                members.iter_mut().for_each(|(name, it)| it.fit_to(argument::inner(schema, Some(name), root), root));
            }
            Self::Fixed(_) | Self::Text(_) => {}
        }
    }

    pub(super) fn member_mut(&mut self, wanted: &str) -> Option<&mut Self> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().find(|(name, _)| name == wanted).map(|(_, member)| member)
    }

    fn find<T>(&self, look: &impl Fn(Slot, &Types) -> Option<T>) -> Option<T> {
        match self {
            Self::Fixed(_) => None,
            Self::Whole(slot, types) => look(*slot, types),
            Self::Text(inner) | Self::Array(inner) => inner.iter().find_map(|it| it.find(look)),
            Self::Object(members) => members.iter().find_map(|(_, it)| it.find(look)),
        }
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
}

/// What a scenario file writes to mean just `text`.
pub fn escape(text: &str) -> String {
    let mut open = 0;
    let double = |c: char| {
        let is_doubled = c == '{' || (c == '}' && open > 0);
        open += i32::from(is_doubled) * if c == '{' { 1 } else { -1 };
        std::iter::repeat_n(c, 1 + usize::from(is_doubled))
    };
    text.chars().flat_map(double).collect()
}

struct Filled<'a>(&'a Template, &'a Values);

impl Serialize for Filled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(template, values) = *self;
        match template {
            Template::Fixed(value) => value.serialize(serializer),
            Template::Whole(slot, types) => match values.get(*slot) {
                Some(Held::Json(value)) => value.serialize(serializer),
                Some(Held::Untyped(text)) => types.read(text).unwrap_or_else(|_| text[..].into()).serialize(serializer),
                None => serializer.serialize_none(),
            },
            Template::Text(_) => serializer.serialize_str(&template.text(values)),
            Template::Array(items) => serializer.collect_seq(items.iter().map(|item| Self(item, values))),
            Template::Object(members) => serializer.collect_map(members.iter().map(|(k, it)| (k, Self(it, values)))),
        }
    }
}
