//! Results folded so that a reader meets each failure, and each thing to add, once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::report::{CheckResult, Level, Owner, Report, Status};

use crate::words;

const NAMED_CONSEQUENCES: usize = 3;

/// One check's failures over all revisions and subjects, with those that follow from them.
pub struct Finding<'a> {
    /// The cause first, then the gravest, then the newest. Never empty.
    results: Vec<&'a CheckResult>,
    /// It fails the run.
    pub gates: bool,
}

impl<'a> Finding<'a> {
    /// Those that fail the run come first, the author's before the SDK's, then the gravest. Accepted ones come last.
    pub fn all(report: &'a Report) -> Vec<Self> {
        Self::among(report.failures(), |result| report.gates(result))
    }

    pub fn among(failures: impl Iterator<Item = &'a CheckResult>, gates: impl Fn(&CheckResult) -> bool) -> Vec<Self> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for failure in failures {
            let cause = failure.cause.as_ref().unwrap_or(&failure.id);
            groups.entry((cause, failure.owner, failure.accepted.is_some())).or_default().push(failure);
        }
        let finding = |mut results: Vec<&'a CheckResult>| {
            results
                .sort_by_key(|result| (result.cause.is_some(), !gates(result), result.level, Reverse(result.revision)));
            Self { gates: results.iter().any(|result| gates(result)), results }
        };
        let mut findings: Vec<_> = groups.into_values().map(finding).collect();
        findings.sort_by_key(|finding| {
            (finding.is_accepted(), !finding.gates, finding.is_the_sdks(), finding.example().level)
        });
        findings
    }

    /// The failure that stands for the rest.
    pub fn example(&self) -> &'a CheckResult {
        self.results[0]
    }

    pub fn is_accepted(&self) -> bool {
        self.example().accepted.is_some()
    }

    pub fn is_the_sdks(&self) -> bool {
        self.example().owner == Some(Owner::Sdk)
    }

    /// The checks that fail for the same cause as the example, in a few words.
    pub fn consequences(&self) -> Option<String> {
        Some(words::some_of(self.explained(), NAMED_CONSEQUENCES)).filter(|ids| !ids.is_empty())
    }

    /// The ids of all those checks.
    pub fn explained(&self) -> BTreeSet<&'a str> {
        self.results.iter().map(|result| result.id.as_str()).filter(|id| *id != self.example().id).collect()
    }

    /// The failures of the example's own check.
    fn own(&self) -> impl Iterator<Item = &'a CheckResult> {
        self.results.iter().copied().filter(|result| result.id == self.example().id)
    }

    /// One failure for each subject, beginning with the example.
    pub fn cases(&self) -> Vec<&'a CheckResult> {
        let mut seen = BTreeSet::new();
        self.own().filter(|result| seen.insert(&result.subject)).collect()
    }

    /// The revisions in which it fails, naming the level where that differs from the example's.
    pub fn revisions(&self) -> String {
        let mut levels: BTreeMap<Level, Vec<_>> = BTreeMap::new();
        let mut seen = BTreeSet::new();
        for result in self.own().filter(|result| seen.insert(result.revision)) {
            levels.entry(result.level).or_default().push(result.revision);
        }
        let own = words::revisions(levels.remove(&self.example().level).unwrap_or_default());
        levels.into_iter().fold(own, |text, (level, rest)| format!("{text}; {level} in {}", words::revisions(rest)))
    }
}

/// Checks that were not tested for the same reason.
pub struct Gap<'a> {
    pub reason: &'a str,
    pub ids: BTreeSet<&'a str>,
}

impl<'a> Gap<'a> {
    /// Whatever no revision tested, the widest gap first.
    pub fn all(report: &'a Report) -> Vec<Self> {
        Self::group(Self::results(report))
    }

    pub fn results(report: &'a Report) -> impl Iterator<Item = &'a CheckResult> {
        let tested: BTreeSet<_> = report.results.iter().filter(|result| result.is_tested()).map(|it| &it.id).collect();
        report.results.iter().filter(move |result| result.status == Status::Untested && !tested.contains(&result.id))
    }

    /// Each check counts once, under its last reason, which is that of the newest revision.
    pub fn group(results: impl Iterator<Item = &'a CheckResult>) -> Vec<Self> {
        let reasons: BTreeMap<_, _> = results.map(|result| (result.id.as_str(), result.reason.as_deref())).collect();
        let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        reasons
            .into_iter()
            .for_each(|(id, reason)| _ = groups.entry(reason.unwrap_or_default()).or_default().insert(id));
        let mut gaps: Vec<_> = groups.into_iter().map(|(reason, ids)| Self { reason, ids }).collect();
        gaps.sort_by_key(|gap| Reverse(gap.ids.len()));
        gaps
    }
}
