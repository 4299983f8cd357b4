//! Known failures that a team has accepted, each with its reason.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use mcpgrill_core::report::{CheckResult, Report, Status};
use mcpgrill_core::{BadInput, input};
use mcpgrill_protocol::{Revision, Transport};
use serde::{Deserialize, Serialize};

use crate::{corrections, words};

const FORMAT: u32 = 1;
const ANY_SUBJECT: &str = "*";
const REASON_BYTES: usize = 100;
const PREAMBLE: &str = "\
# Known failures that `mcpgrill --baseline` accepts. Any other failure fails the run, and so does one of these that passes.
# Say why in each `reason`; --update-baseline keeps reasons but not comments.
";

/// The file's entries, taken apart so that each item names at most one revision and one subject.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Baseline(Vec<Item>);

#[derive(Debug, Clone, PartialEq)]
struct Item {
    /// Its `revisions` and `subjects` are empty.
    entry: Entry,
    revision: Option<Revision>,
    subject: Option<String>,
    /// It comes from a file that was written before its check's verdict was corrected.
    predates_corrections: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: Option<u32>,
    corrections: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    accept: Vec<Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    /// Any, if left out.
    target: Option<String>,
    /// Any, if left out.
    transport: Option<Transport>,
    /// Any, if left out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    revisions: BTreeSet<Revision>,
    /// If left out, the entry covers only a failure that has no subject.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    subjects: BTreeSet<String>,
    reason: String,
    /// It fails only in some runs, so a pass does not make it stale.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    flaky: bool,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, BadInput> {
        Self::parse(&input::read_file(path)?, &path.display().to_string())
    }

    pub(crate) fn parse(source: &str, origin: &str) -> Result<Self, BadInput> {
        #[derive(Deserialize)]
        struct Head {
            format: Option<u32>,
        }
        let located = |error| BadInput::in_toml(&error, source, origin);
        let head: Head = toml::from_str(source).map_err(located)?;
        crate::json::ensure_known(head.format.unwrap_or(FORMAT), FORMAT, origin)?;
        let file: File = toml::from_str(source).map_err(located)?;
        let is_old = file.corrections < Some(corrections::KNOWN);
        Ok(Self(file.accept.into_iter().flat_map(|entry| entry.into_items(is_old)).collect()))
    }

    /// Marks the failures that it accepts, and notes what it accepts in vain.
    pub fn apply(&self, report: &mut Report) {
        let own: Vec<_> = self.0.iter().filter(|item| item.is_for(report)).collect();
        let stale = own.iter().filter(|item| item.is_stale(report) && !item.is_corrected(report));
        report.stale = describe(stale.copied());
        let corrected = describe(own.iter().copied().filter(|item| item.is_corrected(report)));
        report.notes.extend(corrected.into_iter().map(|entry| {
            format!("the baseline accepts {entry}, which an earlier release may have failed wrongly; --update-baseline drops it")
        }));
        for failure in report.results.iter_mut().filter(|result| result.status == Status::Fail) {
            failure.accepted = own.iter().find(|item| item.covers(failure)).map(|item| item.entry.reason.clone());
        }
    }

    /// Drops what now passes and adds what fails. What the run did not test stays.
    /// New entries name the target if it `is_one_of_several`.
    pub fn update(&mut self, report: &Report, is_one_of_several: bool) {
        self.0.retain(|item| !(item.is_for(report) && (item.is_stale(report) || item.is_corrected(report))));
        let is_known = |failure| self.0.iter().any(|item| item.is_for(report) && item.covers(failure));
        let mut reasons = BTreeMap::new();
        let mut new = Vec::new();
        for failure in report.failures().filter(|failure| !is_known(failure)) {
            let found = words::one_line(failure.found.as_deref().unwrap_or_default(), REASON_BYTES);
            let reason = reasons.entry(&failure.id).or_insert(format!("not yet explained; found {found}")).clone();
            let (target, transport) = (is_one_of_several.then(|| report.target.clone()), Some(failure.transport));
            let entry = Entry { id: failure.id.clone(), target, transport, reason, ..Entry::default() };
            new.push(Item {
                entry,
                revision: Some(failure.revision),
                subject: failure.subject.clone(),
                predates_corrections: false,
            });
        }
        self.0.extend(new);
        // What fails today is no relic.
        for item in self.0.iter_mut().filter(|item| item.is_for(report) && report.failures().any(|it| item.covers(it)))
        {
            item.predates_corrections = false;
        }
    }

    /// Items that differ only in revision share an entry, and so do those that then differ only in subject.
    pub fn to_toml(&self) -> String {
        let mut revisions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for Item { entry, revision, subject, .. } in &self.0 {
            revisions.entry((entry, subject, revision.is_some())).or_default().extend(*revision);
        }
        let mut subjects: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for ((entry, subject, _), revisions) in revisions {
            let entry = Entry { revisions, ..entry.clone() };
            subjects.entry((entry, subject.is_some())).or_default().extend(subject.clone());
        }
        let accept = subjects.into_iter().map(|((entry, _), subjects)| Entry { subjects, ..entry }).collect();
        // The member is left out where it would change nothing, so that the file still suits the older release.
        let is_current = self.0.iter().all(|item| !item.predates_corrections);
        let is_concerned = self.0.iter().any(|item| corrections::concern(&item.entry.id));
        let corrections = (is_current && is_concerned).then_some(corrections::KNOWN);
        PREAMBLE.to_owned() + &toml::to_string(&File { format: Some(FORMAT), corrections, accept }).unwrap_or_default()
    }
}

/// Each check and subject once, with its revisions.
fn describe<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<String> {
    let mut named: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for item in items {
        named.entry(words::named(&item.entry.id, item.subject.as_deref())).or_default().extend(item.revision);
    }
    let with_revisions = |(name, revisions): (String, Vec<_>)| match revisions.is_empty() {
        true => name,
        false => format!("{name} in {}", words::revisions(revisions)),
    };
    named.into_iter().map(with_revisions).collect()
}

impl Entry {
    fn into_items(mut self, is_old: bool) -> Vec<Item> {
        let predates_corrections = is_old && corrections::concern(&self.id);
        let (revisions, subjects) = (each_or_none(&mut self.revisions), each_or_none(&mut self.subjects));
        let pairs = revisions.iter().flat_map(|revision| subjects.iter().map(|subject| (*revision, subject.clone())));
        pairs.map(|(revision, subject)| Item { entry: self.clone(), revision, subject, predates_corrections }).collect()
    }
}

fn each_or_none<T>(values: &mut BTreeSet<T>) -> Vec<Option<T>> {
    if values.is_empty() { vec![None] } else { std::mem::take(values).into_iter().map(Some).collect() }
}

impl Item {
    fn is_for(&self, report: &Report) -> bool {
        self.entry.target.as_ref().is_none_or(|target| *target == report.target)
    }

    fn is_about_check_of(&self, result: &CheckResult) -> bool {
        self.entry.id == result.id
            && self.revision.is_none_or(|revision| revision == result.revision)
            && self.entry.transport.is_none_or(|transport| transport == result.transport)
    }

    fn covers(&self, result: &CheckResult) -> bool {
        self.is_about_check_of(result)
            && (self.subject == result.subject || self.subject.as_deref() == Some(ANY_SUBJECT))
    }

    /// Whether it no longer fails, perhaps only because the verdict was wrong.
    fn is_corrected(&self, report: &Report) -> bool {
        let gravest = report.results.iter().filter(|result| self.covers(result)).map(|result| result.status).min();
        let no_longer_fails = self.is_stale(report) || (gravest == Some(Status::NotApplicable) && !self.entry.flaky);
        self.predates_corrections && no_longer_fails && corrections::may_explain(&self.entry.id, report)
    }

    fn is_stale(&self, report: &Report) -> bool {
        let of_check = || report.results.iter().filter(|result| self.is_about_check_of(result));
        let has_passed = match of_check().filter(|result| self.covers(result)).map(|result| result.status).min() {
            Some(gravest) => gravest == Status::Pass,
            // A subject may show only while it fails, but only a whole run proves it gone.
            None => report.filters.is_empty() && report.obstacles.is_empty() && of_check().any(CheckResult::is_tested),
        };
        has_passed && !self.entry.flaky && !report.partial
    }
}
