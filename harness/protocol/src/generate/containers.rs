//! Drawing arrays and objects.

use serde_json::{Map, Value};

use super::draw::{Drawing, Parts, Stuck};
use super::node::{Id, Node, Span};
use super::random::Random;
use super::{Branch, Style};
use crate::harmless::Role;

const TRIES: usize = 8;
const LARGEST_EDGE: usize = 128;

impl<'a> Drawing<'a> {
    pub fn array(&mut self, parts: &Parts<'a>, name: &str) -> Result<Vec<Value>, Stuck> {
        let needed = parts.iter().filter_map(|(_, part)| Some(Span(part.contains?.1, usize::MAX)));
        let span = Span::common(parts.iter().map(|(_, part)| part.count).chain(needed));
        let fixed = parts.iter().map(|(_, part)| part.prefix.len()).max().unwrap_or(0);
        let length = if fixed > 0 && self.rng.percent(60) { fixed } else { self.count(span) };
        let length = length.min(span.1).max(span.0);
        let is_unique = parts.iter().any(|(_, part)| part.is_unique);
        let mut items: Vec<Value> = Vec::new();
        while items.len() < length {
            self.spend(1 + items.len() / 64, "minItems")?;
            let ids = item_nodes(parts, items.len(), length);
            let repeated = items.last().filter(|last| !is_unique && items.len() > fixed && is_small(last)).cloned();
            let item = match repeated.filter(|_| self.takes_edge(15)) {
                Some(repeated) => Ok(repeated),
                None => self.new_item(&ids, name, if is_unique { &items } else { &[] }),
            };
            match item {
                Ok(item) => items.push(item),
                Err(stuck) if items.len() < span.0 => return Err(stuck),
                Err(_) => break,
            }
            if items.len() >= span.0.max(fixed) && self.is_sparing() {
                break;
            }
        }
        Ok(items)
    }

    fn count(&mut self, Span(least, most): Span) -> usize {
        if self.is_sparing() {
            least
        } else if self.takes_extreme(3) {
            self.rng.one_of([33, 101, 257])
        } else if self.takes_edge(30) {
            self.rng.one_of([least, if most <= LARGEST_EDGE { most } else { 9 }])
        } else {
            self.rng.between(least.max(1), least.saturating_add(3))
        }
    }

    fn new_item(&mut self, ids: &[Id], name: &str, taken: &[Value]) -> Result<Value, Stuck> {
        for _ in 0..TRIES {
            let item = self.value(ids, name)?;
            if !taken.contains(&item) {
                return Ok(item);
            }
        }
        Err("uniqueItems")
    }

    pub fn object(&mut self, parts: &Parts<'a>) -> Result<Map<String, Value>, Stuck> {
        let span = Span::common(parts.iter().map(|(_, part)| part.size));
        let mut members = Map::new();
        for name in parts.iter().flat_map(|(_, part)| &part.required) {
            self.add(&mut members, parts, name)?;
        }
        let share = if self.is_sparing() { 0 } else { self.rng.one_of([25, 50, 50, 100]) };
        for &(id, part) in parts {
            for (index, (name, _)) in part.properties.iter().enumerate() {
                // A wait that is left out takes its default, which may be long.
                let is_due =
                    members.len() < span.0 || (self.style > Style::Sample && matches!(Role::of(name), Role::Wait(_)));
                if members.contains_key(name) || (members.len() < span.1 && (is_due || self.rng.percent(share))) {
                    match self.add(&mut members, parts, name) {
                        Ok(()) => self.notes.reached.push(Branch::Member(id, index)),
                        Err(stuck) => self.notes.stuck.push((Branch::Member(id, index), stuck)),
                    }
                }
            }
        }
        self.add_unnamed(&mut members, parts, span)?;
        for (name, needed) in parts.iter().flat_map(|(_, part)| &part.dependent) {
            if members.contains_key(name) {
                needed.iter().try_for_each(|name| self.add(&mut members, parts, name))?;
            }
        }
        Ok(members)
    }

    fn add(&mut self, members: &mut Map<String, Value>, parts: &Parts, name: &str) -> Result<(), Stuck> {
        if !members.contains_key(name) {
            let matching: usize = parts.iter().map(|(_, part)| part.patterned.len() + part.properties.len() / 64).sum();
            self.spend(1 + name.len() / 32 + matching, "properties")?;
            members.insert(name.to_owned(), self.value(&member_nodes(parts, name), name)?);
        }
        Ok(())
    }

    /// Members that the schema does not name go only where it describes them, or names none.
    fn add_unnamed(&mut self, members: &mut Map<String, Value>, parts: &Parts<'a>, span: Span) -> Result<(), Stuck> {
        let is_described = |part: &Node| !part.patterned.is_empty() || part.additional.or(part.unevaluated).is_some();
        let is_bag = self.depth > 1 && parts.iter().all(|(_, part)| part.properties.is_empty());
        let is_map = is_bag || parts.iter().any(|(_, part)| is_described(part) || part.names.is_some());
        let extra = if is_map && !self.is_sparing() && !self.is_closed(parts) { self.rng.between(0, 2) } else { 0 };
        let wanted = (members.len() + extra).min(span.1).max(span.0);
        let mut misses = 0;
        while members.len() < wanted && misses < TRIES {
            let before = members.len();
            let added = self.key(parts).and_then(|key| self.add(members, parts, &key));
            misses = if added.is_ok() && members.len() > before { 0 } else { misses + 1 };
        }
        if members.len() < span.0 { Err("minProperties") } else { Ok(()) }
    }

    fn is_closed(&self, parts: &Parts) -> bool {
        let is_false = |id: Id| self.nodes[id].excluded.others().next().is_none();
        parts.iter().any(|(_, part)| part.patterned.is_empty() && part.additional.is_some_and(is_false))
    }

    fn key(&mut self, parts: &Parts<'a>) -> Result<String, Stuck> {
        let patterns: Vec<_> = parts.iter().flat_map(|(_, part)| &part.patterned).collect();
        if let Some((pattern, _)) = self.rng.pick(&patterns).filter(|_| self.rng.percent(80)) {
            return self.matching(pattern).ok_or("patternProperties");
        }
        let names: Vec<_> = parts.iter().filter_map(|(_, part)| part.names).collect();
        let names = self.gather(&names)?;
        if let Some(options) = names.iter().find_map(|(_, part)| part.options.as_ref()) {
            return self.rng.pick(options).and_then(Value::as_str).map(str::to_owned).ok_or("propertyNames");
        }
        let style = self.style;
        self.style = style.min(Style::Edges);
        let key = self.string(&names, "");
        self.style = style;
        key
    }
}

/// A repeated item costs no fuel, so only a small one is repeated.
fn is_small(value: &Value) -> bool {
    value.to_string().len() < 256
}

/// The last items of an array are those that `contains` asks for.
fn item_nodes(parts: &Parts, index: usize, length: usize) -> Vec<Id> {
    let own = parts.iter().filter_map(|(_, part)| part.prefix.get(index).copied().or(part.items));
    let contained = parts.iter().filter_map(|(_, part)| part.contains).filter(|(_, count)| length - index <= *count);
    or_unevaluated(own.chain(contained.map(|(id, _)| id)).collect(), parts)
}

fn member_nodes(parts: &Parts, name: &str) -> Vec<Id> {
    let mut ids = Vec::new();
    for (_, part) in parts {
        let before = ids.len();
        ids.extend(part.properties.iter().filter(|(known, _)| known == name).map(|(_, id)| id));
        ids.extend(part.patterned.iter().filter(|(pattern, _)| pattern.matches(name)).map(|(_, id)| id));
        ids.extend(part.additional.filter(|_| ids.len() == before));
    }
    or_unevaluated(ids, parts)
}

fn or_unevaluated(ids: Vec<Id>, parts: &Parts) -> Vec<Id> {
    if ids.is_empty() { parts.iter().filter_map(|(_, part)| part.unevaluated).collect() } else { ids }
}
