//! From a JSON Schema to values, each of which the validator has confirmed.

mod breaking;
mod containers;
mod draw;
mod kinds;
mod label;
mod node;
mod numbers;
mod pattern;
pub mod random;
pub mod sample;
pub mod seen;
pub mod shrink;
mod strings;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use draw::{Drawing, Stuck};
use kinds::{Kind, Kinds};
pub use label::Label;
use node::{Id, Node};
use proptest::test_runner::{TestRng, TestRunner};
use serde_json::{Map, Value};

use self::random::Random;
use self::seen::{Capture, Seen};
use crate::harmless::in_folder;
use crate::json::any_within;
use crate::schema::Schema as Validator;
use crate::{marker, schema};

const TRIES: usize = 120;
const TRIES_FOR_A_SAMPLE: usize = 4;
const TRIES_TO_BREAK: usize = 12;
/// Ends one value, and the tries for one, on a schema whose patterns are slow to match.
pub const DRAW_TIME_LIMIT: Duration = Duration::from_secs(1);
/// What the scratch folder is taken to be until a value is sent.
const USUAL_SCRATCH: &str = "/tmp/mcpgrill-aaaaaa";

/// How daring values are. Each style includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Style {
    /// The first choice everywhere, with only what is required. Free text is `{unique}`, for the caller to fill.
    Sample,
    /// Only what is required.
    Least,
    /// Short words and small numbers.
    Plain,
    /// Limits, empty values and awkward characters.
    Edges,
    /// Huge numbers, strings and arrays.
    Extremes,
}

#[derive(Debug)]
pub struct Schema {
    nodes: Vec<Node>,
    validator: Validator,
    /// Asserts `format` too, where the schema has one.
    with_formats: Option<Validator>,
}

/// Something optional in a schema, by its node and position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Branch {
    Member(Id, usize),
    Option(Id, usize),
    Way(Id, usize, usize),
}

/// Values that are known to mean something to the server.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hints<'a> {
    pub examples: &'a [Map<String, Value>],
    pub seen: Option<&'a Seen>,
    /// Made-up values mostly succeed too, so few cases need be spent on these.
    pub are_needless: bool,
}

/// A value, and how it came about.
#[derive(Debug, Clone, Default)]
pub struct Drawn {
    pub value: Value,
    pub reached: Vec<Branch>,
    /// Optional members that were left out for want of a value.
    pub stuck: Vec<(Branch, Stuck)>,
    pub captures: Vec<Capture>,
}

/// A schema's valid values, or those that break one constraint.
#[derive(Debug, Clone, Copy)]
pub struct Values<'a> {
    schema: &'a Schema,
    style: Style,
    breaks_one: bool,
    hints: Hints<'a>,
}

impl Schema {
    /// The error says why the schema cannot be used.
    pub fn new(schema: &Value) -> Result<Self, String> {
        let validator = schema::compile(schema)?;
        let nodes = node::read(schema, validator.draft()).map_err(|error| format!("$ref: {error}"))?;
        let has_formats = any_within(schema, &|part| part["format"].is_string());
        let with_formats = has_formats.then(|| schema::compile_asserting_formats(schema)).and_then(Result::ok);
        Ok(Self { nodes, validator, with_formats })
    }

    /// A tool's inputSchema, which describes an object whether or not it says so.
    pub fn of_arguments(schema: &Value) -> Result<Self, String> {
        let mut schema = Self::new(schema)?;
        let root = &mut schema.nodes[0];
        root.excluded = root.excluded.union(Kinds::from_iter([Kind::Object]).others().collect());
        Ok(schema)
    }

    pub fn valid(&self, style: Style) -> Values<'_> {
        Values { schema: self, style, breaks_one: false, hints: Hints::default() }
    }

    pub fn invalid(&self) -> Values<'_> {
        Values { breaks_one: true, ..self.valid(Style::Plain) }
    }

    pub fn label(&self, value: &Value) -> Label {
        self.label_as_sent(&in_folder(value, USUAL_SCRATCH))
    }

    /// Whether there is anything to vary in an object that it describes.
    pub fn has_members(&self) -> bool {
        let is_open = |id: Id| self.nodes[id].excluded.others().next().is_some();
        let describes = |node: &Node| !node.properties.is_empty() || !node.patterned.is_empty();
        self.nodes
            .iter()
            .any(|node| describes(node) || !node.required.is_empty() || node.additional.is_some_and(is_open))
    }

    /// Each branch, with a few words that name it.
    pub fn branches(&self) -> Vec<(Branch, String)> {
        let mut branches = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            let optional = node.properties.iter().enumerate().filter(|(_, (name, _))| !node.required.contains(name));
            branches.extend(optional.map(|(index, (name, _))| (Branch::Member(id, index), name.clone())));
            let options = node.options.iter().filter(|options| options.len() > 1).flatten().enumerate();
            branches
                .extend(options.map(|(index, value)| (Branch::Option(id, index), format!("{}={value}", node.name))));
            for (choice, (keyword, ways)) in node.choices.iter().enumerate() {
                let named = |way| (Branch::Way(id, choice, way), format!("{}/{keyword}/{way}", node.name));
                branches.extend((0..ways.len()).map(named));
            }
        }
        branches
    }
}

impl<'a> Values<'a> {
    pub fn hinted(self, hints: Hints<'a>) -> Self {
        Self { hints, ..self }
    }

    fn draw(&self, rng: &mut TestRng, attempt: usize) -> Result<Drawn, Stuck> {
        // Where daring values keep failing, plainer ones stand a better chance.
        let style = [self.style, Style::Plain, Style::Edges, Style::Least][if attempt < 8 { 0 } else { attempt % 4 }];
        let (nodes, style) = (&self.schema.nodes, if self.breaks_one { self.style } else { style.min(self.style) });
        // A sample has only one first choice, so further tries leave it to chance.
        let style = if attempt > 0 { style.max(Style::Least) } else { style };
        let mut break_at = None;
        if self.breaks_one {
            // A rehearsal with the same random state counts the values. The root gets more than its share, for `required`.
            let (position, mut same_rng) = (if rng.percent(20) { 0 } else { rng.between(0, 1 << 20) }, rng.clone());
            let mut rehearsal = Drawing::new(nodes, &mut same_rng, style, self.hints);
            let _ = rehearsal.value(&[0], "");
            break_at = Some(position % rehearsal.values);
        }
        let mut drawing = Drawing::new(nodes, rng, style, self.hints);
        (drawing.break_at, drawing.takes_any_kind) = (break_at, attempt >= TRIES * 3 / 4);
        let value = drawing.value(&[0], "")?;
        Ok(Drawn { value, ..drawing.notes })
    }

    fn is_as_labelled(&self, value: &Value) -> bool {
        let marked = (self.style == Style::Sample).then(|| marker::fill(value, marker::PLACEHOLDER, &marker::new()));
        match self.schema.label(marked.as_ref().unwrap_or(value)) {
            Label::Valid => !self.breaks_one,
            Label::Breaks { .. } => self.breaks_one,
            Label::Unclear => false,
        }
    }

    /// The error names the keyword for which no value was found.
    pub fn generate(&self, runner: &mut TestRunner) -> Result<Drawn, String> {
        let (started, mut last) = (Instant::now(), Err("type"));
        let tries = 0..match self.style {
            Style::Sample => TRIES_FOR_A_SAMPLE,
            _ if self.breaks_one => TRIES_TO_BREAK,
            _ => TRIES,
        };
        for attempt in tries.take_while(|&attempt| attempt == 0 || started.elapsed() < DRAW_TIME_LIMIT) {
            match self.draw(runner.rng(), attempt) {
                Ok(drawn) if self.is_as_labelled(&drawn.value) => return Ok(drawn),
                missed => last = missed,
            }
        }
        let keyword = last.map_or_else(str::to_owned, |drawn| {
            let error = self.schema.validator.errors(&drawn.value).next();
            error.map_or("format".to_owned(), |error| error.kind().keyword().to_owned())
        });
        Err(format!("no harmless value was found that satisfies `{keyword}`"))
    }
}
