//! The verdicts of one revision, until they become results.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::check::{Check, Evidence, Monitors, Setting, Stop, Survives, Tally, Verdict, stopped_by};
use mcpgrill_core::report::Report;
use mcpgrill_core::session::Session;
use mcpgrill_core::supervisor::{Outage, OutageKind, Supervisor};
use mcpgrill_protocol::Revision;
use mcpgrill_protocol::surface::Surface;

use crate::Plan;
use crate::schedule::prerequisites;

type Tallies = BTreeMap<&'static str, Tally>;

pub(crate) struct Verdicts<'a> {
    plan: &'a Plan,
    revision: Revision,
    pub checks: Vec<&'static Check>,
    monitors: Monitors,
    tallies: Tallies,
    called: BTreeSet<String>,
    /// Checks that failed in another revision, and are not run in this one.
    unrepeated: Vec<&'static str>,
}

impl<'a> Verdicts<'a> {
    pub fn new(plan: &'a Plan, revision: Revision, checks: Vec<&'static Check>) -> Self {
        let monitors = Monitors::new(checks.iter().copied().filter(|check| plan.selects(check)));
        Self {
            plan,
            revision,
            checks,
            monitors,
            tallies: Tallies::new(),
            called: BTreeSet::new(),
            unrepeated: Vec::new(),
        }
    }

    pub fn tally(&mut self, id: &'static str) -> &mut Tally {
        self.tallies.entry(id).or_default()
    }

    pub fn precondition(&self, check: &Check) -> Verdict {
        match prerequisites(check).find(|id| self.unrepeated.contains(id)) {
            Some(id) => Err(Stop::untested(format!("fix {id} first"))),
            None => precondition(&self.tallies, check),
        }
    }

    /// Fails the check whose input brought `outage`, whatever it concluded.
    pub fn blame(&mut self, check: &'static Check, outage: Outage, evidence: &[Evidence]) {
        self.tally(check.id).record(Err(stop_for(outage.clone(), evidence)));
        if !(check.survives != Survives::Nothing && self.plan.selects(check)) {
            self.record_outage(check.id, outage, evidence);
        }
    }

    pub fn record_outage(&mut self, cause: &str, outage: Outage, evidence: &[Evidence]) {
        if outage.kind != OutageKind::Overflowed {
            self.survival(|tally| tally.about(cause, Err(stop_for(outage, evidence))));
        }
    }

    pub fn record_survival(&mut self) {
        self.survival(|tally| tally.record(Ok(())));
    }

    /// A later revision does not call a fatal tool, and so cannot show that the server outlives it.
    pub fn note_uncalled(&mut self, fatal_tools: &[String]) {
        for tool in fatal_tools {
            self.survival(|tally| tally.about(&call_to(tool), Err(Stop::untested(stopped_by(tool)))));
        }
    }

    /// Nor does it send again what hung the server.
    pub fn note_unrepeated(&mut self, check: &'static Check) {
        let untested =
            || Err(Stop::untested("its input hung the server in another revision, so it was not sent again"));
        self.unrepeated.push(check.id);
        self.tally(check.id).record(untested());
        self.survival(|tally| tally.about(check.id, untested()));
    }

    fn survival(&mut self, record: impl FnOnce(&mut Tally)) {
        if let Some(check) = self.plan.surviving(Survives::AnyInput) {
            record(self.tally(check.id));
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
                transcript.add_called_tools(&mut self.called);
            }
        }
    }

    /// Adds the results to `report`. `not_run` says why a check has no verdict.
    pub fn write_into(self, report: &mut Report, supervisor: &Supervisor, not_run: &str) {
        let Self { plan, revision, checks, monitors, mut tallies, called, .. } = self;
        report.called.get_or_insert_default().extend(called);
        let setting =
            Setting { target: supervisor.server.target(), revision, transport: supervisor.session.transport() };
        for (check, watched) in monitors.into_tallies() {
            tallies.entry(check.id).or_default().merge(watched);
        }
        for check in checks {
            let tally = tallies.get(check.id);
            let has_failed = tally.is_some_and(Tally::has_failure);
            // A death is reported whatever was selected.
            let is_shown = plan.selects(check) || (check.survives == Survives::AnyInput && has_failed);
            if !is_shown || (check.run.is_none() && tally.is_none()) {
                continue;
            }
            let overruling = match tally.filter(|tally| !tally.is_empty()) {
                // A monitor's failure is known only now, so only now can it explain another.
                Some(_) if has_failed => precondition(&tallies, check),
                Some(_) => Ok(()),
                None if check.run.is_some() => Err(Stop::untested(not_run)),
                None => check.needs.iter().try_for_each(|need| need.check_capability(&supervisor.surface)),
            };
            match (overruling, tally) {
                (Ok(()), Some(tally)) => report.results.extend(tally.results(check, &setting)),
                (verdict, _) => report.results.extend(setting.result(check, None, &verdict)),
            }
        }
        if report.revisions.iter().all(|graded| *graded < revision) {
            report.surface = Some(Surface::clone(&supervisor.surface));
        }
        report.revisions.push(revision);
    }
}

/// The subject of an outage that an ordinary call brought.
pub(crate) fn call_to(tool: &str) -> String {
    format!("a call to {tool}")
}

fn precondition(tallies: &Tallies, check: &Check) -> Verdict {
    let failed = prerequisites(check).find(|id| tallies.get(id).is_some_and(Tally::has_failure));
    failed.map_or(Ok(()), |id| Err(Stop::untested(format!("fix {id} first"))))
}

fn stop_for(outage: Outage, evidence: &[Evidence]) -> Stop {
    evidence.iter().cloned().fold(Stop::from(outage), Stop::showing)
}
