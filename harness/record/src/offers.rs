//! The values in results that a later call may take up, and where each was first seen.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hasher};

use mcpgrill_core::config::scenario::draft::{member_path, names_an_id};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MOST_KEPT: usize = 20_000;
const MOST_OF_ONE_RESULT: usize = 500;
const LONGEST: usize = 2048;
/// So many steps may offer one value, as the first row of each table has the id 1.
const MOST_ALIKE: usize = 8;
/// A shorter word, or one with no digit, is hardly an id unless its name says so.
const SHORTEST_ID: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub step: usize,
    /// What the step writes to capture it.
    pub capture: Value,
    /// The name of its member.
    pub name: String,
    /// The tool and the path, in lower case, which tell what it is the id of.
    context: String,
}

/// It keeps only a hash of each value, since it may be saved.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Offers {
    all: HashMap<u64, Vec<Offer>>,
    order: VecDeque<u64>,
    /// What the client came up with itself. A server that repeats it offers nothing.
    given: HashSet<u64>,
    room: usize,
}

impl Offers {
    pub fn note_given(&mut self, name: &str, value: &Value) {
        let words = value.as_str().into_iter().flat_map(|text| ids_in(text).map(|(_, word)| json!(word)));
        for value in words.chain(may_be_id(name, value).then(|| value.clone())).filter(Value::is_string) {
            self.given.extend((self.given.len() < MOST_KEPT).then(|| hash(&value)));
        }
    }

    /// Takes note of what `document` holds. `sent` is what its call sent.
    pub fn add(&mut self, step: usize, label: &str, document: &Value, sent: &Value) {
        self.room = MOST_OF_ONE_RESULT;
        self.walk(("$", ""), document, &mut |name, path, value, capture| {
            let is_echo = value.is_number() && sent[name] == *value;
            let context = format!("{label} {path}").to_lowercase();
            (!is_echo).then(|| Offer { step, capture, name: name.to_owned(), context })
        });
    }

    /// Where an argument called `name` got its value from, if from a result.
    pub fn source(&self, name: &str, value: &Value) -> Option<&Offer> {
        let offers = self.all.get(&hash(value)).filter(|_| may_be_id(name, value))?;
        let thing = name.to_lowercase().replace(['_', '-'], "");
        let thing = thing.trim_end_matches('s').trim_end_matches("id");
        offers.iter().find(|offer| offer.context.replace(['_', '-'], "").contains(thing)).or(offers.first())
    }

    fn walk(
        &mut self,
        (path, name): (&str, &str),
        value: &Value,
        offer: &mut dyn FnMut(&str, &str, &Value, Value) -> Option<Offer>,
    ) {
        match value {
            _ if self.room == 0 => {}
            Value::Object(members) => {
                members.iter().for_each(|(name, member)| self.walk((&member_path(path, name), name), member, offer));
            }
            Value::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(at, item)| self.walk((&format!("{path}[{at}]"), name), item, offer));
            }
            Value::String(prose) if prose.contains(char::is_whitespace) => {
                for (start, word) in ids_in(&prose[..prose.floor_char_boundary(LONGEST)]).take(MOST_ALIKE) {
                    let capture = pattern_for(prose, start).map(|it| json!({"path": path, "matches": it}));
                    self.keep(&json!(word), capture.and_then(|capture| offer("id", path, &json!(word), capture)));
                }
            }
            _ if may_be_id(name, value) => self.keep(value, offer(name, path, value, path.into())),
            _ => {}
        }
    }

    fn keep(&mut self, value: &Value, offer: Option<Offer>) {
        let key = hash(value);
        let Some(offer) = offer.filter(|_| !self.given.contains(&key)) else { return };
        self.room = self.room.saturating_sub(1);
        let alike = self.all.entry(key).or_default();
        self.order.extend(alike.is_empty().then_some(key));
        if alike.len() < MOST_ALIKE {
            alike.push(offer);
        }
        if self.order.len() > MOST_KEPT {
            self.order.pop_front().and_then(|oldest| self.all.remove(&oldest));
        }
    }
}

fn hash(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(value.to_string().as_bytes());
    hasher.finish()
}

/// A word such as `open`, or a small count, is found in results by chance.
fn may_be_id(name: &str, value: &Value) -> bool {
    match value {
        Value::String(text) if text.is_empty() || text.len() > LONGEST => false,
        Value::String(text) => names_an_id(name) || looks_made_up(text) || text.len() >= 2 * SHORTEST_ID,
        Value::Number(number) => !number.is_f64() && (names_an_id(name) || number.to_string().len() > SHORTEST_ID + 1),
        _ => false,
    }
}

fn looks_made_up(word: &str) -> bool {
    word.len() >= SHORTEST_ID && word.contains(|c: char| c.is_ascii_digit())
}

/// The words of `text` that look like ids, each with its offset.
pub(crate) fn ids_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let pieces = text.split_inclusive(move |c| !is_in_word(c)).scan(0, move |offset, piece| {
        let start = std::mem::replace(offset, *offset + piece.len());
        Some((start, piece.trim_end_matches(|c| !is_in_word(c))))
    });
    pieces.filter(|(_, word)| looks_made_up(word))
}

/// A pattern that finds the word at `start` by the words before it, if one does.
fn pattern_for(prose: &str, start: usize) -> Option<String> {
    let before = prose[..start].rsplit(|c: char| c.is_ascii_digit() || c == '\n').next()?;
    let lead: Vec<_> = before.split_inclusive(' ').rev().take(2).collect();
    let lead: String = lead.into_iter().rev().collect();
    // A search for the words stands in for the pattern, which would cost far more to build.
    let is_first = !lead.is_empty() && prose.find(&lead) == Some(start - lead.len());
    let anchor = if start == 0 { "^".to_owned() } else { is_first.then(|| regex::escape(&lead))? };
    Some(format!("{anchor}([A-Za-z0-9_-]+)"))
}
