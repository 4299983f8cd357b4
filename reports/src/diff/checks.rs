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
            None if !after.tested.contains_key(id) => BTreeSet::new(),
            // A subject may show only while it fails.
            None => match subject.map_or(Fate::Tested, |subject| fate(subject, id, [old, new])) {
                Fate::Tested => with_status(then, Status::Fail),
                Fate::Untested if !with_status(then, Status::Fail).is_empty() => {
                    let detail = "it failed, and the new run did not try it";
                    diff.changes.push(Change::new(ChangeKind::NoLongerTested, named(id, *subject), detail, false));
                    continue;
                }
                Fate::Untested | Fate::Removed => continue,
            },
        };
        if !fixed.is_empty() {
            let verb = if new.kind == Kind::Fuzz { "not found again" } else { "no longer fails" };
            let detail = format!("{verb} in {}", revisions(fixed));
            diff.changes.push(Change::new(ChangeKind::Fixed, named(id, *subject), detail, false));
        }
    }
    diff.changes.extend(before.tested.iter().filter_map(|(id, then)| after.no_longer_tested(id, then, new)));
}

/// What became of a subject that has no result in the new report.
enum Fate {
    Tested,
    Untested,
    /// The changes of the surface say so.
    Removed,
}

fn fate(subject: &str, id: &str, [old, new]: [&Report; 2]) -> Fate {
    // As in "a call to find", "prompt find" and, for a second cause, "find (2)".
    let bare = subject.strip_suffix(')').and_then(|it| it.rsplit_once(" (")).map_or(subject, |(bare, _)| bare);
    let is_about =
        |name: &str| bare.strip_suffix(name).is_some_and(|lead| ["", "a call to ", "prompt "].contains(&lead));
    let lists = |report: &Report| {
        let surface = report.surface.as_ref()?;
        let tools = surface.tools.iter().map(|tool| &tool.0);
        let items = tools.chain(&surface.prompts).chain(&surface.resources).chain(&surface.resource_templates);
        Some(
            items.flat_map(|item| ["name", "uri", "uriTemplate"].map(|key| item[key].as_str())).flatten().any(is_about),
        )
    };
    let passes = || new.results.iter().filter(|result| result.id == id && result.status == Status::Pass);
    let was_left_out = match &new.fuzz {
        Some(fuzz) => fuzz.left_alone.iter().any(|left| left.name == bare) || !new.filters.is_empty(),
        None => lists(new) == Some(true),
    };
    // A check that names what passes has not tried what it does not name.
    let names_its_passes = passes().any(|pass| pass.subject.is_some());
    let has_passed = passes().any(|pass| pass.subject.as_deref() == Some(bare));
    match (lists(old), lists(new)) {
        (Some(true), Some(false)) => Fate::Removed,
        _ if !has_passed && ((was_left_out && names_its_passes) || new.partial) => Fate::Untested,
        _ => Fate::Tested,
    }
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
