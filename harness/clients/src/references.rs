//! Following `$ref`s within one schema, as clients do: wherever the key occurs, and with no regard to `$id`.

use std::collections::HashSet;

use mcpgrill_protocol::json::any_within;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::walk::{DEFINITIONS, at};

/// References can multiply a schema without end, so past these limits one is left as it is.
const MOST_GROWTH: usize = 100;
const DEEPEST: usize = 200;

pub fn resolve<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.as_str()?.strip_prefix('#')?).decode_utf8_lossy())
}

pub fn has_references(schema: &Value) -> bool {
    any_within(schema, &|value| value.get("$ref").is_some())
}

/// The table and the name of the root's definition that `reference` leads into.
pub fn definition(reference: &Value) -> Option<(&'static str, String)> {
    let pointer = percent_decode_str(reference.as_str()?.strip_prefix("#/")?).decode_utf8_lossy();
    let (table, rest) = pointer.split_once('/')?;
    let name = rest.split('/').next()?.replace("~1", "/").replace("~0", "~");
    Some((DEFINITIONS.into_iter().find(|known| *known == table)?, name))
}

/// The first `$ref` that leads to nothing within `root`, with its place.
pub fn broken(root: &Value) -> Option<String> {
    fn search(root: &Value, value: &Value) -> Option<(Vec<String>, String)> {
        let within = |step: &dyn ToString, inner| {
            let (mut steps, found) = search(root, inner)?;
            steps.push(step.to_string());
            Some((steps, found))
        };
        match value {
            Value::Object(members) => match members.get("$ref").filter(|it| resolve(root, it).is_none()) {
                Some(reference) => Some((Vec::new(), format!("$ref {reference} leads to nothing in this schema"))),
                None => members.iter().find_map(|(key, inner)| within(key, inner)),
            },
            Value::Array(items) => items.iter().enumerate().find_map(|(index, inner)| within(&index, inner)),
            _ => None,
        }
    }
    search(root, root).map(|(steps, found)| at(&steps, &found))
}

/// Removes the root's definitions that nothing refers to, and says whether there were any.
pub fn prune(root: &mut Value) -> bool {
    let Some(members) = root.as_object().filter(|_| crate::walk::has_any(root, &DEFINITIONS)) else { return false };
    let outside = members.iter().filter(|(key, _)| !DEFINITIONS.contains(&key.as_str()));
    let mut waiting: Vec<_> = outside.map(|(_, value)| value).collect();
    let mut used = HashSet::new();
    let mut next_reference = root.get("$ref");
    loop {
        if let Some((table, name)) = next_reference.and_then(definition) {
            let defined = &root[table][&name];
            waiting.extend(used.insert((table, name)).then_some(defined));
        }
        let Some(value) = waiting.pop() else { break };
        next_reference = value.get("$ref");
        waiting.extend(value.as_array().into_iter().flatten());
        waiting.extend(value.as_object().into_iter().flat_map(Map::values));
    }
    let Some(members) = root.as_object_mut() else { return false };
    let mut has_pruned = false;
    for table in DEFINITIONS {
        let Some(Value::Object(mut defined)) = members.remove(table) else { continue };
        let before = defined.len();
        defined.retain(|name, _| used.contains(&(table, name.clone())));
        has_pruned |= defined.len() < before;
        members.extend((!defined.is_empty()).then(|| (table.to_owned(), defined.into())));
    }
    has_pruned
}

pub struct Inlined {
    pub schema: Value,
    /// A reference that was met again within itself, and there left out.
    pub recursive: Option<String>,
}

/// `root` without its definitions, and with each reference replaced by what it leads to.
pub fn inline(root: &Value) -> Inlined {
    let mut inliner = Inliner { root, open: Vec::new(), allowance: size(root) * MOST_GROWTH, recursive: None };
    let mut body = root.clone();
    body.as_object_mut().into_iter().for_each(|members| members.retain(|key, _| !DEFINITIONS.contains(&key.as_str())));
    let schema = inliner.copy(&body, 0);
    Inlined { schema, recursive: inliner.recursive }
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.iter().map(|(key, member)| key.len() + size(member)).sum(),
        Value::String(text) => text.len(),
        _ => 0,
    }
}

struct Inliner<'a> {
    root: &'a Value,
    /// The references that are being replaced.
    open: Vec<Value>,
    /// How much more may be copied, by [`size`].
    allowance: usize,
    recursive: Option<String>,
}

impl Inliner<'_> {
    fn copy(&mut self, value: &Value, depth: usize) -> Value {
        let members = match value {
            Value::Object(members) => members,
            Value::Array(items) => return items.iter().map(|item| self.copy(item, depth + 1)).collect(),
            plain => return plain.clone(),
        };
        let target = members.get("$ref").and_then(|reference| self.follow(reference, depth));
        let is_replaced = target.is_some();
        let mut copied = match target {
            Some(Value::Object(members)) => members,
            Some(other) if members.len() == 1 => return other,
            _ => Map::new(),
        };
        for (key, member) in members.iter().filter(|(key, _)| !(is_replaced && *key == "$ref")) {
            copied.insert(key.clone(), self.copy(member, depth + 1));
        }
        copied.into()
    }

    fn follow(&mut self, reference: &Value, depth: usize) -> Option<Value> {
        if self.open.contains(reference) {
            self.recursive.get_or_insert_with(|| reference.to_string());
            return Some(Map::new().into());
        }
        let target = resolve(self.root, reference).filter(|_| depth < DEEPEST && self.allowance > 0)?;
        self.allowance = self.allowance.saturating_sub(size(target));
        self.open.push(reference.clone());
        let copied = self.copy(target, depth + 1);
        self.open.pop();
        Some(copied)
    }
}
