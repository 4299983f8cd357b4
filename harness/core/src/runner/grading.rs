//! Grading one revision: its checks run, side by side where they can, on one server and one session.

use std::rc::Rc;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::attempt::{Ended, attempt, prove};
use super::health::{SERVER_SURVIVES, Trouble, heartbeat};
use super::ledger::Ledger;
use super::schedule::{Group, groups};
use super::staging::Habits;
use super::{Plan, Progress};
use crate::CannotTest;
use crate::check::{Check, Cx, Stage};
use crate::report::Report;
use crate::session::{Author, Session};

/// How the cause begins when mcpgrill gives up on a server that could be restarted.
const STOPPED_EARLY: &str = "the run stopped when";

pub(super) struct Grading<'a> {
    pub plan: &'a Plan,
    pub progress: &'a dyn Fn(Progress),
    pub habits: &'a mut Habits,
    pub ledger: Ledger<'a>,
    pub stage: Rc<Stage>,
    /// Checks that have started and are not yet settled.
    pub running: Vec<(&'static Check, Rc<Cx>)>,
    /// Checks that sent something since the server last started, and are settled. Oldest first.
    pub outlived: Vec<&'static Check>,
}

impl Grading<'_> {
    /// Adds the revision's results to `report`, and returns the closed stage, whose server may be a new one.
    pub async fn grade(mut self, report: &mut Report) -> Rc<Stage> {
        let plan = self.plan;
        let outcome = plan.interrupt.run_until_cancelled(self.run_within_limits()).await;
        let not_run = match &outcome {
            None => "the run was interrupted",
            Some(Err(cause)) if cause.0.starts_with(STOPPED_EARLY) => &cause.0,
            Some(_) => "the server was gone before this check could run",
        };
        self.close_stage().await;
        self.ledger.write_into(report, &self.stage, not_run);
        report.obstacles.extend(outcome.and_then(Result::err).map(|cause| cause.0));
        self.stage
    }

    async fn run_within_limits(&mut self) -> Result<(), CannotTest> {
        let budget = Arc::clone(&self.stage.server.budget);
        tokio::select! {
            biased;
            () = budget.unread.overflows_again() => {}
            outcome = self.run_all() => return outcome,
        }
        Err(self.stop_early("the server went over a limit on size for the second time"))
    }

    pub fn stop_early(&self, when: &str) -> CannotTest {
        self.open_sessions().iter().for_each(Session::mark_server_lost);
        CannotTest(format!("{STOPPED_EARLY} {when}"))
    }

    async fn run_all(&mut self) -> Result<(), CannotTest> {
        let active: Vec<_> = self.ledger.checks.iter().copied().filter(|check| self.plan.runs(check)).collect();
        (self.progress)(Progress::Revision { revision: self.stage.session.revision(), checks: active.len() });
        self.learn_habits().await?;
        self.note_fatal_tools();
        for mut group in groups(&active) {
            while !group.is_empty() {
                if let Err(trouble) = self.run(&mut group, false).await {
                    self.find_culprits(trouble, &mut group).await?;
                }
            }
        }
        self.ledger.tally(SERVER_SURVIVES.id).record(Ok(()));
        Ok(())
    }

    /// Empties `group`, unless the server gets into trouble. The suspects are then left in `self.running`.
    pub async fn run(&mut self, group: &mut Group, lingers: bool) -> Result<(), Trouble> {
        let stage = Rc::clone(&self.stage);
        tokio::select! {
            biased;
            outcome = self.run_side_by_side(&stage, group, lingers) => outcome,
            trouble = heartbeat(&stage.server, &stage.session) => Err(trouble),
        }
    }

    async fn run_side_by_side(&mut self, stage: &Stage, group: &mut Group, lingers: bool) -> Result<(), Trouble> {
        let (mut attempts, mut proofs, mut unproven) = (FuturesUnordered::new(), FuturesUnordered::new(), Vec::new());
        loop {
            while self.running.len() < self.habits.jobs
                && let Some(check) = group.take_ready(&self.suspects())
            {
                attempts.push(attempt(check, self.start(check), self.ledger.precondition(check)));
            }
            if proofs.is_empty() && !unproven.is_empty() {
                proofs.push(prove(stage, std::mem::take(&mut unproven), lingers));
            }
            tokio::select! {
                biased;
                Some(ended) = attempts.next() => unproven.push(ended),
                Some(proven) = proofs.next() => for ended in proven? {
                    match ended.own_trouble {
                        // The caller settles a check that is on trial, or whose blame a tool may take.
                        Some(trouble) if lingers || !self.suspect_calls(&trouble).is_empty() => return Err(trouble),
                        _ => self.settle(ended),
                    }
                },
                else => return Ok(()),
            }
        }
    }

    pub fn suspects(&self) -> Vec<&'static Check> {
        self.running.iter().map(|(check, _)| *check).collect()
    }

    fn start(&mut self, check: &'static Check) -> Rc<Cx> {
        let position = self.plan.catalogue.iter().position(|known| known.id == check.id).unwrap_or(0);
        let cx = Rc::new(Cx::new(&self.stage, Author::check(check.id, position)));
        self.running.push((check, Rc::clone(&cx)));
        cx
    }

    /// Takes over a check's verdicts and the traffic of its own sessions.
    fn settle(&mut self, Ended { check, own_trouble, .. }: Ended) {
        let Some(index) = self.running.iter().position(|(running, _)| running.id == check.id) else { return };
        match own_trouble {
            Some(trouble) => self.convict(check, trouble),
            None => {
                self.ledger.tally(check.id).merge(self.running[index].1.tally.take());
                (self.progress)(Progress::Finished(check.id));
            }
        }
        let (_, cx) = self.running.remove(index);
        self.ledger.observe(&cx.own_sessions.take());
        self.outlived.extend(cx.author.has_sent().then_some(check));
    }
}
