//! Drawing strings.

use super::draw::{Drawing, Parts, Stuck};
use super::node::Span;
use super::pattern::Pattern;
use super::random::Random;
use super::{Style, USUAL_SCRATCH};
use crate::harmless::{Role, SCRATCH, is_harmless};
use crate::marker;

const TRIES: usize = 12;
const LARGEST_EDGE: usize = 4096;
/// Words are spelled from letters that make up no command.
const LETTERS: [char; 10] = ['a', 'a', 'q', 'v', 'a', 'q', 'v', 'Q', '1', '7'];

/// Text that encoders, parsers and look-ups tend to trip over.
pub(super) const EDGES: [&str; 36] = [
    " ",
    "\0",
    "\0",
    "\n",
    "\r\n",
    "\t",
    "\u{1b}",
    "\u{85}",
    "\u{2028}",
    "\u{2029}",
    "\u{feff}",
    "\u{202e}",
    "\u{ffff}",
    "é",
    "e\u{301}",
    "ß",
    "İ",
    "日本",
    "😀",
    "\u{10ffff}",
    "'",
    "\"",
    "\\",
    "%",
    "%s",
    "{",
    "{0}",
    "(",
    "[",
    "<",
    "&",
    ",",
    ":",
    ".",
    "?",
    "a/a",
];
const ODD_WORDS: [&str; 10] = ["", "", "", "", "0", "-1", "null", "NaN", "__proto__", "constructor"];

/// For each format, an ordinary value and then its edges.
const FORMATS: &[(&[&str], &[&str])] = &[
    (
        &["date-time"],
        &[
            "2025-01-15T10:30:00Z",
            "1970-01-01T00:00:00Z",
            "2024-02-29T23:59:59.999999+14:00",
            "0001-01-01T00:00:00Z",
            "9999-12-31T23:59:59-12:00",
        ],
    ),
    (&["date"], &["2025-01-15", "1970-01-01", "2024-02-29", "0001-01-01", "9999-12-31"]),
    (&["time"], &["10:30:00Z", "00:00:00Z", "23:59:59.999+14:00"]),
    (&["duration"], &["PT0S"]),
    (&["email"], &["user@example.invalid", "a+q@a.invalid", "o'q@a.q.invalid"]),
    (&["idn-email"], &["user@example.invalid"]),
    (&["hostname", "idn-hostname"], &["example.invalid", "a.invalid", "a-1.q.invalid"]),
    (&["ipv4"], &["192.0.2.123"]),
    (&["ipv6"], &["2001:db8::1", "2001:db8:0:0:0:0:0:ffff"]),
    (
        &["uri", "url", "iri", "uri-reference", "iri-reference", "uri-template"],
        &["https://example.invalid/", "http://a.invalid", "https://a.invalid/%00?a=%C3%A9#q"],
    ),
    (&["uuid"], &["3f2b8c1e-7a4d-4e6f-9b1a-5c8d2e7f0a11", "00000000-0000-0000-0000-000000000000"]),
    (&["json-pointer"], &[""]),
    (&["relative-json-pointer"], &["0", "1/a"]),
    (&["regex"], &["a", "", "[aq]+"]),
    (&["base64", "byte"], &["YXF2", "", "AA=="]),
];

/// What a pattern is offered when its own strings would be harmful.
const STAND_INS: [&str; 6] = [
    "https://example.invalid/a",
    "user@example.invalid",
    "example.invalid",
    "192.0.2.123",
    "{scratch}/a",
    "{scratch}/a.txt",
];

impl Drawing<'_> {
    pub fn string(&mut self, parts: &Parts, name: &str) -> Result<String, Stuck> {
        let span = Span::common(parts.iter().map(|(_, part)| part.length));
        self.spend(span.0 / 32, "minLength")?;
        let pattern = parts.iter().find_map(|(_, part)| part.pattern.as_ref());
        let role = Role::of(name);
        let implied = if let (Role::Address(format), None) = (role, pattern) { Some(format) } else { None };
        let samples = parts.iter().filter_map(|(_, part)| part.format.as_deref()).chain(implied).find_map(samples);
        if self.style == Style::Sample && samples.is_none() && pattern.is_none() {
            let holds_a_marker = span.holds(marker::PREFIX.len() + marker::DIGITS);
            return Ok(if holds_a_marker { marker::PLACEHOLDER.to_owned() } else { stretched("a", span.0.max(1)) });
        }
        for attempt in 0..TRIES {
            let text = match (samples, pattern) {
                (Some(samples), _) if pattern.is_none() || attempt < TRIES / 2 => Some(self.sample(samples, attempt)),
                (_, Some(pattern)) if role != Role::Path || attempt > 0 => self.matching(pattern),
                _ if role == Role::Path => Some(format!("{SCRATCH}/{}", self.free_text(Span(0, 300)))),
                _ => Some(self.free_text(span)),
            };
            let is_safe = |text: &String| is_harmless(text) && (!matches!(role, Role::Address(_)) || role.admits(text));
            if let Some(text) = text.filter(|text| is_safe(text) && fits(parts, text)) {
                self.spend(text.len() / 32, "minLength")?;
                return Ok(text);
            }
        }
        let stand_in = STAND_INS.into_iter().find(|text| pattern.is_some() && fits(parts, text));
        stand_in.map(str::to_owned).ok_or(pattern.map_or(samples.map_or("maxLength", |_| "format"), |_| "pattern"))
    }

    pub fn matching(&mut self, pattern: &Pattern) -> Option<String> {
        // Matching may backtrack, so each try is dear.
        self.spend(25, "pattern").ok()?;
        let is_edgy = self.takes_edge(50);
        pattern.draw(self.rng, is_edgy).filter(|text| is_harmless(text))
    }

    fn sample(&mut self, samples: &[&str], attempt: usize) -> String {
        let is_odd = attempt > 0 || self.takes_edge(60);
        samples[if is_odd { self.rng.between(0, samples.len() - 1) } else { 0 }].to_owned()
    }

    fn free_text(&mut self, Span(least, most): Span) -> String {
        let mut text = self.word();
        if self.takes_extreme(5) {
            let length = self.rng.one_of([256, 256, 1025, 1025, 4097, 10_001, 65_537]);
            return stretched(self.rng.one_of(["a", "a", "aqv ", "é"]), length.min(most).max(least));
        } else if self.takes_edge(20) {
            text = self.rng.one_of(ODD_WORDS).to_owned();
        } else if self.takes_edge(10) {
            let length = self.rng.one_of([least, if most <= LARGEST_EDGE { most } else { 65 }]);
            return stretched(self.rng.one_of(["a", "a", "é", "😀"]), length.min(most).max(least));
        } else if self.takes_edge(70) {
            text = (0..self.rng.between(1, 4)).map(|_| self.edge_or_word()).collect();
        } else if self.style > Style::Least && self.rng.percent(20) {
            text = format!("{text} {}", self.word());
        }
        text.chars().chain(std::iter::repeat('a')).take(text.chars().count().min(most).max(least)).collect()
    }

    fn edge_or_word(&mut self) -> String {
        if self.rng.percent(75) { self.rng.one_of(EDGES).to_owned() } else { self.word() }
    }

    fn word(&mut self) -> String {
        let rest: Vec<_> = (0..self.rng.between(1, 7)).map(|_| self.rng.one_of(LETTERS)).collect();
        ['a'].into_iter().chain(rest).collect()
    }
}

fn samples(format: &str) -> Option<&'static [&'static str]> {
    FORMATS.iter().find(|(names, _)| names.contains(&format)).map(|(_, samples)| *samples)
}

pub(super) fn stretched(unit: &str, length: usize) -> String {
    unit.chars().cycle().take(length).collect()
}

/// Whether `text` meets the lengths and patterns of `parts`.
pub(super) fn fits(parts: &Parts, text: &str) -> bool {
    let filled = text.strip_prefix(SCRATCH).map(|rest| format!("{USUAL_SCRATCH}{rest}"));
    let text = filled.as_deref().unwrap_or(text);
    let length = text.chars().count();
    parts.iter().all(|(_, part)| part.length.holds(length) && part.pattern.iter().all(|pattern| pattern.matches(text)))
}
