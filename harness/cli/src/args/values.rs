//! Reading flags' values, with errors in the user's words where Rust's would name a type.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mcpgrill_core::report::Level;

pub fn whole<T: FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|_| "not a whole number such as 10, or too large")
}

/// For the types that have no zero.
pub fn above_zero<T: FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|_| "not a whole number above 0, or too large")
}

#[cfg(feature = "load")]
pub fn rate(text: &str) -> Result<f64, &'static str> {
    text.parse().map_err(|_| "not a plain number such as 100 or 0.5")
}

pub fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["must", "robustness", "policy", "should", "advice"])
        .try_map(|name| name.parse::<Level>())
}
