//! A document as a flat list of test cases, for the tools that count them.

use mcpgrill_core::report::{CheckResult, Report, Status};
use mcpgrill_protocol::{Revision, Transport};

use crate::page::Card;
use crate::words::{is_plain_link, named};
use crate::{Conclusion, Diff, Ending, Matrix};

/// Cases that are about the run and not about a check have ids in this area.
const RUN: &str = "mcpgrill";

#[derive(Debug, Clone, Default)]
pub struct Case {
    pub id: String,
    pub outcome: Outcome,
    /// Why it did not simply pass, in one line.
    pub message: String,
    /// A failure in full.
    pub details: String,
    pub(crate) subject: Option<String>,
    pub(crate) title: String,
    pub(crate) link: Option<String>,
    pub(crate) fix: Option<String>,
    /// The baseline's reason.
    pub(crate) accepted: Option<String>,
    pub(crate) target: String,
    /// The file that names the target.
    pub(crate) file: Option<String>,
    pub(crate) setting: Option<(Revision, Transport)>,
}

/// Gravest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It fails the run.
    Failed,
    /// It could not be tested, although it had to be.
    Broken,
    /// It failed at a level that does not gate, or the baseline accepts it.
    Warned,
    #[default]
    Passed,
    Skipped,
}

impl Case {
    pub fn of_report(report: &Report) -> Vec<Self> {
        let conclusion = Conclusion::of(report);
        let of_target = |case| Self { target: report.target.clone(), file: report.file.clone(), ..case };
        let results = report.results.iter().map(|result| Self::of_result(report, result));
        let stale = report.stale.iter().map(|entry| Self {
            subject: Some(entry.clone()),
            ..Self::about_run(
                "baseline-current",
                "The baseline accepts only what fails",
                Outcome::Failed,
                "it now passes",
            )
        });
        let interruption = (conclusion.ending == Ending::Interrupted).then(|| "the run was interrupted".to_owned());
        let obstacles: Vec<_> = interruption.into_iter().chain(conclusion.obstacles).collect();
        let incomplete = (!obstacles.is_empty()).then(|| Self::incomplete(&obstacles));
        results.chain(stale).chain(incomplete).map(of_target).collect()
    }

    pub(crate) fn of_matrix(matrix: &Matrix) -> Vec<Self> {
        let untested = matrix
            .untested
            .iter()
            .map(|(target, cause)| Self { target: target.clone(), ..Self::incomplete(std::slice::from_ref(cause)) });
        matrix.reports.iter().flat_map(Self::of_report).chain(untested).collect()
    }

    pub(crate) fn of_diff(diff: &Diff) -> Vec<Self> {
        let case = |name: &str, title: &str, outcome, message: &str| Self {
            target: diff.new.clone(),
            ..Self::about_run(name, title, outcome, message)
        };
        let changes = diff.changes.iter().map(|change| {
            let outcome = if change.regression { Outcome::Failed } else { Outcome::Passed };
            Self {
                subject: Some(format!("{}: {}", change.name, change.detail)),
                ..case(&change.kind.to_string(), change.kind.title(), outcome, &change.detail)
            }
        });
        let unchanged = diff.changes.is_empty().then(|| case("unchanged", "Nothing changed", Outcome::Passed, ""));
        changes.chain(unchanged).collect()
    }

    fn of_result(report: &Report, result: &CheckResult) -> Self {
        let outcome = match result.status {
            Status::Fail if report.gates(result) => Outcome::Failed,
            Status::Fail => Outcome::Warned,
            Status::Error => Outcome::Broken,
            Status::Pass => Outcome::Passed,
            Status::Untested | Status::NotApplicable => Outcome::Skipped,
        };
        let message = match (&result.expected, &result.found) {
            (Some(expected), Some(found)) => format!("{}: expected {expected}; found {found}", result.level),
            _ => result.reason.clone().unwrap_or_default(),
        };
        Self {
            id: result.id.clone(),
            outcome,
            message,
            details: if result.status == Status::Fail { Card::plain(result) } else { String::new() },
            subject: result.subject.clone(),
            title: result.title.clone(),
            link: result.link.clone().filter(|link| is_plain_link(link)),
            fix: result.fix.clone(),
            accepted: result.accepted.clone(),
            setting: Some((result.revision, result.transport)),
            ..Self::default()
        }
    }

    fn incomplete(obstacles: &[String]) -> Self {
        Self::about_run("run-complete", "The run tests all that it is asked to", Outcome::Broken, &obstacles.join("; "))
    }

    fn about_run(name: &str, title: &str, outcome: Outcome, message: &str) -> Self {
        Self { id: format!("{RUN}/{name}"), title: title.into(), outcome, message: message.into(), ..Self::default() }
    }

    pub(crate) fn name(&self) -> String {
        named(&self.id, self.subject.as_deref())
    }
}
