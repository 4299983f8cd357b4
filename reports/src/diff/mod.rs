//! What changed between two reports.

mod checks;
mod clients;
mod eval;
mod noise;
mod performance;
mod schema;
mod surface;

use std::fmt;

use mcpgrill_core::report::load::Second;
use mcpgrill_core::report::{CheckResult, Kind, Level, Report};
use serde::{Deserialize, Serialize};

use crate::words::{count, one_line, some_of};
use crate::{Conclusion, Ending, Matrix};

const NAMED_REGRESSIONS: usize = 3;
const DETAIL_BYTES: usize = 160;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    /// What the two reports are called.
    pub(crate) old: String,
    pub(crate) new: String,
    /// The levels at which a new failure is a regression.
    fail_on: Vec<Level>,
    pub(crate) changes: Vec<Change>,
    /// What could not be compared, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
    /// The new failures.
    pub(crate) results: Vec<CheckResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) series: Option<Series>,
    /// The figures of two load runs or evaluations, changed or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) figures: Vec<performance::Compared>,
    /// The least change in throughput or median latency that counts, as a share, where it is not the usual one.
    #[serde(skip)]
    pub(crate) floor: Option<f64>,
}

/// Each second of two load runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub old: Vec<Second>,
    pub new: Vec<Second>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub name: String,
    pub detail: String,
    pub regression: bool,
    /// A reworded text, as it was and as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ChangeKind {
    Run,
    Accuracy,
    /// A change in accuracy that chance explains.
    Noise,
    NewFailure,
    NewFinding,
    Revision,
    Client,
    Surface,
    Performance,
    NoLongerTested,
    Fixed,
}

impl Diff {
    /// The changes that `compare` finds between the documents with these names.
    pub(crate) fn new(old: &str, new: &str, fail_on: &[Level], compare: impl FnOnce(&mut Self)) -> Self {
        let mut diff = Self { old: old.into(), new: new.into(), fail_on: fail_on.to_vec(), ..Self::default() };
        compare(&mut diff);
        diff.changes.sort_by_key(|change| (change.kind, !change.regression));
        diff.results.sort_by(|a, b| a.key().cmp(&b.key()));
        diff
    }

    pub(crate) fn is_regression(&self, failure: &CheckResult) -> bool {
        failure.accepted.is_none() && self.fail_on.contains(&failure.level)
    }

    pub(crate) fn conclusion(&self) -> Conclusion {
        let (regressions, others): (Vec<_>, Vec<_>) = self.changes.iter().partition(|change| change.regression);
        let (ending, headline) = match (regressions.len(), others.len()) {
            (0, 0) => (Ending::Passed, "no changes".to_owned()),
            (0, others) => (Ending::Passed, format!("no regression in {}", count(others, "change"))),
            (number, _) => {
                let names = some_of(regressions.iter().map(|it| one_line(&it.name, DETAIL_BYTES)), NAMED_REGRESSIONS);
                (Ending::Failed, format!("{}: {names}", count(number, "regression")))
            }
        };
        Conclusion { ending, headline, obstacles: Vec::new() }
    }

    pub(crate) fn compare(&mut self, old: &Report, new: &Report) {
        self.compare_runs(old, new);
        self.compare_revisions(old, new);
        match (&old.eval, &new.eval) {
            (Some(before), Some(after)) => {
                checks::compare(&eval::without_cases(old), &eval::without_cases(new), self);
                eval::compare(before, after, self);
            }
            _ => checks::compare(old, new, self),
        }
        self.changes.extend(clients::compare(old, new));
        if let (Some(before), Some(after)) = (&old.surface, &new.surface) {
            let is_same_revision = old.revisions.last() == new.revisions.last();
            self.changes.extend(surface::compare(before, after, is_same_revision));
        }
        if let (Some(old), Some(new)) = (&old.load, &new.load) {
            performance::compare(old, new, self);
            self.series = Some(Series { old: old.series.clone(), new: new.series.clone() });
        }
    }

    pub(crate) fn compare_targets(&mut self, old: &Matrix, new: &Matrix) {
        for before in &old.reports {
            let name = &before.target;
            let Some(after) = new.reports.iter().find(|report| report.target == *name) else {
                let cause = new.untested.get(name).map_or("it is gone", String::as_str);
                self.changes.push(Change::new(ChangeKind::Run, name, format!("no longer tested: {cause}"), true));
                continue;
            };
            let known = self.changes.len();
            self.compare(before, after);
            self.changes[known..].iter_mut().for_each(|change| change.name = format!("{name}: {}", change.name));
        }
        for added in new.reports.iter().filter(|new| old.reports.iter().all(|old| old.target != new.target)) {
            self.changes.push(Change::new(ChangeKind::Run, &added.target, "newly tested", false));
        }
    }

    /// A run that broke off hides failures, so it cannot count as no worse.
    fn compare_runs(&mut self, old: &Report, new: &Report) {
        let obstacle = |report: &Report| match Conclusion::of(report) {
            Conclusion { ending: Ending::Interrupted, .. } => Some("it was interrupted".to_owned()),
            Conclusion { obstacles, .. } => obstacles.into_iter().next(),
        };
        match (obstacle(old), obstacle(new)) {
            (None, None) => {}
            (None, Some(cause)) => self.changes.push(Change::new(ChangeKind::Run, "incomplete run", cause, true)),
            (Some(cause), _) => self.notes.push(format!("The old run was incomplete: {cause}")),
        }
        if old.transport != new.transport {
            self.notes.push(format!("The old run spoke {} and the new one {}.", old.transport, new.transport));
        }
        if old.filters != new.filters {
            self.notes.push("The runs selected different checks with --only or --skip.".to_owned());
        }
    }

    fn compare_revisions(&mut self, old: &Report, new: &Report) {
        for (from, to, is_loss) in [(old, new, true), (new, old, false)] {
            for revision in from.revisions.iter().filter(|revision| !to.revisions.contains(revision)) {
                // `fuzz` and `load` ask for nothing older than the newest that they find.
                let was_asked = (to.pinned.is_empty() || to.pinned.contains(revision))
                    && (to.kind == Kind::Check || to.revisions.iter().all(|used| used < revision));
                let detail = match (was_asked && !to.partial, is_loss) {
                    (true, true) => "lost",
                    (true, false) => "gained",
                    (false, true) => "the new run did not ask for it",
                    (false, false) => "the old run did not ask for it",
                };
                let name = format!("revision {revision}");
                self.changes.push(Change::new(ChangeKind::Revision, name, detail, detail == "lost"));
            }
        }
    }
}

impl Change {
    fn new(kind: ChangeKind, name: impl fmt::Display, detail: impl AsRef<str>, regression: bool) -> Self {
        let detail = one_line(detail.as_ref(), DETAIL_BYTES);
        Self { kind, name: name.to_string(), detail, regression, before: None, after: None }
    }
}

impl ChangeKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Run => "The run",
            Self::Accuracy => "Accuracy",
            Self::Noise => "Within noise",
            Self::NewFailure => "Newly failing",
            Self::NewFinding => "New fuzz findings",
            Self::Revision => "Revisions",
            Self::Client => "Clients",
            Self::Surface => "Surface",
            Self::Performance => "Performance",
            Self::NoLongerTested => "No longer tested",
            Self::Fixed => "Fixed",
        }
    }
}
