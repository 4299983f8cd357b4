//! Drawing numbers.

use serde_json::Value;
use smart_default::SmartDefault;

use super::Style;
use super::draw::{Drawing, Parts, Stuck};
use super::random::Random;
use crate::harmless::Role;

const TRIES: usize = 12;
const EDGES: [f64; 12] = [0.0, 0.0, 0.0, -0.0, 1.0, -1.0, -1.0, 2.0, 100.0, 255.0, 256.0, -1000.0];
const FRACTIONS: [f64; 6] = [0.5, -0.5, 0.1, 1e-7, 5e-324, 0.300_000_000_000_000_04];
/// The powers of two at which integer types end.
const WIDTHS: [i32; 6] = [16, 31, 32, 53, 53, 63];

/// Inclusive bounds, and what a number must be a multiple of.
#[derive(Debug, Clone, Copy, SmartDefault)]
pub(super) struct Limits {
    #[default(f64::MIN)]
    pub low: f64,
    #[default(f64::MAX)]
    pub high: f64,
    pub step: Option<f64>,
}

impl Limits {
    pub fn read(schema: &Value) -> Self {
        let get = |keyword: &str| schema[keyword].as_f64();
        let lows = get("minimum").into_iter().chain(get("exclusiveMinimum").map(f64::next_up));
        let highs = get("maximum").into_iter().chain(get("exclusiveMaximum").map(f64::next_down));
        Self { low: lows.fold(f64::MIN, f64::max), high: highs.fold(f64::MAX, f64::min), step: get("multipleOf") }
    }

    pub fn common(parts: &Parts) -> Self {
        parts.iter().map(|(_, part)| part.limits).fold(Self::default(), |a, b| Self {
            low: a.low.max(b.low),
            high: a.high.min(b.high),
            step: a.step.zip(b.step).filter(|(a, b)| a != b).map(|(a, b)| a * b).or(a.step).or(b.step),
        })
    }

    pub fn holds(self, number: f64) -> bool {
        (self.low..=self.high).contains(&number) && self.step.is_none_or(|step| (number / step).fract() == 0.0)
    }

    /// The allowed number that is closest to `wish`.
    fn nearest(self, wish: f64, is_whole: bool) -> f64 {
        let Some(unit) = self.step.or(is_whole.then_some(1.0)) else { return wish.min(self.high).max(self.low) };
        let number = (wish / unit).round().min((self.high / unit).floor()).max((self.low / unit).ceil()) * unit;
        // Rounds away the error of the product, as in 3 * 0.1.
        if unit.fract() == 0.0 { number } else { format!("{number:.12e}").parse().unwrap_or(number) }
    }
}

impl Drawing<'_> {
    pub fn number(&mut self, parts: &Parts, name: &str, is_whole: bool) -> Result<Value, Stuck> {
        let limits = Limits::common(parts);
        for _ in 0..TRIES {
            let wish = match Role::of(name) {
                _ if self.style == Style::Sample => 1.0,
                Role::Wait(short) => short.into(),
                _ => self.wish(limits),
            };
            let number = limits.nearest(wish, is_whole);
            if limits.holds(number) && (number.fract() == 0.0 || !is_whole) {
                return Ok(to_json(if is_whole { number + 0.0 } else { number }));
            }
        }
        Err(if limits.step.is_some() { "multipleOf" } else { "minimum" })
    }

    fn wish(&mut self, Limits { low, high, step }: Limits) -> f64 {
        // Validators disagree on whether a huge number is a multiple of another.
        if step.is_none() && self.takes_extreme(20) {
            let width = 2_f64.powi(self.rng.one_of(WIDTHS));
            return self.rng.one_of([width, width, width - 1.0, -width, low.max(-1e308), high.min(1e308)]);
        }
        if self.takes_edge(55) {
            let (edge, fraction) = (self.rng.one_of(EDGES), self.rng.one_of(FRACTIONS));
            let bound = self.rng.one_of([low, high, low + 1.0, high - 1.0]);
            return self.rng.one_of([edge, edge, fraction, if bound.abs() < 1e9 { bound } else { edge }]);
        }
        if high - low < 1e6 && self.takes_edge(50) {
            return low + (high - low) * self.rng.between(0, 1000) as f64 / 1000.0;
        }
        let start = low.max(1.0).min(high - 9.0).max(low);
        start + self.rng.between(0, 9) as f64 * step.unwrap_or(1.0).max(1.0)
    }
}

/// A whole number is written without a fraction, unless it is negative zero or too large for that.
pub(super) fn to_json(number: f64) -> Value {
    let is_integer = number.fract() == 0.0 && number.abs() <= 2_f64.powi(63) && number.to_bits() != (-0_f64).to_bits();
    if is_integer { Value::from(number as i64) } else { Value::from(number) }
}
