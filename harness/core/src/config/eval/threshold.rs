//! Promises about an evaluation's figures, such as `selection_accuracy>=90%`.

use std::str::FromStr;

use serde::Deserialize;

use crate::config::bound::{Bound, number, split};
use crate::report::eval::Measure;

#[derive(Debug, Clone, PartialEq, Deserialize, derive_more::Display, schemars::JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", rename = "EvalThreshold")]
#[display("{text}")]
pub struct Threshold {
    text: String,
    /// It is about the held-out cases, and not the others.
    pub is_held_out: bool,
    pub measure: Measure,
    bound: Bound,
}

impl Threshold {
    pub fn holds_for(&self, figure: f64) -> bool {
        self.bound.holds_for(figure)
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scope, name, bound) = split(text);
        let name = name.replace('-', "_");
        let Some(measure) = Measure::ALL.into_iter().find(|it| name == it.member() || name == it.short_name()) else {
            let names = Measure::ALL.map(Measure::member).join(", ");
            return Err(format!(
                "`{text}` is not a threshold such as selection_accuracy>=90%; the measures are {names}"
            ));
        };
        if scope.is_some_and(|scope| scope.replace('-', "_") != "held_out") {
            return Err(format!("in the threshold `{text}`, only held_out may stand before the colon"));
        }
        let (limit, wanted): (fn(&str) -> _, _) = match (measure.is_share(), measure.more_is_better()) {
            (true, true) => (share, "a lower limit, such as >=90% or >=0.9"),
            (true, false) => (share, "an upper limit, such as <5% or <0.05"),
            (false, _) => (number, "an upper limit, such as <=2.5"),
        };
        let bound = Bound::read(bound, measure.more_is_better(), limit)
            .ok_or_else(|| format!("in the threshold `{text}`, {name} takes {wanted}"))?;
        Ok(Self { text: text.trim().to_owned(), is_held_out: scope.is_some(), measure, bound })
    }
}

impl TryFrom<String> for Threshold {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

fn share(text: &str) -> Option<f64> {
    // Dividing by 100 would round twice, and 57.7% would then not be 577 of 1,000.
    let share = text.strip_suffix('%').map_or_else(|| number(text), |it| number(&format!("{}e-2", it.trim())));
    share.filter(|share| *share <= 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_read_in_per_cent_or_as_a_fraction() {
        let holds = |text: &str, figure| text.parse::<Threshold>().unwrap().holds_for(figure);
        assert!(holds("selection_accuracy>=57.7%", 577.0 / 1000.0) && !holds("selection > 0.9", 0.9));
        assert!(holds("invalid-call-rate<=0%", 0.0) && !holds("held_out:turns<2", 2.0));
    }

    #[test]
    fn a_mistake_is_told_what_to_write() {
        let error = |text: &str| text.parse::<Threshold>().unwrap_err();
        assert!(error("p99<1ms").contains("the measures are selection_accuracy"));
        assert!(error("selection>=90").contains(">=90% or >=0.9"));
        assert!(error("mean_turns>2").contains("upper limit"));
        assert!(error("get_order:selection>1%").contains("only held_out"));
    }
}
