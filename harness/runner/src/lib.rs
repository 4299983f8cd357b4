//! Runs the checks that it is handed against a target, revision by revision.

mod attempt;
mod blame;
mod executor;
mod exercise;
mod extensions;
mod grading;
mod locked_out;
mod quirks;
mod revisions;
mod schedule;
mod tool_calls;
mod verdicts;

use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{Check, Need, Survives};
use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::server::Server;
use mcpgrill_core::target::Target;
use mcpgrill_protocol::{Globs, Revision};
use schedule::Phase;
use tokio_util::sync::CancellationToken;

pub const DEFAULT_JOBS: usize = 16;

/// Which checks to run, and how.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// Every known check, in a fixed order.
    pub catalogue: Vec<&'static Check>,
    pub only: Globs,
    pub skip: Globs,
    /// How many checks run side by side.
    pub jobs: usize,
    /// Of the revisions with a handshake, only the newest that the server speaks is graded.
    pub newest_only: bool,
    /// Cancelling it ends the run with a partial report.
    pub interrupt: CancellationToken,
}

#[derive(Debug, Clone, Copy)]
pub enum Progress {
    /// Grading of a revision begins.
    Revision {
        revision: Revision,
        checks: usize,
    },
    Finished(&'static str),
}

impl Plan {
    pub fn new(catalogue: impl IntoIterator<Item = &'static Check>) -> Self {
        Self { catalogue: catalogue.into_iter().collect(), jobs: DEFAULT_JOBS, ..Self::default() }
    }

    pub fn selects(&self, check: &Check) -> bool {
        (self.only.is_empty() || self.only.matches(check.id)) && !self.skip.matches(check.id)
    }

    /// Whether it leaves out no check of a catalogue that has some.
    fn is_whole(&self) -> bool {
        !self.catalogue.is_empty() && self.only.is_empty() && self.skip.is_empty()
    }

    fn surviving(&self, what: Survives) -> Option<&'static Check> {
        self.catalogue.iter().copied().find(|check| check.survives == what)
    }

    /// Whether `check` sends its traffic. With only monitors selected, the gentle checks give them something to see,
    /// and so do the destructive ones in the area of a monitor that needs such input.
    fn runs(&self, check: &Check) -> bool {
        let mut selected = self.catalogue.iter().filter(|check| self.selects(check));
        if check.run.is_none() || self.selects(check) || self.skip.matches(check.id) {
            return check.run.is_some() && self.selects(check);
        }
        let is_promise = check.needs.iter().any(|need| matches!(need, Need::Promise { .. }));
        let is_destructive = |check: &Check| Phase::of(check) == Phase::Destructive;
        let area = |check: &Check| check.id.split('/').next();
        !is_promise
            && selected.clone().all(|check| check.run.is_none())
            && (!is_destructive(check)
                || selected.any(|monitor| is_destructive(monitor) && area(monitor) == area(check)))
    }
}

/// Grades each revision that the target names, or else each that the server speaks.
pub async fn check(target: Arc<Target>, plan: &Plan, progress: &dyn Fn(Progress)) -> Result<Report, CannotTest> {
    let mut report = target.begin_report(Kind::Check);
    if let Some(reached) = plan.interrupt.run_until_cancelled(Server::reach(Arc::clone(&target))).await {
        let (server, lockout) = reached?;
        let mut server = Arc::new(server);
        report.transport = server.transport();
        server.budget.stalls.start_learning();
        let outcome = match lockout {
            Some(obstacle) => locked_out::grade(&server, plan, obstacle, &mut report).await,
            None => revisions::grade_each(&mut server, plan, progress, &mut report).await,
        };
        server.stop().await;
        outcome?;
        // A review claims no conformance that the note would have to limit.
        report.notes.extend(extensions::unexamined(plan, &report).filter(|_| !plan.newest_only));
        report.obstacles.extend(server.budget.unread.reasons());
        report.run.figures.insert("launches".to_owned(), server.launches().into());
    }
    report.partial = plan.interrupt.is_cancelled();
    target.finish_report(&mut report);
    Ok(report)
}
