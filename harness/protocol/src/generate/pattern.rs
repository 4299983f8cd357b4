//! Strings for a regular expression. The validator's own engine has the last word on each.

use std::cell::OnceCell;

use proptest::test_runner::TestRng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::json;

use super::random::Random;
use crate::schema::{Schema as Validator, compile};

/// How many parts of an expression one string may visit.
const STEPS: usize = 5000;
const PLAIN: &str = "aqvAQV0123456789";
/// Engines disagree on whether `.` matches a carriage return or U+2028, so neither is here.
const ODD: &str = "aQ09 _-.'\"%\0\né\u{301}日😀";

#[derive(Debug)]
pub(super) struct Pattern {
    source: String,
    shape: OnceCell<Option<Hir>>,
    matcher: OnceCell<Option<Validator>>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), shape: OnceCell::new(), matcher: OnceCell::new() }
    }

    pub fn matches(&self, text: &str) -> bool {
        let build = || compile(&json!({"pattern": self.source})).ok();
        self.matcher.get_or_init(build).as_ref().is_some_and(|matcher| matcher.is_valid(&text.into()))
    }

    /// A string that matches, unless an anchor or a lookaround objects.
    pub fn draw(&self, rng: &mut TestRng, is_edgy: bool) -> Option<String> {
        let shape = self.shape.get_or_init(|| regex_syntax::parse(&simplified(&self.source)).ok()).as_ref()?;
        let reach = if is_edgy { rng.one_of([0, 3, 12, 40]) } else { rng.one_of([3, 8, 24]) };
        let mut writer = Writer { rng, palette: if is_edgy { ODD } else { PLAIN }, reach, steps: STEPS };
        let mut text = String::new();
        writer.write(shape, &mut text).map(|()| text)
    }
}

/// The expression without lookarounds, and with ECMA-262's ASCII meaning of `\d` and `\w`.
fn simplified(source: &str) -> String {
    let (mut simple, mut letters) = (String::new(), source.char_indices());
    let (mut in_class, mut skipped_groups) = (false, 0_usize);
    while let Some((at, letter)) = letters.next() {
        let looks_around = || ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|start| source[at..].starts_with(start));
        let was_skipping = skipped_groups > 0;
        let piece = match letter {
            '\\' => match letters.next().map_or('\\', |(_, escaped)| escaped) {
                'd' => "[0-9]".to_owned(),
                'w' => "[0-9A-Za-z_]".to_owned(),
                escaped => format!("\\{escaped}"),
            },
            '[' if in_class => "\\[".to_owned(),
            _ => letter.to_string(),
        };
        match letter {
            '[' | ']' => in_class = letter == '[',
            '(' if !in_class && (was_skipping || looks_around()) => skipped_groups += 1,
            ')' if !in_class => skipped_groups = skipped_groups.saturating_sub(1),
            _ => {}
        }
        if !was_skipping && skipped_groups == 0 {
            simple += &piece;
        }
    }
    simple
}

struct Writer<'a> {
    rng: &'a mut TestRng,
    palette: &'static str,
    /// How far past its least a repetition may go.
    reach: usize,
    steps: usize,
}

impl Writer<'_> {
    fn write(&mut self, shape: &Hir, text: &mut String) -> Option<()> {
        self.steps = self.steps.checked_sub(1)?;
        match shape.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                self.steps = self.steps.checked_sub(literal.0.len())?;
                text.push_str(std::str::from_utf8(&literal.0).ok()?);
            }
            HirKind::Class(class) => text.push(self.letter(class)?),
            HirKind::Capture(group) => self.write(&group.sub, text)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part, text))?,
            HirKind::Alternation(ways) => {
                let way = self.rng.pick(ways)?;
                self.write(way, text)?;
            }
            HirKind::Repetition(repeated) => {
                let (least, most) = (repeated.min as usize, repeated.max.map_or(usize::MAX, |most| most as usize));
                let count = self.rng.between(least, most.min(least + self.reach));
                (0..count).try_for_each(|_| self.write(&repeated.sub, text))?;
            }
        }
        Some(())
    }

    /// A letter of the palette, or else any of the class.
    fn letter(&mut self, class: &Class) -> Option<char> {
        let Class::Unicode(class) = class else { return None };
        let holds = |letter: &char| class.iter().any(|range| (range.start()..=range.end()).contains(letter));
        let usual: Vec<_> = self.palette.chars().filter(holds).collect();
        self.rng.pick(&usual).copied().or_else(|| {
            let range = self.rng.pick(class.ranges())?;
            char::from_u32(self.rng.between(range.start() as usize, range.end() as usize) as u32)
        })
    }
}
