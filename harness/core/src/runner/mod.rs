//! Runs checks against a target, revision by revision.

mod attempt;
mod blame;
mod fatal_tools;
mod grading;
mod health;
mod ledger;
mod revisions;
mod schedule;
mod staging;

use std::rc::Rc;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use health::{CLIENTS_ISOLATED, SERVER_SURVIVES, Trouble, TroubleKind, probe_health};
use schedule::Wave;

use crate::check::{Check, Need};
use crate::report::{Kind, Report};
use crate::server::Server;
use crate::target::{Globs, Target};
use crate::{CannotTest, Revision, Transport};

pub const DEFAULT_JOBS: usize = 16;

/// Which checks to run, and how.
#[derive(Debug, Clone)]
pub struct Plan {
    /// Every known check, in a fixed order.
    pub catalogue: Vec<&'static Check>,
    pub only: Globs,
    pub skip: Globs,
    /// How many checks run side by side.
    pub jobs: usize,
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
        let (only, skip) = Default::default();
        Self {
            catalogue: catalogue.into_iter().collect(),
            only,
            skip,
            jobs: DEFAULT_JOBS,
            interrupt: CancellationToken::new(),
        }
    }

    pub fn selects(&self, check: &Check) -> bool {
        (self.only.is_empty() || self.only.matches(check.id)) && !self.skip.matches(check.id)
    }

    /// Whether `check` sends its traffic. With only monitors selected, the gentle checks give them something to see,
    /// and so do the destructive ones in the area of a monitor that needs such input.
    fn runs(&self, check: &Check) -> bool {
        let mut selected = self.catalogue.iter().filter(|check| self.selects(check));
        if check.run.is_none() || self.selects(check) || self.skip.matches(check.id) {
            return check.run.is_some() && self.selects(check);
        }
        let is_promise = check.needs.iter().any(|need| matches!(need, Need::Promise { .. }));
        let is_destructive = |check: &Check| Wave::of(check) == Wave::Destructive;
        let area = |check: &Check| check.id.split('/').next();
        !is_promise
            && selected.clone().all(|check| check.run.is_none())
            && (!is_destructive(check)
                || selected.any(|monitor| is_destructive(monitor) && area(monitor) == area(check)))
    }
}

/// Grades each revision that the target names, or else each that the server speaks.
pub async fn check(target: Arc<Target>, plan: &Plan, progress: &dyn Fn(Progress)) -> Result<Report, CannotTest> {
    let presumed = if target.url.is_some() { Transport::Http } else { Transport::Stdio };
    let mut report = Report::begin(Kind::Check, &target, presumed);
    if let Some(server) = plan.interrupt.run_until_cancelled(Server::start(Arc::clone(&target))).await {
        let mut server = Rc::new(server?);
        report.transport = server.transport();
        let outcome = revisions::grade_each(&mut server, plan, progress, &mut report).await;
        server.stop().await;
        outcome?;
        report.obstacles.extend(server.budget.unread.reasons());
        report.run.figures.insert("launches".to_owned(), server.launches().into());
    }
    report.partial = plan.interrupt.is_cancelled();
    report.finish(&target);
    Ok(report)
}
