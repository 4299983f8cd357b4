//! Changes in a JSON Schema. Arguments break a client by narrowing, and results by widening.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::surface::{Changes, went};
use crate::words::some_of;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const LOWER_BOUNDS: &[&str] = &["exclusiveMinimum", "minItems", "minLength", "minProperties", "minimum"];
const UPPER_BOUNDS: &[&str] = &["exclusiveMaximum", "maxItems", "maxLength", "maxProperties", "maximum"];
/// Keywords that narrow by being there.
const RESTRICTIONS: &[&str] = &[
    "allOf",
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "format",
    "if",
    "maxContains",
    "minContains",
    "multipleOf",
    "not",
    "pattern",
    "patternProperties",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords that are judged through what they lead to, or that mean nothing to a client.
const STRUCTURE: &[&str] = &[
    "$defs",
    "$ref",
    "$schema",
    "additionalProperties",
    "anyOf",
    "const",
    "definitions",
    "enum",
    "items",
    "oneOf",
    "properties",
    "required",
    "title",
    "type",
    "uniqueItems",
];
/// Keywords that describe a value, wherever its constraints are.
const NOTES: &[&str] = &["default", "description"];
const DEEPEST: usize = 32;
const NAMED_VALUES: usize = 5;

/// Whether values go to the server or come from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    In,
    Out,
}

struct Walk<'a> {
    owner: &'a str,
    roots: [&'a Value; 2],
    flow: Flow,
    path: Vec<&'a str>,
    /// The pairs that were compared, which ends cyclic and exponential schemas.
    seen: HashSet<[*const Value; 2]>,
    changes: &'a mut Changes,
}

pub fn compare(owner: &str, old: &Value, new: &Value, flow: Flow, changes: &mut Changes) {
    if old != new {
        Walk { owner, roots: [old, new], flow, path: Vec::new(), seen: HashSet::new(), changes }.schema(old, new);
    }
}

impl<'a> Walk<'a> {
    fn schema(&mut self, old: &'a Value, new: &'a Value) {
        let name = self.name();
        self.changes.text(&name, &old["description"], &new["description"]);
        if old["default"] != new["default"] {
            self.changes.add(&name, went("default", &old["default"], &new["default"]), false);
        }
        self.beside_indirection(old, new);
        let (old, new) = (alternatives(old, self.roots[0]), alternatives(new, self.roots[1]));
        let [had, has] = [&old, &new].map(|all| all.iter().flat_map(|it| types(it)).collect::<BTreeSet<_>>());
        let (is_narrower, is_wider) = (!had.is_subset(&has), !has.is_subset(&had));
        self.report(format!("type went from {} to {}", spell(&had), spell(&has)), is_narrower, is_wider);
        for kind in had.intersection(&has) {
            let [old, new] =
                [&old, &new].map(|all| all.iter().filter(|it| types(it).contains(kind)).collect::<Vec<_>>());
            // Alternatives that are in both were only moved.
            let only = |own: &[&&'a Value], other: &[&&Value]| -> Vec<&'a Value> {
                own.iter()
                    .filter(|it| own.len() == 1 && other.len() == 1 || !other.contains(it))
                    .map(|it| **it)
                    .collect()
            };
            let (old, new) = (only(&old, &new), only(&new, &old));
            let (before, after) = (old.len(), new.len());
            if *kind != "integer" || !had.contains("number") {
                self.report(format!("the alternatives of type {kind} changed"), after < before, after > before);
            }
            // Null has no constraints, so `["string", "null"]` may become an `anyOf` of the two.
            old.into_iter().zip(new).filter(|_| *kind != "null").for_each(|(old, new)| self.constraints(old, new));
        }
    }

    /// What stands beside a reference or a list of alternatives binds the value too.
    fn beside_indirection(&mut self, old: &'a Value, new: &'a Value) {
        if [old, new].iter().all(|it| it.get("$ref").is_some() && it.get("properties").is_none()) {
            self.constraints(old, new);
        }
        let (old, new) = (resolve(old, self.roots[0]), resolve(new, self.roots[1]));
        if is_union(old) && is_union(new) {
            self.constraints(old, new);
        }
    }

    /// The alternatives that stand beside `properties`, which mostly say which members go together.
    fn alternatives_of_members(&mut self, old: &'a Value, new: &'a Value) {
        let of = |schema: &'a Value, root| match branches(schema).filter(|_| !is_union(schema)) {
            Some(branches) => branches.iter().map(|branch| resolve(branch, root)).collect(),
            None => vec![&Value::Bool(true)],
        };
        let (then, now): (Vec<_>, Vec<_>) = (of(old, self.roots[0]), of(new, self.roots[1]));
        let uncovered = |own: &[&'a Value], other: &[&Value]| -> Vec<&'a Value> {
            own.iter().copied().filter(|branch| !other.iter().any(|wider| covers(wider, branch))).collect()
        };
        let (lost, gained) = (uncovered(&then, &now), uncovered(&now, &then));
        match (&lost[..], &gained[..]) {
            ([old], [new]) if old.is_object() && new.is_object() => self.schema(old, new),
            _ => {
                self.report(format!("no longer allows {}", spell_branches(&lost)), !lost.is_empty(), false);
                self.report(format!("now also allows {}", spell_branches(&gained)), false, !gained.is_empty());
            }
        }
        let is_exclusive = |schema: &Value| schema.get("oneOf").is_some() && !is_union(schema);
        if then.len() > 1 && now.len() > 1 && is_exclusive(old) != is_exclusive(new) {
            self.report("`anyOf` and `oneOf` changed places", is_exclusive(new), is_exclusive(old));
        }
    }

    fn constraints(&mut self, old: &'a Value, new: &'a Value) {
        if !self.seen.insert([old, new].map(std::ptr::from_ref)) {
            return;
        }
        self.values(old, new);
        for (keys, is_lower) in [(LOWER_BOUNDS, true), (UPPER_BOUNDS, false)] {
            for key in keys {
                let bound =
                    |schema: &Value| schema[key].as_f64().map_or(f64::MIN, |it| if is_lower { it } else { -it });
                self.report(went(key, &old[key], &new[key]), bound(new) > bound(old), bound(new) < bound(old));
            }
        }
        for key in RESTRICTIONS.iter().filter(|key| old[key] != new[key]) {
            self.report(went(key, &old[key], &new[key]), !new[key].is_null(), !old[key].is_null());
        }
        for (key, strict) in [("uniqueItems", true), ("additionalProperties", false)] {
            let (was, is) = (old[key] == strict, new[key] == strict);
            self.report(went(key, &old[key], &new[key]), is && !was, was && !is && self.flow == Flow::In);
        }
        self.changes.others(
            &self.name(),
            old,
            new,
            &[LOWER_BOUNDS, UPPER_BOUNDS, RESTRICTIONS, STRUCTURE, NOTES].concat(),
        );
        self.members(old, new);
        self.alternatives_of_members(old, new);
        for (key, step) in [("items", "[]"), ("additionalProperties", "*")] {
            if [old, new].iter().any(|it| it[key].is_object()) && [old, new].iter().all(|it| it[key] != false) {
                self.within(step, |walk| walk.schema(&old[key], &new[key]));
            }
        }
    }

    fn values(&mut self, old: &Value, new: &Value) {
        let listed = |schema: &Value| {
            let values = schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice));
            values.map(|values| values.iter().map(Value::to_string).collect::<BTreeSet<_>>())
        };
        match (listed(old), listed(new)) {
            (None, None) => {}
            (None, Some(now)) => self.report(format!("now limited to {}", some_of(now, NAMED_VALUES)), true, false),
            (Some(then), None) => {
                self.report(format!("no longer limited to {}", some_of(then, NAMED_VALUES)), false, true)
            }
            (Some(then), Some(now)) => {
                let (lost, gained) = (&then - &now, &now - &then);
                self.report(format!("no longer allows {}", some_of(&lost, NAMED_VALUES)), !lost.is_empty(), false);
                self.report(format!("now also allows {}", some_of(&gained, NAMED_VALUES)), false, !gained.is_empty());
            }
        }
    }

    fn members(&mut self, old: &'a Value, new: &'a Value) {
        let [needed, needs] = [old, new].map(|schema| {
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect::<BTreeSet<_>>()
        });
        let declared =
            [old, new].into_iter().filter_map(|schema| schema["properties"].as_object()).flat_map(|it| it.keys());
        for name in declared.map(String::as_str).chain(&needed | &needs).collect::<BTreeSet<_>>() {
            let (was_required, is_required) = (needed.contains(name), needs.contains(name));
            self.within(name, |walk| match (old["properties"].get(name), new["properties"].get(name)) {
                (Some(_), None) => walk.report("removed", true, true),
                (None, Some(_)) if is_required && !was_required => walk.report("added, and required", true, false),
                (None, Some(_)) => walk.changes.add(&walk.name(), "added", false),
                (old, new) => {
                    walk.report("now required", is_required && !was_required, false);
                    walk.report("now optional", false, was_required && !is_required);
                    old.zip(new).into_iter().for_each(|(old, new)| walk.schema(old, new));
                }
            });
        }
    }

    fn within(&mut self, step: &'a str, walk: impl FnOnce(&mut Self)) {
        if self.path.len() < DEEPEST {
            self.path.push(step);
            walk(self);
            self.path.pop();
        }
    }

    /// Records a change, if the schema now refuses values that it took (narrower) or takes ones that it refused.
    fn report(&mut self, detail: impl AsRef<str>, is_narrower: bool, is_wider: bool) {
        if is_narrower || is_wider {
            self.changes.add(&self.name(), detail, if self.flow == Flow::In { is_narrower } else { is_wider });
        }
    }

    fn name(&self) -> String {
        let path = self.path.join(".").replace(".[]", "[]");
        match self.flow {
            Flow::In if path.is_empty() => format!("{} (arguments)", self.owner),
            Flow::In => format!("{} (argument {path})", self.owner),
            Flow::Out if path.is_empty() => format!("{} (result)", self.owner),
            Flow::Out => format!("{} (result {path})", self.owner),
        }
    }
}

/// The schemas of which a value must match one.
fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let schema = resolve(schema, root);
    match branches(schema).filter(|_| is_union(schema)) {
        Some(branches) => branches.iter().map(|branch| resolve(branch, root)).collect(),
        None => vec![schema],
    }
}

fn branches(schema: &Value) -> Option<&Vec<Value>> {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array())
}

/// Whether its alternatives are whole schemas, and not further conditions on its own members.
fn is_union(schema: &Value) -> bool {
    branches(schema).is_some() && schema.get("properties").is_none()
}

/// Whether `wider` plainly allows all that `branch` does.
fn covers(wider: &Value, branch: &Value) -> bool {
    let is_met = |(key, rule): (&String, &Value)| match (key.as_str(), rule.as_array(), branch[key].as_array()) {
        ("required", Some(needed), Some(present)) => needed.iter().all(|name| present.contains(name)),
        (key, ..) => key == "title" || NOTES.contains(&key) || branch[key] == *rule,
    };
    *wider == true || wider.as_object().is_some_and(|rules| rules.iter().all(is_met))
}

fn spell_branches(branches: &[&Value]) -> String {
    let spelled =
        branches.iter().map(|it| if it.is_object() { it.to_string() } else { "any set of members".to_owned() });
    some_of(spelled, NAMED_VALUES)
}

/// Follows local references, and the `allOf` with one member that generators wrap them in.
fn resolve<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let next = |schema: &&'a Value| match schema["allOf"].as_array().map(Vec::as_slice) {
        _ if schema.get("properties").is_some() => None,
        Some([only]) => Some(only),
        _ => root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?),
    };
    std::iter::successors(Some(schema), next).take(DEEPEST).last().unwrap_or(schema)
}

/// The types that a schema allows. A number may be an integer.
fn types(schema: &Value) -> BTreeSet<&'static str> {
    let is_named = |kind: &str| match &schema["type"] {
        Value::Null => *schema != false,
        Value::Array(kinds) => kinds.iter().any(|named| named == kind),
        named => named == kind,
    };
    TYPES.into_iter().filter(|kind| is_named(kind) || *kind == "integer" && is_named("number")).collect()
}

fn spell(types: &BTreeSet<&str>) -> String {
    match types.len() {
        0 => "nothing".to_owned(),
        all if all == TYPES.len() => "anything".to_owned(),
        _ => {
            let named = types.iter().copied().filter(|kind| *kind != "integer" || !types.contains("number"));
            named.collect::<Vec<_>>().join(" or ")
        }
    }
}
