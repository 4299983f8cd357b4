//! What a client makes of a tool: the `rewrite` of a profile.

mod branches;
mod names;
mod subset;

use std::borrow::Cow;
use std::sync::LazyLock;

use mcpgrill_protocol::json::any_within;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::observed::Observed;
use crate::offered::Offered;
use crate::references::{self, has_references};
use crate::walk::{DEFINITIONS, has_any};

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Rewrite {
    Name(names::Naming),
    /// NFKC, without invisible and unassigned characters, in the name, the description and the schema.
    NormalizeUnicode,
    CutDescription {
        at: usize,
        mark: String,
    },
    /// Where there is no description, the first text that one of these pointers finds in the listed tool.
    DescriptionFrom(Vec<String>),
    AddProperties,
    AddArguments(Map<String, Value>),
    RemoveRootNulls,
    RemoveRootKeywords(Vec<String>),
    RemoveTitles,
    /// `["string", "null"]` becomes `"string"` beside `"nullable": true`.
    Nullable,
    RemoveUnusedDefinitions,
    InlineReferences,
    MergeRootBranches(branches::Merging),
    KeepKeywords(Vec<String>),
    ShrinkTo(usize),
}

impl Rewrite {
    /// Says for each tool whether it is now different.
    pub fn apply(&self, servers: &[Observed], tools: &mut [&mut Offered]) -> Vec<bool> {
        match self {
            Self::Name(naming) => naming.apply(servers, tools),
            _ => tools.iter_mut().map(|tool| self.apply_to(tool)).collect(),
        }
    }

    fn apply_to(&self, tool: &mut Offered) -> bool {
        let schema = &mut tool.schema;
        match self {
            Self::Name(_) => false,
            Self::NormalizeUnicode => normalize_tool(tool),
            Self::CutDescription { at, mark } => {
                let kept: Vec<_> = tool.description.encode_utf16().take(*at).collect();
                let kept = String::from_utf16_lossy(&kept);
                kept != tool.description && replace(&mut tool.description, (kept + mark).into())
            }
            Self::DescriptionFrom(pointers) => {
                let mut texts = pointers.iter().filter_map(|pointer| tool.listed.pointer(pointer)?.as_str());
                let found = tool.description.is_empty().then(|| texts.find(|text| !text.is_empty())).flatten();
                found.is_some_and(|text| replace(&mut tool.description, text.into()))
            }
            _ if !schema.is_object() => false,
            Self::AddProperties => {
                let is_missing = schema.get("properties").is_none();
                is_missing.then(|| schema.to_mut()["properties"] = json!({})).is_some()
            }
            Self::AddArguments(added) => {
                let mut arguments = schema["properties"].as_object().cloned().unwrap_or_default();
                arguments.extend(added.clone());
                replace(&mut schema.to_mut()["properties"], arguments.into())
            }
            Self::RemoveRootNulls => remove_from_root(schema, |_, value| value.is_null()),
            Self::RemoveRootKeywords(keywords) => remove_from_root(schema, |keyword, _| keywords.contains(keyword)),
            Self::RemoveTitles => {
                any_within(schema, &|it| it.get("title").is_some()) && remove_titles("", schema.to_mut())
            }
            Self::Nullable => any_within(schema, &|it| nullable_type(it).is_some()) && mark_nullable(schema.to_mut()),
            Self::RemoveUnusedDefinitions => has_any(schema, &DEFINITIONS) && references::prune(schema.to_mut()),
            Self::InlineReferences => {
                has_references(schema) && replace(schema, Cow::Owned(references::inline(schema).schema))
            }
            Self::MergeRootBranches(merging) => merging.apply(tool),
            Self::KeepKeywords(kept) => replace(schema, Cow::Owned(subset::keep(schema, kept))),
            Self::ShrinkTo(bytes) => replace(schema, Cow::Owned(subset::shrink(schema, *bytes))),
        }
    }
}

fn replace<T: PartialEq>(place: &mut T, new: T) -> bool {
    std::mem::replace(place, new) != *place
}

fn remove_from_root(schema: &mut Cow<Value>, is_removed: impl Fn(&String, &Value) -> bool) -> bool {
    let has_one = schema.as_object().is_some_and(|root| root.iter().any(|(key, value)| is_removed(key, value)));
    if has_one && let Some(root) = schema.to_mut().as_object_mut() {
        root.retain(|key, value| !is_removed(key, value));
    }
    has_one
}

/// It spares an argument called `title`, and does not look into lists.
fn remove_titles(holder: &str, value: &mut Value) -> bool {
    let Some(members) = value.as_object_mut() else { return false };
    let is_an_argument = holder == "properties" && members.get("title").is_some_and(Value::is_object);
    let has_removed = !is_an_argument && members.remove("title").is_some();
    members.iter_mut().fold(has_removed, |any, (key, member)| remove_titles(key, member) | any)
}

fn nullable_type(schema: &Value) -> Option<&Value> {
    match schema.get("type")?.as_array()?.as_slice() {
        [null, other] | [other, null] if null == "null" && other.is_string() => Some(other),
        _ => None,
    }
}

fn mark_nullable(value: &mut Value) -> bool {
    let single = nullable_type(value).cloned();
    let is_marked = single.map(|single| (value["type"], value["nullable"]) = (single, true.into())).is_some();
    match value {
        Value::Array(items) => items.iter_mut().fold(is_marked, |any, item| mark_nullable(item) | any),
        Value::Object(members) => members.values_mut().fold(is_marked, |any, member| mark_nullable(member) | any),
        _ => is_marked,
    }
}

fn normalize_tool(tool: &mut Offered) -> bool {
    let text = |text: &mut Cow<str>| !text.is_ascii() && replace(text, normalized(text).into());
    let is_not_ascii = |value: &Value| match value {
        Value::Object(members) => members.keys().any(|key| !key.is_ascii()),
        _ => value.as_str().is_some_and(|text| !text.is_ascii()),
    };
    let schema = any_within(&tool.schema, &is_not_ascii).then(|| Cow::Owned(normalized_json(&tool.schema)));
    text(&mut tool.name) | text(&mut tool.description) | schema.is_some_and(|new| replace(&mut tool.schema, new))
}

fn normalized(text: &str) -> String {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{Cf}\p{Co}\p{Cn}]").expect("it is valid"));
    if text.is_ascii() { text.to_owned() } else { INVISIBLE.replace_all(&String::from_iter(text.nfkc()), "").into() }
}

fn normalized_json(value: &Value) -> Value {
    match value {
        Value::String(text) => normalized(text).into(),
        Value::Array(items) => items.iter().map(normalized_json).collect(),
        Value::Object(members) => members.iter().map(|(key, it)| (normalized(key), normalized_json(it))).collect(),
        plain => plain.clone(),
    }
}
