//! How a run ended, and why.

use std::collections::BTreeSet;
use std::fmt;

use mcpgrill_core::report::{CheckResult, Kind, Report, Status};

use crate::finding::{Finding, Gap};
use crate::table::Tone;
use crate::totals::{Standing, Totals};
use crate::words::{count, some_of};

const NAMED_CHECKS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Passed,
    /// A review found nothing to fail, but ran none of the author's tools.
    NoToolTested,
    /// A load run failed no check, but its load was not all applied, or not all of its calls succeeded. Or a model
    /// got a case wrong, and no threshold says how many it may.
    FellShort,
    Failed,
    CannotTest,
    Interrupted,
}

#[derive(Debug, Clone)]
pub struct Conclusion {
    pub ending: Ending,
    pub headline: String,
    /// What kept the run from testing all that it was asked to.
    pub obstacles: Vec<String>,
}

impl Conclusion {
    pub fn of(report: &Report) -> Self {
        let findings = Finding::all(report);
        let obstacles = if report.partial { Vec::new() } else { obstacles(report) };
        let ending = if report.partial {
            Ending::Interrupted
        } else if report.locked_out {
            Ending::CannotTest
        } else if findings.iter().any(|finding| finding.gates) || !report.stale.is_empty() {
            Ending::Failed
        } else if !obstacles.is_empty() {
            Ending::CannotTest
        } else if report.kind == Kind::Review && report.called.iter().all(BTreeSet::is_empty) {
            Ending::NoToolTested
        } else {
            Ending::Passed
        };
        if let Some(eval) = &report.eval {
            let ending =
                if ending == Ending::Passed && crate::eval::falls_short(report) { Ending::FellShort } else { ending };
            return Self { ending, headline: crate::eval::headline(report, eval), obstacles };
        }
        let shortfalls = crate::load::shortfalls(report);
        if ending == Ending::Passed && !shortfalls.is_empty() {
            let headline = format!("{}; {}", shortfalls.join("; "), headline(report, &findings));
            return Self { ending: Ending::FellShort, headline, obstacles };
        }
        Self { ending, headline: headline(report, &findings), obstacles }
    }
}

impl Ending {
    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::NoToolTested => "No tool was tested",
            Self::FellShort => "Fell short",
            Self::Failed => "Failed",
            Self::CannotTest => "Could not test",
            Self::Interrupted => "Interrupted",
        }
    }

    pub(crate) fn tone(self) -> Tone {
        match self {
            Self::Passed => Tone::Good,
            Self::Failed => Tone::Bad,
            Self::NoToolTested | Self::FellShort | Self::CannotTest | Self::Interrupted => Tone::Warn,
        }
    }
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.ending.word(), self.headline)?;
        self.obstacles.iter().try_for_each(|obstacle| write!(f, "\n  {obstacle}"))
    }
}

fn headline(report: &Report, findings: &[Finding]) -> String {
    let totals = Totals::of(report, &report.results);
    let (failed, causes) = (totals.count(&[Standing::Failed]), findings.iter().filter(|finding| finding.gates).count());
    let grouped = if causes < failed { format!(" with {}", count(causes, "cause")) } else { String::new() };
    let parts = [
        (failed, "failure", grouped.as_str()),
        (report.stale.len(), "stale baseline item", ""),
        (totals.count(&[Standing::Warned]), "warning", ""),
        (totals.count(&[Standing::LeftToTheSdk]), "failure", " left to the SDK"),
        (totals.count(&[Standing::Accepted]), "accepted failure", ""),
    ];
    let phrases = parts.into_iter().filter(|part| part.0 > 0).map(|(number, noun, rest)| count(number, noun) + rest);
    let scope = if report.filters.is_empty() { String::new() } else { format!(" (with {})", report.filters.join(" ")) };
    phrases.chain([count(totals.count(&[Standing::Passed]), "check") + " passed"]).collect::<Vec<_>>().join(", ")
        + &scope
}

fn obstacles(report: &Report) -> Vec<String> {
    let tested = ids(report, CheckResult::is_tested);
    let promised = Gap::group(Gap::results(report).filter(|result| result.promised));
    let broken = Gap::group(report.results.iter().filter(|result| result.status == Status::Error));
    let describe = |what: &str, gap: &Gap| format!("{what} ({}): {}", some_of(&gap.ids, NAMED_CHECKS), gap.reason);
    let mut obstacles = report.obstacles.clone();
    obstacles.extend(promised.iter().map(|gap| describe("a promise in the target file stayed untested", gap)));
    obstacles.extend(broken.iter().map(|gap| describe("mcpgrill itself failed", gap)));
    // Held-out cases are tested without a result.
    if tested.is_empty() && report.eval.is_none() && obstacles.is_empty() {
        obstacles.push(match Gap::group(report.results.iter()).first() {
            Some(gap) => describe("nothing was tested", gap),
            None => {
                format!("nothing was tested: no selected check applies to these revisions over {}", report.transport)
            }
        });
    }
    obstacles
}

fn ids(report: &Report, is_wanted: fn(&CheckResult) -> bool) -> BTreeSet<&str> {
    report.results.iter().filter(|result| is_wanted(result)).map(|result| result.id.as_str()).collect()
}
