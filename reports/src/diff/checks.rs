//! Checks that newly fail, were fixed or are no longer tested.
//!
//! Results are matched by revision where they can be. A check that runs only in a server's newest revision moves when
//! the server gains one, and is then matched by its id and subject.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::report::{CheckResult, Kind, Report, Status};
use mcpgrill_protocol::Revision;

use super::{Change, ChangeKind, Diff};
use crate::words::{named, revisions};

/// One check's results about one subject.
type History<'a> = BTreeMap<Revision, &'a CheckResult>;

#[derive(Default)]
struct Index<'a> {
    histories: BTreeMap<(&'a str, Option<&'a str>), History<'a>>,
    /// For each check, the revisions that tested it.
    tested: BTreeMap<&'a str, BTreeSet<Revision>>,
    /// Why a check was not tested in a revision.
    reasons: BTreeMap<(&'a str, Revision), &'a str>,
}

pub fn compare(old: &Report, new: &Report, diff: &mut Diff) {
    let (before, after, none) = (Index::of(old), Index::of(new), History::new());
    let kind = if new.kind == Kind::Fuzz { ChangeKind::NewFinding } else { ChangeKind::NewFailure };
    for (key @ (id, subject), now) in &after.histories {
        let failures = new_failures(before.histories.get(key).unwrap_or(&none), now);
        if let Some(gravest) = failures.iter().rev().min_by_key(|failure| failure.level) {
            let found = gravest.found.as_deref().unwrap_or_default();
            let detail = format!("{} in {}: {found}", gravest.level, revisions(failures.iter().map(|it| it.revision)));
            let is_regression =
                failures.iter().any(|failure| diff.is_regression(failure) && !new.leaves_to_the_sdk(failure));
            diff.changes.push(Change::new(kind, named(id, *subject), detail, is_regression));
            diff.results.extend(failures.into_iter().cloned());
        }
    }
    for (key @ (id, subject), then) in &before.histories {
        let fixed = match after.histories.get(key) {
            Some(now) => fixed(then, now),
            // A subject may show only while it fails.
            None if after.tested.contains_key(id) => with_status(then, Status::Fail),
            None => BTreeSet::new(),
        };
        if !fixed.is_empty() {
            let verb = if new.kind == Kind::Fuzz { "not found again" } else { "no longer fails" };
            let detail = format!("{verb} in {}", revisions(fixed));
            diff.changes.push(Change::new(ChangeKind::Fixed, named(id, *subject), detail, false));
        }
    }
    diff.changes.extend(before.tested.iter().filter_map(|(id, then)| after.no_longer_tested(id, then, new)));
}

fn new_failures<'a>(then: &History, now: &History<'a>) -> Vec<&'a CheckResult> {
    let gravest_then = then.values().filter(|result| result.status == Status::Fail).map(|result| result.level).min();
    let is_new = |failure: &&CheckResult| match then.get(&failure.revision) {
        Some(earlier) if earlier.status == Status::Pass => true,
        Some(earlier) if earlier.status == Status::Fail => failure.level < earlier.level,
        _ => gravest_then.is_none_or(|level| failure.level < level),
    };
    now.values().copied().filter(|result| result.status == Status::Fail).filter(is_new).collect()
}

fn fixed(then: &History, now: &History) -> BTreeSet<Revision> {
    let (failed, passes) = (with_status(then, Status::Fail), with_status(now, Status::Pass));
    let has_moved = failed.iter().all(|revision| !now.contains_key(revision))
        && with_status(now, Status::Fail).is_empty()
        && !passes.is_subset(&with_status(then, Status::Pass));
    if has_moved { failed } else { &failed & &passes }
}

fn with_status(history: &History, status: Status) -> BTreeSet<Revision> {
    history.values().filter(|result| result.status == status).map(|result| result.revision).collect()
}

impl<'a> Index<'a> {
    fn of(report: &'a Report) -> Self {
        let mut index = Self::default();
        for result in &report.results {
            let (id, subject, revision, _) = result.key();
            index.histories.entry((id, subject)).or_default().insert(revision, result);
            if result.is_tested() {
                index.tested.entry(id).or_default().insert(revision);
            } else {
                index.reasons.insert((id, revision), result.reason.as_deref().unwrap_or_default());
            }
        }
        index
    }

    /// What went with a lost revision is not named again.
    fn no_longer_tested(&self, id: &'a str, then: &BTreeSet<Revision>, report: &Report) -> Option<Change> {
        let is_lost = |revision: &Revision| match self.tested.get(id) {
            Some(now) => !now.contains(revision) && self.reasons.contains_key(&(id, *revision)),
            None => report.revisions.contains(revision),
        };
        let lost: Vec<_> = then.iter().copied().filter(is_lost).collect();
        let reason = self.reasons.get(&(id, *lost.last()?)).unwrap_or(&"it did not run");
        Some(Change::new(ChangeKind::NoLongerTested, id, format!("in {}: {reason}", revisions(lost)), false))
    }
}
