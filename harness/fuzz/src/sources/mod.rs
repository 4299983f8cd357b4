//! Where cases come from: one source for each tool, prompt, resource, list and kind of disorder.

mod disorder;
mod offer;
mod record;

use std::rc::Rc;
use std::time::Instant;

pub(crate) use disorder::{Corpus, Disorder};
use mcpgrill_protocol::generate::random::Random;
use mcpgrill_protocol::generate::seen::Seen;
use mcpgrill_protocol::generate::{DRAW_TIME_LIMIT, Hints, Schema, Style};
pub(crate) use offer::Offer;
use proptest::test_runner::TestRunner;
pub(crate) use record::Record;
use serde_json::{Map, Value};

use crate::case::step::Step;

/// In a hundred cases, how many break the schema and how many are plain.
const INVALID_SHARE: usize = 25;
const PLAIN_SHARE: usize = 20;

pub(crate) struct Source {
    /// The subject of its results.
    pub name: String,
    pub input: Input,
    /// The most cases that it has to give.
    pub quota: u64,
    pub runner: TestRunner,
    pub record: Record,
}

pub(crate) enum Input {
    Arguments(Box<Arguments>),
    Disorder(Disorder),
}

/// Requests that differ in their arguments.
pub(crate) struct Arguments {
    pub blank: Step,
    pub schema: Rc<Schema>,
    /// The user's own, which are sent first and give their members to later cases.
    pub examples: Vec<Map<String, Value>>,
    pub writes: bool,
}

impl Source {
    pub fn arguments(&self) -> Option<&Arguments> {
        if let Input::Arguments(arguments) = &self.input { Some(arguments) } else { None }
    }

    pub fn is_tool(&self) -> bool {
        self.arguments().is_some_and(|arguments| arguments.blank.tool().is_some())
    }

    pub fn writes(&self) -> bool {
        self.arguments().is_some_and(|arguments| arguments.writes)
    }

    /// The next steps to send together: at most `width` requests, or one disordered sequence.
    pub fn next_group(&mut self, width: usize, boldest: Style, seen: &Seen, corpus: &Corpus) -> Vec<Step> {
        let mut steps = match &self.input {
            Input::Disorder(disorder) => disorder.sequence(corpus, self.runner.rng()),
            Input::Arguments(arguments) => {
                let style = boldest.min(self.record.boldest_style());
                let draw = |_| arguments.draw(style, seen, &mut self.runner, &mut self.record);
                in_time(0..width).filter_map(draw).collect()
            }
        };
        steps.iter_mut().rev().skip(1).for_each(|step| step.overlaps = true);
        steps
    }
}

/// Ends `items` early where drawing for them is slow, as a hostile schema can make it.
fn in_time<T>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let started = Instant::now();
    items.take_while(move |_| started.elapsed() < DRAW_TIME_LIMIT)
}

impl Arguments {
    fn draw(&self, boldest: Style, seen: &Seen, runner: &mut TestRunner, record: &mut Record) -> Option<Step> {
        let position = record.drawn as usize;
        record.drawn += 1;
        if let Some(example) = self.examples.get(position) {
            return Some(Step { arguments: example.clone().into(), ..self.blank.clone() });
        }
        let are_needless = record.succeeded * 4 > record.valid * 3;
        let hints = Hints { examples: &self.examples, seen: Some(seen), are_needless };
        let style = match runner.rng().percent(PLAIN_SHARE) {
            _ if position == self.examples.len() => Style::Least,
            is_plain => boldest.min(if is_plain { Style::Plain } else { Style::Extremes }),
        };
        let breaks = style > Style::Least && self.blank.tool().is_some() && runner.rng().percent(INVALID_SHARE);
        let invalid = breaks.then(|| self.schema.invalid().hinted(hints).generate(runner).ok()).flatten();
        let is_valid = invalid.is_none();
        let drawn = invalid.map_or_else(|| self.schema.valid(style).hinted(hints).generate(runner), Ok);
        let drawn = drawn.map_err(|reason| record.note_miss(&reason)).ok()?;
        if is_valid {
            record.note_branches(&drawn);
        }
        Some(Step { arguments: drawn.value, captures: drawn.captures, ..self.blank.clone() })
    }
}
