//! Promises about a load run's figures, such as `p99<50ms`.

use std::str::FromStr;

use serde::Deserialize;

use crate::config::bound::{Bound, number, split};

const MEASURES: &[(&str, Measure)] = &[
    ("p50", Measure::P50),
    ("p90", Measure::P90),
    ("p95", Measure::P95),
    ("p99", Measure::P99),
    ("p99.9", Measure::P999),
    ("max", Measure::Max),
    ("errors", Measure::Errors),
    ("rate", Measure::Rate),
    ("sessions", Measure::Sessions),
    ("handshake-p99", Measure::HandshakeP99),
    ("handshake-errors", Measure::HandshakeErrors),
];

#[derive(Debug, Clone, PartialEq, Deserialize, derive_more::Display, schemars::JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
#[display("{text}")]
pub struct Threshold {
    text: String,
    /// The one operation of the mix that it is about.
    pub operation: Option<String>,
    pub measure: Measure,
    /// In the measure's [unit](Measure::unit).
    bound: Bound,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    P50,
    P90,
    P95,
    P99,
    P999,
    Max,
    Errors,
    Rate,
    Sessions,
    HandshakeP99,
    HandshakeErrors,
}

impl Measure {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Errors | Self::HandshakeErrors => "%",
            Self::Rate => "/s",
            Self::Sessions => "",
            _ => "ms",
        }
    }

    /// Whether its limit is the least that may be measured.
    pub fn is_lower_limit(self) -> bool {
        matches!(self, Self::Rate | Self::Sessions)
    }

    /// Reads a bound such as `<50ms`.
    fn read(self, bound: &str) -> Result<Bound, &'static str> {
        let read = |limit: fn(&str) -> Option<f64>| Bound::read(bound, self.is_lower_limit(), limit);
        match self.unit() {
            "%" => read(|text| number(text.strip_suffix('%')?)).ok_or("an upper limit in per cent, such as <0.1%"),
            "" => read(number).ok_or("a lower limit, such as >=1000"),
            "/s" => {
                read(|text| number(text.trim_end_matches("/s"))).ok_or("a lower limit in calls a second, such as >1000")
            }
            _ => read(|text| Some(humantime::parse_duration(text).ok()?.as_secs_f64() * 1000.0))
                .ok_or("an upper limit with a unit, such as <50ms"),
        }
    }
}

impl Threshold {
    pub fn holds_for(&self, figure: f64) -> bool {
        self.bound.holds_for(figure)
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (operation, name, bound) = split(text);
        let Some(&(name, measure)) = MEASURES.iter().find(|(known, _)| *known == name) else {
            let names: Vec<_> = MEASURES.iter().map(|(name, _)| *name).collect();
            return Err(format!("`{text}` is not a threshold such as p99<50ms; the measures are {}", names.join(", ")));
        };
        if operation.is_some() && (name.starts_with("handshake") || measure == Measure::Sessions) {
            return Err(format!("in the threshold `{text}`, {name} belongs to no operation"));
        }
        let bound =
            measure.read(bound).map_err(|wanted| format!("in the threshold `{text}`, {name} takes {wanted}"))?;
        let operation = operation.map(str::to_owned);
        Ok(Self { text: text.trim().to_owned(), operation, measure, bound })
    }
}

impl TryFrom<String> for Threshold {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str, figure: f64) -> bool {
        text.parse::<Threshold>().unwrap().holds_for(figure)
    }

    #[test]
    fn a_limit_is_read_in_its_unit_and_direction() {
        assert!(holds("p99.9 < 1.5s", 1499.0) && !holds("p99.9<1.5s", 1500.0));
        assert!(holds("errors<=0%", 0.0) && !holds("errors<0.1%", 0.2));
        assert!(holds("rate>1000", 1001.0) && !holds("rate>=1000/s", 999.0));
        assert_eq!("memo://a:p50<1ms".parse::<Threshold>().unwrap().operation.unwrap(), "memo://a");
    }

    #[test]
    fn a_mistake_is_told_what_to_write() {
        let error = |text: &str| text.parse::<Threshold>().unwrap_err();
        assert!(error("p98<1ms").contains("the measures are p50"));
        assert!(error("p99<50").contains("with a unit"));
        assert!(error("errors>1%").contains("upper limit"));
        assert!(error("rate").contains("lower limit"));
    }
}
