//! Promises about a load run's figures, such as `p99<50ms`.

use std::str::FromStr;

use serde::Deserialize;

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
    limit: f64,
    is_inclusive: bool,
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

    /// The limit that `bound`, such as `<50ms`, sets, and whether the limit itself holds.
    fn read(self, bound: &str) -> Result<(f64, bool), &'static str> {
        let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
        let rest = bound.strip_prefix(if self.is_lower_limit() { '>' } else { '<' }).unwrap_or_default();
        let (text, is_inclusive) = rest.strip_prefix('=').map_or((rest, false), |text| (text, true));
        let text = text.trim();
        let limit = match self.unit() {
            "%" => text.strip_suffix('%').and_then(number).ok_or("an upper limit in per cent, such as <0.1%"),
            "" => number(text).ok_or("a lower limit, such as >=1000"),
            "/s" => number(text.trim_end_matches("/s")).ok_or("a lower limit in calls a second, such as >1000"),
            _ => humantime::parse_duration(text)
                .map(|time| time.as_secs_f64() * 1000.0)
                .map_err(|_| "an upper limit with a unit, such as <50ms"),
        };
        limit.map(|limit| (limit, is_inclusive))
    }
}

impl Threshold {
    pub fn holds_for(&self, figure: f64) -> bool {
        let is_within = if self.measure.is_lower_limit() { figure > self.limit } else { figure < self.limit };
        is_within || (self.is_inclusive && figure == self.limit)
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (subject, bound) = text.split_at(text.rfind(['<', '>']).unwrap_or(text.len()));
        let (operation, name) = subject.rsplit_once(':').map_or((None, subject), |(left, name)| (Some(left), name));
        let Some(&(name, measure)) = MEASURES.iter().find(|(known, _)| *known == name.trim()) else {
            let names: Vec<_> = MEASURES.iter().map(|(name, _)| *name).collect();
            return Err(format!("`{text}` is not a threshold such as p99<50ms; the measures are {}", names.join(", ")));
        };
        if operation.is_some() && (name.starts_with("handshake") || measure == Measure::Sessions) {
            return Err(format!("in the threshold `{text}`, {name} belongs to no operation"));
        }
        let (limit, is_inclusive) =
            measure.read(bound).map_err(|wanted| format!("in the threshold `{text}`, {name} takes {wanted}"))?;
        let operation = operation.map(|operation| operation.trim().to_owned());
        Ok(Self { text: text.trim().to_owned(), operation, measure, limit, is_inclusive })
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
