//! The verdicts of one revision, until they become results.

use std::collections::BTreeMap;

use super::Plan;
use super::health::{SERVER_SURVIVES, Trouble, TroubleKind};
use super::schedule::prerequisites;
use crate::Revision;
use crate::check::{Check, Evidence, Monitors, Stage, Stop, Tally, Verdict};
use crate::report::{Report, Setting};
use crate::session::Session;
use crate::surface::Surface;

type Tallies = BTreeMap<&'static str, Tally>;

pub(super) struct Ledger<'a> {
    plan: &'a Plan,
    revision: Revision,
    pub checks: Vec<&'static Check>,
    monitors: Monitors,
    tallies: Tallies,
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan, revision: Revision, checks: Vec<&'static Check>) -> Self {
        let monitors = Monitors::new(checks.iter().copied().filter(|check| plan.selects(check)));
        Self { plan, revision, checks, monitors, tallies: Tallies::new() }
    }

    pub fn tally(&mut self, id: &'static str) -> &mut Tally {
        self.tallies.entry(id).or_default()
    }

    pub fn precondition(&self, check: &Check) -> Verdict {
        precondition(&self.tallies, check)
    }

    /// Fails the check whose input brought `trouble`, whatever it concluded.
    pub fn convict(&mut self, check: &'static Check, trouble: Trouble, evidence: &[Evidence]) {
        self.tally(check.id).record(Err(stop_for(trouble.clone(), evidence)));
        if !(check.id.starts_with("robustness/") && self.plan.selects(check)) {
            self.record_death(check.id, trouble, evidence);
        }
    }

    pub fn record_death(&mut self, cause: &str, trouble: Trouble, evidence: &[Evidence]) {
        if trouble.kind != TroubleKind::Overflowed {
            self.tally(SERVER_SURVIVES.id).about(cause, Err(stop_for(trouble, evidence)));
        }
    }

    /// Shows closed sessions to the monitors. Traffic under another revision than the one being graded is not judged.
    pub fn observe(&mut self, sessions: &[Session]) {
        for session in sessions.iter().filter(|session| session.revision() == self.revision) {
            if !session.is_off_revision() {
                let mut transcript = session.drain();
                // A check that failed has already reported the answer that it missed.
                transcript.overdue.retain(|request| !self.tallies.get(request.author).is_some_and(Tally::has_failure));
                self.monitors.observe(&transcript);
            }
        }
    }

    /// Adds the results to `report`. `not_run` says why a check has no verdict.
    pub fn write_into(self, report: &mut Report, stage: &Stage, not_run: &str) {
        let Self { plan, revision, checks, monitors, mut tallies } = self;
        let setting = Setting { target: stage.server.target(), revision, transport: stage.session.transport() };
        for (check, watched) in monitors.into_tallies() {
            tallies.entry(check.id).or_default().merge(watched);
        }
        for check in checks {
            let tally = tallies.get(check.id);
            let has_failed = tally.is_some_and(Tally::has_failure);
            // A death is reported whatever was selected.
            let is_shown = plan.selects(check) || (check.id == SERVER_SURVIVES.id && has_failed);
            if !is_shown || (check.run.is_none() && tally.is_none()) {
                continue;
            }
            let overruling = match tally.filter(|tally| !tally.is_empty()) {
                // A monitor's failure is known only now, so only now can it explain another.
                Some(_) if has_failed => precondition(&tallies, check),
                Some(_) => Ok(()),
                None if check.run.is_some() => Err(Stop::untested(not_run)),
                None => check.needs.iter().try_for_each(|need| need.check_capability(&stage.surface)),
            };
            match (overruling, tally) {
                (Ok(()), Some(tally)) => report.results.extend(tally.results(check, &setting)),
                (verdict, _) => report.results.extend(setting.result(check, None, &verdict)),
            }
        }
        if report.revisions.iter().all(|graded| *graded < revision) {
            report.surface = Some(Surface::clone(&stage.surface));
        }
        report.revisions.push(revision);
    }
}

fn precondition(tallies: &Tallies, check: &Check) -> Verdict {
    let failed = prerequisites(check).find(|id| tallies.get(id).is_some_and(Tally::has_failure));
    failed.map_or(Ok(()), |id| Err(Stop::untested(format!("fix {id} first"))))
}

fn stop_for(trouble: Trouble, evidence: &[Evidence]) -> Stop {
    evidence.iter().cloned().fold(trouble.into_failure(), Stop::showing)
}
