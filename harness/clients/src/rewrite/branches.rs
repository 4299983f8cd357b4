//! Merging a root's `anyOf`, `oneOf` and `allOf` into one flat object, with a sentence on what was lost.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::offered::Offered;
use crate::pattern::Pattern;
use crate::references::resolve;
use crate::walk::{BRANCHES, has_any};

/// Many branches may refer to one large definition, so no more are merged.
const MOST_BRANCHES: usize = 200;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Merging {
    /// The root's other keywords that stay.
    keeps: Vec<String>,
    /// The branches' arguments that are left out.
    omits: Pattern,
    /// What goes before the description. `{groups}` stands for the arguments of each branch.
    one_of: String,
    any_of: String,
    all_of: String,
    /// What stands for `{groups}` where the branches name no arguments.
    no_groups: String,
}

impl Merging {
    pub fn apply(&self, tool: &mut Offered) -> bool {
        let root = &*tool.schema;
        if !has_any(root, &BRANCHES) {
            return false;
        }
        let kept = self.keeps.iter().filter_map(|keyword| Some((keyword.clone(), root.get(keyword)?.clone())));
        let mut merged = json!({"type": "object", "additionalProperties": true});
        kept.for_each(|(keyword, value)| merged[keyword] = value);
        (merged["properties"], merged["required"]) = (self.arguments(root).into(), json!(required(root)));
        let text = [&self.sentence(root), &*tool.description].join("\n\n");
        (tool.description, tool.schema) = (text.trim_end_matches('\n').to_owned().into(), Cow::Owned(merged));
        true
    }

    /// The root's own win. Alternatives that differ on an argument give it an `anyOf`.
    fn arguments(&self, root: &Value) -> Map<String, Value> {
        let mut variants: BTreeMap<&String, Vec<&Value>> = BTreeMap::new();
        for keyword in BRANCHES {
            for (name, schema) in branches(root, keyword).flat_map(properties) {
                let known = variants.entry(name).or_default();
                if known.is_empty() || (keyword != "allOf" && !known.contains(&schema)) {
                    known.push(schema);
                }
            }
        }
        variants.retain(|name, _| !self.omits.0.is_match(name));
        variants.extend(properties(root).map(|(name, schema)| (name, vec![schema])));
        let joined =
            |schemas: &[&Value]| if let [only] = schemas { Value::clone(only) } else { json!({"anyOf": schemas}) };
        variants.into_iter().map(|(name, schemas)| (name.clone(), joined(&schemas))).collect()
    }

    fn sentence(&self, root: &Value) -> String {
        let (keyword, form) = match (root.get("oneOf"), root.get("anyOf")) {
            (Some(_), _) => ("oneOf", &self.one_of),
            (None, Some(_)) => ("anyOf", &self.any_of),
            (None, None) => return self.all_of.clone(),
        };
        let group = |branch| match names(branch) {
            none if none.is_empty() => Vec::from_iter(properties(branch).map(|(name, _)| name.as_str())).join(", "),
            required => required.join(", "),
        };
        let groups = distinct(branches(root, keyword).map(group).filter(|group| !group.is_empty()));
        let listed = match groups.join(") or (") {
            none if none.is_empty() => self.no_groups.replace("{keyword}", keyword),
            groups => format!(": ({groups})"),
        };
        form.replace("{groups}", &listed)
    }
}

fn branches<'a>(root: &'a Value, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    let written = root[keyword].as_array().into_iter().flatten().take(MOST_BRANCHES);
    written.map(move |branch| resolve(root, &branch["$ref"]).unwrap_or(branch))
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// What `schema` itself requires.
fn names(schema: &Value) -> Vec<&str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// What the root requires, or a part of `allOf`, or every alternative.
fn required(root: &Value) -> Vec<&str> {
    let in_each = |keyword| {
        let common = branches(root, keyword).map(names).reduce(|common, names| {
            let names = HashSet::<&str>::from_iter(names);
            common.into_iter().filter(|name| names.contains(name)).collect()
        });
        common.unwrap_or_default()
    };
    let own = names(root).into_iter().chain(branches(root, "allOf").flat_map(names));
    distinct(own.chain(in_each("anyOf")).chain(in_each("oneOf")))
}

fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
