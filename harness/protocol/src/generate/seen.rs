//! Values from earlier calls and results, which get later calls past "not found".

use std::collections::{BTreeMap, VecDeque};

use proptest::test_runner::TestRng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::random::Random;

const NAMES: usize = 128;
const VALUES_FOR_A_NAME: usize = 24;
const VALUES_FROM_A_RESULT: usize = 48;
const LONGEST: usize = 200;
const LONGEST_TEXT: usize = 64 * 1024;

/// Where a value was returned: the step's number, and a pointer into the [`data`] of its result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    pub step: u64,
    pub at: String,
}

/// An argument that an earlier result gave. A fresh server may give another, which then takes its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capture {
    pub argument: String,
    pub value: Value,
    pub from: Origin,
}

/// Newest first, by the [`stem`] of the member that held them.
#[derive(Debug, Default)]
pub struct Seen {
    values: BTreeMap<String, VecDeque<(Value, Option<Origin>)>>,
    /// The next case is to read what was just written.
    pub follows_write: bool,
}

impl Seen {
    /// Keeps the strings and integers within `value`. With a `step`, it is the data of that step's result.
    pub fn note(&mut self, value: &Value, step: Option<u64>) {
        self.walk(value, "id", &mut String::new(), step, &mut { VALUES_FROM_A_RESULT });
    }

    /// A value that was seen under a name like `name`, or now and then under any.
    pub fn pick(&self, name: &str, rng: &mut TestRng) -> Option<&(Value, Option<Origin>)> {
        let (name, takes_any) = (stem(name), rng.percent(15));
        let is_akin = |other: &str| takes_any || name.ends_with(other) || other.ends_with(&name);
        let akin: Vec<_> = self.values.iter().filter(|(other, _)| is_akin(other)).map(|(_, values)| values).collect();
        let values = rng.pick(&akin)?;
        values.get(if self.follows_write || rng.percent(50) {
            0
        } else {
            rng.between(0, values.len().saturating_sub(1))
        })
    }

    fn walk(&mut self, value: &Value, name: &str, at: &mut String, step: Option<u64>, left: &mut usize) {
        let mut enter = |inner: &Value, name: &str, segment: &str| {
            let length = at.len();
            at.extend(["/", &escaped(segment)]);
            self.walk(inner, name, at, step, left);
            at.truncate(length);
            *left = left.saturating_sub(1);
            *left > 0
        };
        match value {
            Value::Array(items) => _ = items.iter().enumerate().all(|(n, item)| enter(item, name, &n.to_string())),
            Value::Object(members) => _ = members.iter().all(|(key, member)| enter(member, key, key)),
            Value::String(text) if text.len() <= LONGEST => self.keep(name, value, step, at),
            _ if value.is_i64() => self.keep(name, value, step, at),
            _ => {}
        }
    }

    fn keep(&mut self, name: &str, value: &Value, step: Option<u64>, at: &str) {
        let name = stem(name);
        if name.is_empty() || name.len() > LONGEST || (self.values.len() >= NAMES && !self.values.contains_key(&name)) {
            return;
        }
        let values = self.values.entry(name).or_default();
        if values.iter().all(|(known, _)| known != value) {
            values.push_front((value.clone(), step.map(|step| Origin { step, at: at.to_owned() })));
            values.truncate(VALUES_FOR_A_NAME);
        }
    }
}

fn escaped(segment: &str) -> String {
    segment.replace('~', "~0").replace('/', "~1")
}

/// The JSON pointer of the first place in `data` that holds `wanted`.
pub fn pointer_to(wanted: &Value, data: &Value) -> Option<String> {
    let within = |segment: &str, inner| pointer_to(wanted, inner).map(|rest| format!("/{}{rest}", escaped(segment)));
    match data {
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| within(&index.to_string(), item)),
        Value::Object(members) => members.iter().find_map(|(name, member)| within(name, member)),
        _ => (data == wanted).then(String::new),
    }
}

/// `order_ids` and `orderId` have the same stem.
fn stem(name: &str) -> String {
    let name = name.strip_suffix('s').unwrap_or(name);
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

/// What a result holds: its structured content, the JSON in its text, or the words of its text that look like ids.
pub fn data(result: &Value) -> Value {
    let text = result["content"][0]["text"].as_str().or(result["contents"][0]["text"].as_str());
    let text = text.filter(|text| text.len() <= LONGEST_TEXT).unwrap_or_default();
    match &result["structuredContent"] {
        // Some SDKs wrap a tool's plain text in an object.
        Value::Object(members) if members.values().all(|member| member != text) => Value::Object(members.clone()),
        _ => serde_json::from_str(text).unwrap_or_else(|_| {
            let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '-' || c == '_'));
            let ids = words.filter(|word| word.contains(|c: char| c.is_ascii_digit())).take(VALUES_FOR_A_NAME);
            json!({"id": ids.collect::<Vec<_>>(), "cursor": result["nextCursor"]})
        }),
    }
}
