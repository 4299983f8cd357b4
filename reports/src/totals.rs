//! How many checks ended each way. The verdict and every table count here, so they agree.

use std::collections::BTreeMap;

use mcpgrill_core::report::{CheckResult, Report, Status};

/// How a check ended, gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// It fails the run.
    Failed,
    Warned,
    LeftToTheSdk,
    /// The baseline accepts its failure.
    Accepted,
    Broken,
    Passed,
    Untested,
    NotApplicable,
}

impl Standing {
    pub fn of(report: &Report, result: &CheckResult) -> Self {
        match result.status {
            Status::Fail if report.gates(result) => Self::Failed,
            Status::Fail if result.accepted.is_some() => Self::Accepted,
            Status::Fail if report.leaves_to_the_sdk(result) => Self::LeftToTheSdk,
            Status::Fail => Self::Warned,
            Status::Error => Self::Broken,
            Status::Pass => Self::Passed,
            Status::Untested => Self::Untested,
            Status::NotApplicable => Self::NotApplicable,
        }
    }
}

/// Each check counts once, by its gravest result.
pub struct Totals<'a>(BTreeMap<&'a str, Standing>);

impl<'a> Totals<'a> {
    pub fn of(report: &Report, results: impl IntoIterator<Item = &'a CheckResult>) -> Self {
        let mut gravest = BTreeMap::new();
        for result in results {
            let standing = Standing::of(report, result);
            let kept = gravest.entry(result.id.as_str()).or_insert(standing);
            *kept = standing.min(*kept);
        }
        Self(gravest)
    }

    pub fn standing(&self, id: &str) -> Option<Standing> {
        self.0.get(id).copied()
    }

    pub fn count(&self, standings: &[Standing]) -> usize {
        self.0.values().filter(|standing| standings.contains(standing)).count()
    }
}
