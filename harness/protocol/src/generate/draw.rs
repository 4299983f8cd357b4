//! Drawing one value: choosing among alternatives, then among suggestions, then making one up.

use std::time::Instant;

use proptest::test_runner::TestRng;
use serde_json::Value;

use super::kinds::{Kind, Kinds};
use super::node::{DEEPEST, Id, Node, height};
use super::random::Random;
use super::seen::Capture;
use super::{Branch, DRAW_TIME_LIMIT, Drawn, Hints, Style};
use crate::harmless::{Role, is_harmless};
use crate::json::any_within;

/// The work that one value may take, which bounds its time and size on any schema.
const FUEL: usize = 20_000;
/// Below this depth, values hold only what is required.
const ROOMY: usize = 5;
const TRIES_FOR_A_CHOICE: usize = 3;

/// The keyword for which no value was found.
pub(super) type Stuck = &'static str;

/// The nodes that one value must satisfy at once.
pub(super) type Parts<'a> = [(Id, &'a Node)];

pub(super) struct Drawing<'a> {
    pub nodes: &'a [Node],
    pub rng: &'a mut TestRng,
    pub style: Style,
    pub hints: Hints<'a>,
    /// Lets a value be of a type that its keywords do not speak of.
    pub takes_any_kind: bool,
    /// The value, counted in the order of drawing, that is to break a constraint.
    pub break_at: Option<usize>,
    pub values: usize,
    pub depth: usize,
    pub notes: Drawn,
    fuel: usize,
    deadline: Instant,
}

impl<'a> Drawing<'a> {
    pub fn new(nodes: &'a [Node], rng: &'a mut TestRng, style: Style, hints: Hints<'a>) -> Self {
        let (notes, deadline) = (Drawn::default(), Instant::now() + DRAW_TIME_LIMIT);
        Self {
            nodes,
            rng,
            style,
            hints,
            takes_any_kind: false,
            break_at: None,
            values: 0,
            depth: 0,
            notes,
            fuel: FUEL,
            deadline,
        }
    }

    /// A value for all of `ids`, as the member called `name`.
    pub fn value(&mut self, ids: &[Id], name: &str) -> Result<Value, Stuck> {
        if self.depth >= DEEPEST {
            return Err("$ref");
        }
        let breaks = self.break_at == Some(self.values);
        self.values += 1;
        let (reached, mut tries) = (self.notes.reached.len(), 1);
        loop {
            let parts = self.gather(ids)?;
            self.depth += 1;
            let value = self.satisfying(&parts, name);
            self.depth -= 1;
            match value {
                Ok(value) if breaks => return self.breaking(&parts, name, value),
                Ok(value) => return Ok(value),
                Err(stuck) => {
                    self.notes.reached.truncate(reached);
                    tries += 1;
                    if tries > TRIES_FOR_A_CHOICE || parts.iter().all(|(_, part)| part.choices.is_empty()) {
                        return Err(stuck);
                    }
                }
            }
        }
    }

    pub fn spend(&mut self, work: usize, keyword: Stuck) -> Result<(), Stuck> {
        self.fuel = self.fuel.checked_sub(work).filter(|_| Instant::now() < self.deadline).ok_or(keyword)?;
        Ok(())
    }

    /// One of `count` positions.
    fn position(&mut self, count: usize) -> usize {
        if self.style == Style::Sample { 0 } else { self.rng.between(0, count.saturating_sub(1)) }
    }

    /// Whether to leave out all that is optional.
    pub fn is_sparing(&self) -> bool {
        self.style <= Style::Least || self.depth > ROOMY || self.fuel < FUEL / 2
    }

    /// Whether this value is to be an edge case, given that `share` in a hundred are.
    pub fn takes_edge(&mut self, share: usize) -> bool {
        self.style >= Style::Edges && self.rng.percent(share)
    }

    pub fn takes_extreme(&mut self, share: usize) -> bool {
        self.style == Style::Extremes && !self.is_sparing() && self.rng.percent(share)
    }

    /// `ids`, the nodes that they refer to, and one alternative of each choice.
    pub fn gather(&mut self, ids: &[Id]) -> Result<Vec<(Id, &'a Node)>, Stuck> {
        let (nodes, mut waiting, mut parts) = (self.nodes, ids.to_vec(), Vec::new());
        while let Some(id) = waiting.pop() {
            self.spend(1 + parts.len() / 16 + nodes[id].choices.len(), "$ref")?;
            if parts.iter().any(|(known, _)| *known == id) {
                continue;
            }
            parts.push((id, &nodes[id]));
            waiting.extend(&nodes[id].all);
            for (choice, (_, ways)) in nodes[id].choices.iter().enumerate() {
                let lowest = || (0..ways.len()).min_by_key(|&way| height(nodes, &ways[way]));
                let is_ending = self.depth > ROOMY && self.rng.percent(90);
                let way = is_ending.then(lowest).flatten();
                let way = way.unwrap_or_else(|| self.position(ways.len()));
                waiting.extend(ways.get(way).into_iter().flatten());
                self.notes.reached.push(Branch::Way(id, choice, way));
            }
        }
        Ok(parts)
    }

    fn satisfying(&mut self, parts: &Parts<'a>, name: &str) -> Result<Value, Stuck> {
        let excluded = excluded(parts);
        let mut stated = parts.iter().flat_map(|(_, part)| &part.examples).filter(|example| !example.is_null());
        if self.style == Style::Sample
            && let Some(example) = stated.find(|example| admits(parts, name, example))
        {
            return self.copy(example, "examples");
        }
        let listed = parts.iter().filter_map(|(id, part)| Some((*id, part.options.as_ref()?)));
        if let Some((id, options)) = listed.min_by_key(|(_, options)| options.len()) {
            return self.option(id, options, excluded);
        }
        if let Some(suggested) = self.suggestion(parts, name, excluded) {
            return Ok(suggested);
        }
        match self.kind(parts, excluded)? {
            Kind::Null => Ok(Value::Null),
            Kind::Boolean => Ok((self.style > Style::Sample && self.rng.percent(50)).into()),
            kind @ (Kind::Integer | Kind::Number) => self.number(parts, name, kind == Kind::Integer),
            Kind::String => self.string(parts, name).map(Value::from),
            Kind::Array => self.array(parts, name).map(Value::from),
            Kind::Object => self.object(parts).map(Value::from),
        }
    }

    fn option(&mut self, id: Id, options: &[Value], excluded: Kinds) -> Result<Value, Stuck> {
        let start = self.position(options.len());
        let mut in_turn = (start..options.len()).chain(0..start);
        let index = in_turn.find(|&index| !excluded.has(Kind::of(&options[index]))).ok_or("enum")?;
        self.notes.reached.push(Branch::Option(id, index));
        self.copy(&options[index], "enum")
    }

    /// Pays for the size of a value that the server wrote.
    fn copy(&mut self, value: &Value, keyword: Stuck) -> Result<Value, Stuck> {
        let size = match value {
            Value::Array(_) | Value::Object(_) => value.to_string().len(),
            _ => value.as_str().map_or(0, str::len),
        };
        self.spend(size / 32, keyword).map(|()| value.clone())
    }

    fn kind(&mut self, parts: &Parts, excluded: Kinds) -> Result<Kind, Stuck> {
        let hinted = parts.iter().fold(Kinds::default(), |all, (_, part)| all.union(part.hinted));
        let mut kinds: Vec<_> = excluded.others().collect();
        if excluded == Kinds::default() && hinted != excluded && !self.takes_any_kind {
            kinds.retain(|kind| hinted.has(*kind));
        }
        if self.style == Style::Sample {
            return kinds.into_iter().min_by_key(|kind| (*kind != Kind::String, *kind == Kind::Null)).ok_or("type");
        }
        self.rng.pick(&kinds).copied().ok_or("type")
    }

    /// The user's example, the schema's, or a value seen earlier.
    fn suggestion(&mut self, parts: &Parts, name: &str, excluded: Kinds) -> Option<Value> {
        let follows_write = self.hints.seen.is_some_and(|seen| seen.follows_write);
        let share = match self.style {
            Style::Sample => return None,
            Style::Least => 100,
            _ if follows_write => 90,
            _ if self.hints.are_needless => 15,
            Style::Plain => 80,
            Style::Edges | Style::Extremes => 45,
        };
        if !self.rng.percent(share) || matches!(Role::of(name), Role::Wait(_)) {
            return None;
        }
        let given: Vec<_> = self.hints.examples.iter().filter_map(|example| example.get(name)).collect();
        if let Some(&given) = self.rng.pick(&given).filter(|_| self.depth == 2) {
            return Some(given.clone());
        }
        let fits = |value: &Value| !excluded.has(Kind::of(value)) && admits(parts, name, value);
        let examples: Vec<_> = parts.iter().flat_map(|(_, part)| part.examples.iter().chain(&part.quoted)).collect();
        let example = self.rng.pick(&examples).copied().filter(|example| fits(example));
        let seen = self.hints.seen.filter(|_| !name.is_empty()).and_then(|seen| seen.pick(name, self.rng));
        match seen.filter(|(value, _)| fits(value)) {
            Some((value, origin)) if example.is_none() || follows_write || self.rng.percent(65) => {
                let capture = |from| Capture { argument: name.to_owned(), value: value.clone(), from };
                self.notes.captures.extend(origin.clone().map(capture));
                Some(value.clone())
            }
            _ => self.copy(example?, "examples").ok(),
        }
    }
}

pub(super) fn excluded(parts: &Parts) -> Kinds {
    parts.iter().fold(Kinds::default(), |all, (_, part)| all.union(part.excluded))
}

/// Whether a value that came from the server is harmless, and likely to be valid here.
fn admits(parts: &Parts, name: &str, value: &Value) -> bool {
    let role = Role::of(name);
    match value {
        Value::String(text) => super::strings::fits(parts, text) && role.admits(text),
        Value::Number(number) => parts.iter().all(|(_, part)| part.limits.holds(number.as_f64().unwrap_or_default())),
        _ => !any_within(value, &|inner| match inner {
            Value::String(text) => !role.admits(text),
            Value::Object(members) => members.keys().any(|key| Role::of(key) != Role::Other || !is_harmless(key)),
            _ => false,
        }),
    }
}
