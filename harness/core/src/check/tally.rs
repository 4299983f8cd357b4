//! Many verdicts of one check, folded into one for each subject.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Check, Evidence, Setting, Stop, Verdict};
use crate::report::{CheckResult, Level};
use crate::transcript::{Message, Transcript};

#[derive(Debug, Default)]
pub struct Tally(BTreeMap<Option<String>, Verdict>);

impl Tally {
    /// Counts one relevant observation. A check with none is untested.
    pub fn record(&mut self, verdict: Verdict) {
        self.fold(None, verdict);
    }

    /// Counts an observation about one tool, resource or prompt.
    pub fn about(&mut self, subject: &str, verdict: Verdict) {
        self.fold(Some(subject.to_owned()), verdict);
    }

    /// Counts `message`, which fails unless `holds`. `found` is only worked out for a failure.
    pub fn expect(&mut self, message: &Message, holds: bool, expected: &str, found: impl FnOnce() -> String) {
        self.record(if holds { Ok(()) } else { Err(Stop::fail(expected, found()).showing(message)) });
    }

    pub fn has_failure(&self) -> bool {
        self.0.values().any(|verdict| matches!(verdict, Err(Stop::Fail(_))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn verdicts(&self) -> impl Iterator<Item = (Option<&str>, &Verdict)> {
        self.0.iter().map(|(subject, verdict)| (subject.as_deref(), verdict))
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(subject, verdict)| self.fold(subject, verdict));
    }

    /// One result for each subject. With subjects, the check as a whole shows only if it went wrong.
    pub fn results(&self, check: &Check, setting: &Setting) -> Vec<CheckResult> {
        if self.is_empty() {
            return setting.result(check, None, &Err(Stop::untested(check.unseen))).into_iter().collect();
        }
        let has_subjects = self.0.keys().any(Option::is_some);
        let shown = self.verdicts().filter(|(subject, verdict)| {
            subject.is_some() || !has_subjects || matches!(verdict, Err(Stop::Fail(_) | Stop::Error(_)))
        });
        shown.filter_map(|(subject, verdict)| setting.result(check, subject, verdict)).collect()
    }

    fn fold(&mut self, subject: Option<String>, verdict: Verdict) {
        match self.0.entry(subject) {
            Entry::Vacant(vacant) => drop(vacant.insert(verdict)),
            Entry::Occupied(mut kept) if rank(&verdict) < rank(kept.get()) => drop(kept.insert(verdict)),
            Entry::Occupied(_) => {}
        }
    }
}

/// The gravest verdict ranks first. Failures tie on their author, so that the order of arrival does not show.
fn rank(verdict: &Verdict) -> (u8, Option<Level>, Option<&'static str>) {
    match verdict {
        Err(Stop::Fail(failure)) => (0, failure.lowered_to, failure.evidence.iter().find_map(Evidence::author)),
        Err(Stop::Error(_)) => (1, None, None),
        Ok(()) => (2, None, None),
        Err(Stop::NotApplicable(_)) => (3, None, None),
        Err(Stop::Untested(_)) => (4, None, None),
    }
}

/// The passive checks of a run, and what they have seen so far.
#[derive(Debug)]
pub struct Monitors(Vec<(&'static Check, Tally)>);

impl Monitors {
    /// Keeps those of `checks` that watch traffic.
    pub fn new(checks: impl IntoIterator<Item = &'static Check>) -> Self {
        Self(checks.into_iter().filter(|check| check.watch.is_some()).map(|check| (check, Tally::default())).collect())
    }

    /// Shows `transcript` to each monitor whose rule binds it.
    pub fn observe(&mut self, transcript: &Transcript) {
        for (check, tally) in &mut self.0 {
            if let Some(watch) = check.watch.filter(|_| check.applies(transcript.revision, transcript.transport)) {
                let watched = catch_unwind(AssertUnwindSafe(|| watch(transcript, tally)));
                watched.unwrap_or_else(|panic| tally.record(Err(Stop::panicked(panic))));
            }
        }
    }

    pub fn into_tallies(self) -> impl Iterator<Item = (&'static Check, Tally)> {
        self.0.into_iter()
    }

    pub fn results(&self, setting: &Setting) -> Vec<CheckResult> {
        self.0.iter().flat_map(|(check, tally)| tally.results(check, setting)).collect()
    }
}
