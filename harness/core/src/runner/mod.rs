//! Runs checks against a target, revision by revision.

mod grading;
mod health;

use std::rc::Rc;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use grading::Grading;
pub use health::{SERVER_SURVIVES, Trouble, TroubleKind, probe_health};

use crate::check::{Check, Memo, Need};
use crate::report::{Kind, Level, Report};
use crate::server::{Server, not_spoken};
use crate::session::NotOpened;
use crate::target::{Globs, Target};
use crate::{CannotTest, Revision, Transport};

pub const DEFAULT_JOBS: usize = 8;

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

    /// Whether `check` sends its traffic. With only monitors selected, the gentle checks give them something to see.
    fn runs(&self, check: &Check) -> bool {
        let needs_traffic = || !self.catalogue.iter().any(|check| check.run.is_some() && self.selects(check));
        let is_gentle = !check.needs.iter().any(|need| matches!(need, Need::Expendable | Need::Promise { .. }));
        check.run.is_some() && (self.selects(check) || (is_gentle && !self.skip.matches(check.id) && needs_traffic()))
    }
}

/// Grades each revision that the target names, or else each that the server speaks.
pub async fn check(target: Arc<Target>, plan: &Plan, progress: &dyn Fn(Progress)) -> Result<Report, CannotTest> {
    let presumed = if target.url.is_some() { Transport::Http } else { Transport::Stdio };
    let mut report = Report::begin(Kind::Check, &target, presumed);
    if let Some(server) = plan.interrupt.run_until_cancelled(Server::start(Arc::clone(&target))).await {
        let mut server = Rc::new(server?);
        report.transport = server.transport();
        let outcome = grade_revisions(&mut server, plan, progress, &mut report).await;
        server.stop().await;
        outcome?;
    }
    report.partial = plan.interrupt.is_cancelled();
    report.finish(&target);
    Ok(report)
}

async fn grade_revisions(
    server: &mut Rc<Server>,
    plan: &Plan,
    progress: &dyn Fn(Progress),
    report: &mut Report,
) -> Result<(), CannotTest> {
    let asked = server.target().revisions.clone();
    let run_memo = Rc::new(Memo::default());
    let mut refusals = Vec::new();
    for revision in grading_order(&asked, server.transport()) {
        let first_of_its_kind = report.revisions.iter().all(|done| done.is_stateless() != revision.is_stateless());
        let checks = checks_for(plan, revision, server.transport(), first_of_its_kind);
        let opening = Grading::open(Rc::clone(server), revision, checks, plan, Rc::clone(&run_memo));
        match plan.interrupt.run_until_cancelled(opening).await {
            None => return Ok(()),
            Some(Ok(grading)) => {
                *server = grading.grade(progress, report).await;
                if !report.obstacles.is_empty() {
                    return Ok(());
                }
            }
            Some(Err(NotOpened::Unreachable(cause))) if report.revisions.is_empty() => return Err(cause),
            Some(Err(refusal)) => refusals.push((revision, refusal)),
        }
    }
    if report.revisions.is_empty() {
        return Err(not_spoken(&refusals));
    }
    if !asked.is_empty() && !refusals.is_empty() {
        report.obstacles.push(not_spoken(&refusals).0);
    }
    Ok(())
}

/// Handshake revisions go newest first. The stateless one goes last, since asking for it breaks some old servers.
fn grading_order(asked: &[Revision], transport: Transport) -> Vec<Revision> {
    let is_possible = |revision: &Revision| !(revision.is_stateless() && transport == Transport::Sse);
    let is_wanted = |revision: &Revision| asked.contains(revision) || (asked.is_empty() && is_possible(revision));
    let mut order: Vec<_> = Revision::ALL.into_iter().rev().filter(is_wanted).collect();
    order.sort_by_key(|revision| revision.is_stateless());
    order
}

/// Checks that are not the specification's run once for each kind of revision.
fn checks_for(plan: &Plan, revision: Revision, transport: Transport, first_of_its_kind: bool) -> Vec<&'static Check> {
    let is_due = |check: &&'static Check| {
        check.rule(revision, transport).is_some_and(|rule| {
            first_of_its_kind || check.run.is_none() || matches!(rule.level, Level::Must | Level::Should)
        })
    };
    plan.catalogue.iter().copied().filter(is_due).collect()
}
