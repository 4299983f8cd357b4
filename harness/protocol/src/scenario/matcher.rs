//! What is expected of one value.

use std::borrow::Cow;
use std::cmp::Ordering;

use regex::Regex;
use serde_json::Value;

use super::values::Held;
use super::{Scope, Template, Values};
use crate::{argument, text};

const KEYS: [&str; 12] = [
    "equals",
    "equals_json",
    "subset",
    "contains",
    "matches",
    "min",
    "max",
    "above",
    "below",
    "length",
    "exists",
    "not",
];
const SHOWN_BYTES: usize = 400;

#[derive(Debug, Clone)]
pub enum Matcher {
    Equals(Template),
    /// An object has at least these members, and an array at least these items, at any depth.
    Subset(Template),
    /// A string holds this text, or an array an item of which this is a subset.
    Contains(Template),
    Matches(Regex),
    /// The words for it, and how a number may compare with the bound.
    Bound(&'static str, fn(Ordering) -> bool, Template),
    Length(Box<Self>),
    Exists(bool),
    Not(Box<Self>),
    All(Vec<Self>),
}

impl Matcher {
    /// A table holds conditions, and any other value means `equals`.
    pub fn parse(written: &Value, scope: &Scope) -> Result<Self, String> {
        let Value::Object(conditions) = written else { return Template::parse(written, scope).map(Self::Equals) };
        let all: Vec<_> =
            conditions.iter().map(|(key, it)| Self::condition(key, it, scope)).collect::<Result<_, _>>()?;
        if all.is_empty() {
            return Err("an empty table expects nothing; write { equals = {} } or { exists = true }".to_owned());
        }
        Ok(<[Self; 1]>::try_from(all).map_or_else(Self::All, |[only]| only))
    }

    fn condition(key: &str, value: &Value, scope: &Scope) -> Result<Self, String> {
        let template = || Template::parse(value, scope);
        let bound = |words, allows| match template()? {
            limit @ (Template::Fixed(Value::Number(_)) | Template::Whole(..)) => Ok(Self::Bound(words, allows, limit)),
            _ => Err(format!("`{key}` takes a number")),
        };
        match key {
            "equals" => template().map(Self::Equals),
            "equals_json" => {
                let json = value.as_str().and_then(|json| serde_json::from_str(json).ok());
                Template::parse(&json.ok_or("`equals_json` takes JSON text, such as \"null\"")?, scope)
                    .map(Self::Equals)
            }
            "subset" => template().map(Self::Subset),
            "contains" => template().map(Self::Contains),
            "matches" => Self::pattern(value.as_str().ok_or("`matches` takes a string")?).map(Self::Matches),
            "min" => bound("at least", Ordering::is_ge),
            "max" => bound("at most", Ordering::is_le),
            "above" => bound("above", Ordering::is_gt),
            "below" => bound("below", Ordering::is_lt),
            "length" => Ok(Self::Length(Box::new(Self::parse(value, scope)?))),
            "exists" => Ok(Self::Exists(value.as_bool().ok_or("`exists` takes true or false")?)),
            "not" => Ok(Self::Not(Box::new(Self::parse(value, scope)?))),
            _ => {
                let near = text::nearest(key, KEYS).map(|near| format!("did you mean `{near}`?"));
                let advice = near.unwrap_or_else(|| format!("the keys here are {}.", KEYS.join(", ")));
                Err(format!("unknown key `{key}`; {advice} To compare with an object, write {{ equals = {{ … }} }}"))
            }
        }
    }

    pub fn pattern(text: &str) -> Result<Regex, String> {
        let cause = |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Regex::new(text).map_err(|error| format!("`{text}` is no regular expression: {}", cause(error)))
    }

    /// `None` is a value that is not there. It meets nothing but `exists = false`, so a mistyped path cannot pass.
    pub fn holds(&self, found: Option<&Value>, values: &Values) -> bool {
        match (self, found) {
            (Self::Exists(wanted), _) => *wanted == found.is_some(),
            (Self::All(all), _) => all.iter().all(|it| it.holds(found, values)),
            (_, None) => false,
            (Self::Not(inner), _) => !inner.holds(found, values),
            (Self::Equals(expected), Some(found)) => agrees(expected, found, true, values),
            (Self::Subset(expected), Some(found)) => agrees(expected, found, false, values),
            (Self::Contains(part), Some(Value::String(text))) => text.contains(&*part.text(values)),
            (Self::Contains(item), Some(Value::Array(items))) => items.iter().any(|it| agrees(item, it, false, values)),
            (Self::Contains(_), _) => false,
            (Self::Matches(pattern), Some(found)) => pattern.is_match(&plain(found)),
            (Self::Bound(_, allows, limit), Some(found)) => {
                argument::literal(&limit.text(values)).and_then(|limit| order(found, &limit)).is_some_and(allows)
            }
            (Self::Length(inner), Some(found)) => length(found).is_some_and(|n| inner.holds(Some(&n.into()), values)),
        }
    }

    /// For a path that can select several values. What is about a list is held against the list of them. The rest
    /// must hold for each, and there must be one.
    pub(super) fn holds_for_all(&self, found: &[&Value], values: &Values) -> bool {
        match self {
            Self::Exists(_) => self.holds(found.first().copied(), values),
            Self::All(all) => all.iter().all(|it| it.holds_for_all(found, values)),
            _ if self.is_about_a_list() => self.holds(Some(&found.iter().copied().cloned().collect()), values),
            _ => !found.is_empty() && found.iter().all(|it| self.holds(Some(it), values)),
        }
    }

    fn is_about_a_list(&self) -> bool {
        match self {
            Self::Equals(expected) | Self::Subset(expected) => matches!(expected, Template::Array(_)),
            Self::Not(inner) => inner.is_about_a_list(),
            other => matches!(other, Self::Length(_) | Self::Contains(_)),
        }
    }

    /// Words that follow "is".
    pub fn describe(&self, values: &Values) -> String {
        let shown = |template: &Template| match template {
            Template::Whole(slot, _) if let Some(Held::Untyped(cell)) = values.get(*slot) => cell.clone(),
            _ => sketch(&template.fill(values)),
        };
        match self {
            Self::Equals(expected) => shown(expected),
            Self::Subset(expected) => format!("a superset of {}", shown(expected)),
            Self::Contains(part) => format!("something that contains {}", shown(part)),
            Self::Matches(pattern) => format!("a match of /{pattern}/"),
            Self::Bound(words, _, limit) => format!("{words} {}", shown(limit)),
            Self::Length(inner) => format!("of length {}", inner.describe(values)),
            Self::Exists(wanted) => if *wanted { "present" } else { "absent" }.to_owned(),
            Self::Not(inner) => format!("not {}", inner.describe(values)),
            Self::All(all) => Vec::from_iter(all.iter().map(|it| it.describe(values))).join(" and "),
        }
    }

    /// What came, in words that follow "is".
    pub fn describe_found(&self, found: &Value) -> String {
        match (self, length(found)) {
            (Self::Length(_), Some(length)) => format!("of length {length}: {}", sketch(found)),
            _ => sketch(found),
        }
    }
}

pub(super) fn sketch(value: &Value) -> String {
    text::clip(&value.to_string(), SHOWN_BYTES)
}

/// A string without its quotes, and any other value as JSON.
pub(super) fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

fn length(value: &Value) -> Option<usize> {
    let of_text = || value.as_str().map(|text| text.chars().count());
    value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len())).or_else(of_text)
}

/// Integers are compared as such, since large ids differ in digits that a float drops.
fn order(a: &Value, b: &Value) -> Option<Ordering> {
    let (a, b) = (a.as_number()?, b.as_number()?);
    a.as_i128().zip(b.as_i128()).map(|(a, b)| a.cmp(&b)).or_else(|| a.as_f64()?.partial_cmp(&b.as_f64()?))
}

fn agrees(expected: &Template, found: &Value, is_exact: bool, values: &Values) -> bool {
    let same = |expected: &Value| order(expected, found).map_or_else(|| expected == found, Ordering::is_eq);
    let inner = |expected, found| agrees(expected, found, is_exact, values);
    match (expected, found) {
        (Template::Fixed(expected), _) => same(expected),
        (Template::Whole(slot, _), _) => match (values.get(*slot), found) {
            (Some(Held::Json(expected)), _) => same(expected),
            (Some(Held::Untyped(cell)), Value::String(text)) => cell == text,
            (Some(Held::Untyped(cell)), _) => argument::literal(cell).is_some_and(|expected| same(&expected)),
            (None, _) => false,
        },
        (Template::Text(_), Value::String(text)) => expected.text(values) == *text,
        (Template::Array(wanted), Value::Array(items)) if is_exact => {
            wanted.len() == items.len() && wanted.iter().zip(items).all(|(wanted, item)| inner(wanted, item))
        }
        (Template::Array(wanted), Value::Array(items)) => {
            wanted.iter().all(|one| items.iter().any(|it| inner(one, it)))
        }
        (Template::Object(wanted), Value::Object(members)) => {
            (!is_exact || wanted.len() == members.len())
                && wanted.iter().all(|(name, wanted)| members.get(name).is_some_and(|member| inner(wanted, member)))
        }
        _ => false,
    }
}
