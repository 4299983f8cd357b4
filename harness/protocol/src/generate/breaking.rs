//! Turning a valid value into one that breaks a single constraint.

use serde_json::{Map, Value, json};

use super::draw::{Drawing, Parts, Stuck, excluded};
use super::kinds::Kind;
use super::node::Span;
use super::numbers::{Limits, to_json};
use super::random::Random;
use super::strings::{EDGES, stretched};
use crate::harmless::{Role, fixed_start, is_harmless};

/// A bound that is further off than this is not stepped over.
const FURTHEST: usize = 10_000;
const STRANGER: &str = "aqv";

impl Drawing<'_> {
    /// Some of these break several constraints, or none. The validator tells which.
    pub fn breaking(&mut self, parts: &Parts, name: &str, valid: Value) -> Result<Value, Stuck> {
        let role = Role::of(name);
        let mut ways = match &valid {
            Value::Number(number) if role == Role::Other => beside(number.as_f64().unwrap_or_default(), parts),
            Value::String(text) => self.misspelt(text, parts, role),
            Value::Array(items) => miscounted(items, parts),
            Value::Object(members) => misfilled(members, parts),
            _ => Vec::new(),
        };
        // Arguments that are no object are a fault in the message, and not in the call.
        if self.depth > 0 && (ways.is_empty() || self.rng.percent(50)) {
            let word = if role == Role::Other { json!(STRANGER) } else { Value::Null };
            ways = vec![Value::Null, json!(true), json!(7), json!(0.5), word, json!([1, 2]), json!({"a": 1})];
            ways.retain(|way| excluded(parts).has(Kind::of(way)));
        }
        self.rng.pick(&ways).cloned().ok_or("type")
    }

    fn misspelt(&mut self, text: &str, parts: &Parts, role: Role) -> Vec<Value> {
        let Span(least, most) = Span::common(parts.iter().map(|(_, part)| part.length));
        let mut ways = Vec::new();
        ways.extend(
            (most < FURTHEST).then(|| text.chars().chain(stretched("a", most + 1).chars()).take(most + 1).collect()),
        );
        ways.extend((least > 0 && fixed_start(text) == 0).then(|| text.chars().take(least - 1).collect()));
        if parts.iter().any(|(_, part)| part.pattern.is_some() || part.options.is_some()) {
            ways.extend([format!("{text}{}", self.rng.one_of(EDGES)), STRANGER.to_owned(), String::new()]);
        }
        let is_safe = |way: &String| if role == Role::Other { is_harmless(way) } else { role.admits(way) };
        ways.into_iter().filter(is_safe).map(Value::from).collect()
    }
}

fn beside(number: f64, parts: &Parts) -> Vec<Value> {
    let Limits { low, high, step } = Limits::common(parts);
    let unit = step.unwrap_or(1.0);
    let outside = [((low / unit).ceil() - 1.0) * unit, ((high / unit).floor() + 1.0) * unit];
    let is_listed = parts.iter().any(|(_, part)| part.options.is_some());
    let off_step = (step.is_some() || is_listed).then_some(number + 1.0);
    outside.into_iter().chain(off_step).filter(|way| way.abs() < 1e15).map(to_json).collect()
}

fn miscounted(items: &[Value], parts: &Parts) -> Vec<Value> {
    let Span(least, most) = Span::common(parts.iter().map(|(_, part)| part.count));
    let is_unique = parts.iter().any(|(_, part)| part.is_unique);
    let is_short = || most < FURTHEST && items.iter().all(|item| item.to_string().len() * most < 64 * FURTHEST);
    let lengths = [least.checked_sub(1), is_short().then(|| most + 1), is_unique.then_some(items.len() + 1)];
    lengths.into_iter().flatten().map(|length| items.iter().cycle().take(length).cloned().collect()).collect()
}

fn misfilled(members: &Map<String, Value>, parts: &Parts) -> Vec<Value> {
    let required = parts.iter().flat_map(|(_, part)| &part.required).take(32);
    let without = |name: &String| members.clone().into_iter().filter(|(key, _)| key != name).collect();
    let mut ways: Vec<Value> = required.map(without).collect();
    if parts.iter().any(|(_, part)| part.additional.or(part.unevaluated).is_some() || part.size.1 <= members.len()) {
        ways.push(members.clone().into_iter().chain([(STRANGER.to_owned(), Value::Null)]).collect());
    }
    ways
}
