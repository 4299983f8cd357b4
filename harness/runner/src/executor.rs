//! Running checks side by side on one server and one session, and settling their verdicts.

use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use mcpgrill_core::CannotTest;
use mcpgrill_core::check::{Check, Cx, Evidence, SharedContext, Stop, Survives};
use mcpgrill_core::config::Probe;
use mcpgrill_core::session::{Author, Session};
use mcpgrill_core::supervisor::{Outage, Supervisor};

use crate::attempt::{Ended, attempt, prove};
use crate::quirks::Quirks;
use crate::schedule::{Group, Phase};
use crate::tool_calls::suspect_calls;
use crate::verdicts::Verdicts;
use crate::{Plan, Progress};

/// How many of a culprit's last messages its failure shows.
const SHOWN_SENDS: usize = 3;
/// The subject of a death from what all checks share, such as opening a session.
const NO_CHECK: &str = "ordinary traffic";

pub(crate) struct Executor<'a> {
    pub plan: &'a Plan,
    pub progress: &'a dyn Fn(Progress),
    pub quirks: &'a mut Quirks,
    pub verdicts: Verdicts<'a>,
    pub shared: Rc<SharedContext>,
    /// Checks that have started and are not yet settled.
    pub running: Vec<(&'static Check, Rc<Cx>)>,
    /// Checks that sent something since the server last started, and are settled. Oldest first.
    pub outlived: Vec<&'static Check>,
}

/// Why a revision's checks were not all run.
#[derive(derive_more::From)]
pub(crate) enum Abort {
    /// The server could be restarted, but going on would take too long.
    GaveUp(String),
    #[from]
    ServerGone(CannotTest),
}

impl Executor<'_> {
    /// Empties `group`, unless there is an outage. The suspects are then left in `self.running`.
    pub async fn run(&mut self, group: &mut Group, lingers: bool) -> Result<(), Outage> {
        let shared = Rc::clone(&self.shared);
        tokio::select! {
            biased;
            outcome = self.run_side_by_side(&shared, group, lingers) => outcome,
            outage = shared.supervisor.heartbeat() => Err(outage),
        }
    }

    async fn run_side_by_side(
        &mut self,
        shared: &SharedContext,
        group: &mut Group,
        lingers: bool,
    ) -> Result<(), Outage> {
        let (mut attempts, mut proofs, mut unproven) = (FuturesUnordered::new(), FuturesUnordered::new(), Vec::new());
        loop {
            while self.running.len() < self.quirks.jobs
                && let Some(check) = group.take_ready(&self.suspects())
            {
                attempts.push(attempt(check, self.start(check), self.verdicts.precondition(check)));
            }
            if proofs.is_empty() && !unproven.is_empty() {
                proofs.push(prove(shared, std::mem::take(&mut unproven), lingers));
            }
            tokio::select! {
                biased;
                Some(ended) = attempts.next() => unproven.push(ended),
                Some(proven) = proofs.next() => for ended in proven? {
                    match ended.own_outage {
                        // The caller settles a check that is on trial, or whose blame a tool may take.
                        Some(outage) if lingers || !self.suspect_calls(&outage).is_empty() => return Err(outage),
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
        let cx = Rc::new(Cx::new(&self.shared, Author::check(check.id, position)));
        self.running.push((check, Rc::clone(&cx)));
        cx
    }

    /// Takes over a check's verdicts and the traffic of its own sessions.
    fn settle(&mut self, Ended { check, own_outage, .. }: Ended) {
        let Some(index) = self.running.iter().position(|(running, _)| running.id == check.id) else { return };
        match own_outage {
            Some(outage) => self.blame(check, outage),
            None => {
                self.verdicts.tally(check.id).merge(self.running[index].1.tally.take());
                (self.progress)(Progress::Finished(check.id));
            }
        }
        let (_, cx) = self.running.remove(index);
        self.observe(&cx.own_sessions.take());
        self.outlived.extend(cx.author.has_sent().then_some(check));
    }

    /// Blames `check` for `outage`. One that sent nothing of its own is only left untested.
    pub fn blame(&mut self, check: &'static Check, outage: Outage) {
        if self.running.iter().any(|(running, cx)| *running == check && cx.author.has_sent()) {
            self.verdicts.blame(check, outage, &self.last_sends(|author| author == check.id));
        } else {
            let reason = format!("before this check sent anything, {}", outage.description);
            self.verdicts.tally(check.id).record(Err(Stop::untested(reason)));
            self.verdicts.record_outage(NO_CHECK, outage, &self.last_sends(str::is_empty));
        }
        (self.progress)(Progress::Finished(check.id));
    }

    /// The ordinary call of each tool that may have brought `outage`. Where a check runs alone there is none, since
    /// that check may have set the call up to fail.
    pub fn suspect_calls(&self, outage: &Outage) -> Vec<Probe> {
        match self.running.first() {
            Some((_, cx)) if self.running.iter().all(|(check, _)| Phase::of(check) == Phase::Together) => {
                suspect_calls(cx, &self.open_sessions(), outage)
            }
            _ => Vec::new(),
        }
    }

    /// The last things that the chosen authors sent, other than the no-ops that only found the server gone.
    pub fn last_sends(&self, is_chosen: impl Fn(&str) -> bool) -> Vec<Evidence> {
        let mut sends = Vec::new();
        for session in self.open_sessions() {
            let noop = session.noop_method();
            session.read(|transcript| {
                let own = transcript.exchanges.iter().filter(|exchange| is_chosen(exchange.author));
                let telling = own
                    .filter(|sent| sent.broken || !(sent.json["method"] == noop || sent.uses(&http::Method::DELETE)));
                sends.extend(telling.cloned());
            });
        }
        sends.sort_by_key(|exchange| exchange.at);
        sends[sends.len().saturating_sub(SHOWN_SENDS)..].iter().map(Evidence::from).collect()
    }

    pub fn supervisor(&self) -> &Supervisor {
        &self.shared.supervisor
    }

    pub fn give_up(&self, when: &str) -> Abort {
        self.open_sessions().iter().for_each(Session::mark_server_lost);
        Abort::GaveUp(format!("the run stopped when {when}"))
    }

    pub async fn restart(&mut self) -> Result<(), CannotTest> {
        self.restart_by(Supervisor::restart).await
    }

    /// Answers that the old server gave are forgotten, since it may have been failing already.
    pub async fn restart_by(
        &mut self,
        restart: impl AsyncFnOnce(&Supervisor) -> Result<Supervisor, CannotTest>,
    ) -> Result<(), CannotTest> {
        self.open_sessions().iter().for_each(Session::mark_server_lost);
        self.close().await;
        let supervisor = restart(self.supervisor()).await?;
        self.shared = SharedContext::new(supervisor, self.quirks.fatal_tools.clone(), Rc::default());
        self.limit_clients();
        Ok(())
    }

    /// A server that drops one client for another is given no second one.
    pub fn limit_clients(&self) {
        let fix = self.plan.surviving(Survives::SecondClient).map(|check| format!("; fix {}", check.id));
        let reason = format!("the server drops one client for another{}", fix.unwrap_or_default());
        self.supervisor().server.refuse_new_sessions((self.quirks.serves_two_clients == Some(false)).then_some(reason));
    }

    /// Ends every session, and shows their traffic to the monitors.
    pub async fn close(&mut self) {
        let sessions = self.open_sessions();
        join_all(sessions.iter().map(Session::close)).await;
        self.observe(&sessions);
        self.running.clear();
        self.outlived.clear();
        self.supervisor().server.refuse_new_sessions(None);
    }

    fn observe(&mut self, sessions: &[Session]) {
        for session in sessions {
            session.read(|transcript| self.quirks.exercise.observe(session.target(), transcript));
        }
        self.verdicts.observe(sessions);
    }

    pub fn open_sessions(&self) -> Vec<Session> {
        let own = self.running.iter().flat_map(|(_, cx)| cx.own_sessions.borrow().clone());
        let shared = self.shared.sessions.borrow().clone();
        [self.supervisor().session.clone()].into_iter().chain(shared).chain(own).collect()
    }
}
