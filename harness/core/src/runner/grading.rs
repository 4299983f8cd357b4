//! Grading one revision: checks run side by side until the server is in trouble, and then one at a time on a
//! restarted server, so that the blame falls on the check that caused it and on no other.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;

use super::health::{SERVER_SURVIVES, Trouble, TroubleKind, diagnose, heartbeat, probe_health};
use super::{Plan, Progress};
use crate::check::{Check, Cx, Evidence, Memo, Monitors, Need, Stage, Stop, Tally, Verdict};
use crate::report::{Report, Setting};
use crate::server::Server;
use crate::session::{Author, Listing, NotOpened, Session, SessionOptions};
use crate::surface::Surface;
use crate::{CannotTest, Revision};

/// How many of a culprit's last messages its failure shows.
const SHOWN_SENDS: usize = 3;

pub(super) struct Grading<'a> {
    plan: &'a Plan,
    checks: Vec<&'static Check>,
    stage: Rc<Stage>,
    jobs: usize,
    monitors: Monitors,
    tallies: BTreeMap<&'static str, Tally>,
    /// Checks that have started and are not yet settled.
    running: Vec<(&'static Check, Rc<Cx>)>,
}

/// The order in which checks run, from the gentlest on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wave {
    Together,
    Dependent,
    Alone,
    Destructive,
}

fn wave_of(check: &Check) -> Wave {
    let wave = |need: &Need| match need {
        Need::Expendable => Wave::Destructive,
        Need::Alone => Wave::Alone,
        Need::Passed(_) => Wave::Dependent,
        _ => Wave::Together,
    };
    check.needs.iter().map(wave).max().unwrap_or(Wave::Together)
}

impl<'a> Grading<'a> {
    pub async fn open(
        server: Rc<Server>,
        revision: Revision,
        checks: Vec<&'static Check>,
        plan: &'a Plan,
        run_memo: Rc<Memo>,
    ) -> Result<Self, NotOpened> {
        let session = server.open(&SessionOptions::new(revision).listening()).await?;
        let surface = Arc::new(Surface::survey(&session).await);
        let monitors = Monitors::new(checks.iter().copied().filter(|check| plan.selects(check)));
        let stage = stage(server, session, surface, run_memo);
        Ok(Self {
            plan,
            checks,
            stage,
            jobs: plan.jobs.max(1),
            monitors,
            tallies: BTreeMap::new(),
            running: Vec::new(),
        })
    }

    /// Adds the revision's results to `report`, and returns the server, which may have been restarted.
    pub async fn grade(mut self, progress: &dyn Fn(Progress), report: &mut Report) -> Rc<Server> {
        let plan = self.plan;
        let outcome = plan.interrupt.run_until_cancelled(self.run_all(progress)).await;
        let not_run = match &outcome {
            None => "the run was interrupted",
            Some(Err(_)) => "the server was gone before this check could run",
            Some(Ok(())) => "",
        };
        report.obstacles.extend(outcome.and_then(Result::err).map(|cause| cause.0));
        self.close_stage().await;
        let server = Rc::clone(&self.stage.server);
        self.write_into(report, not_run);
        server
    }

    async fn run_all(&mut self, progress: &dyn Fn(Progress)) -> Result<(), CannotTest> {
        let mut active: Vec<_> = self.checks.iter().copied().filter(|check| self.plan.runs(check)).collect();
        active.sort_by_key(|check| wave_of(check));
        progress(Progress::Revision { revision: self.stage.session.revision(), checks: active.len() });
        self.find_fence().await?;
        for wave in active.chunk_by(|a, b| wave_of(a) == wave_of(b)) {
            let mut queue: VecDeque<_> = wave.iter().copied().collect();
            while let Some(next) = queue.front() {
                let jobs = if wave_of(next) >= Wave::Alone { 1 } else { self.jobs };
                if let Err(trouble) = self.run_side_by_side(&mut queue, jobs, progress).await {
                    self.find_culprits(trouble, progress).await?;
                }
            }
        }
        self.tally(&SERVER_SURVIVES).record(Ok(()));
        Ok(())
    }

    /// Makes sure that the server lived through the survey, and that the fence is a request which it answers.
    async fn find_fence(&mut self) -> Result<(), CannotTest> {
        let Err(trouble) = probe_health(&self.stage.server, &self.stage.session, false).await else { return Ok(()) };
        let evidence = last_sends(std::slice::from_ref(&self.stage.session), "");
        self.restart().await?;
        let Stage { server, session, surface, .. } = &*Rc::clone(&self.stage);
        if probe_health(server, session, false).await.is_ok() {
            self.record_death("listing", trouble, &evidence);
            return Ok(());
        }
        let listing = Listing::ALL.into_iter().find(|listing| surface.declares(listing.capability));
        session.set_fence(listing.unwrap_or(Listing::TOOLS).method);
        self.restart().await?;
        let health = probe_health(&self.stage.server, &self.stage.session, false).await;
        health.map_err(|trouble| CannotTest(format!("after the handshake {}", trouble.description)))
    }

    /// Empties `queue`, unless the server gets into trouble. The suspects are then left in `self.running`.
    async fn run_side_by_side(
        &mut self,
        queue: &mut VecDeque<&'static Check>,
        jobs: usize,
        progress: &dyn Fn(Progress),
    ) -> Result<(), Trouble> {
        let mut attempts = FuturesUnordered::new();
        loop {
            while attempts.len() < jobs
                && let Some(check) = queue.pop_front()
            {
                let position = self.plan.catalogue.iter().position(|known| known.id == check.id).unwrap_or(0);
                let cx = Rc::new(Cx::new(&self.stage, Author::check(check.id, position)));
                self.running.push((check, Rc::clone(&cx)));
                attempts.push(attempt(check, cx, self.precondition(check)));
            }
            let Some(attempted) = attempts.next().await else { return Ok(()) };
            let (check, own_trouble) = attempted?;
            if let Some(index) = self.running.iter().position(|(running, _)| running.id == check.id) {
                let (_, cx) = self.running.remove(index);
                self.settle(check, &cx, own_trouble);
                self.observe(&cx.own_sessions.take());
            }
            progress(Progress::Finished(check.id));
        }
    }

    fn precondition(&self, check: &Check) -> Verdict {
        check.needs.iter().try_for_each(|need| match need {
            Need::Passed(id) if self.tallies.get(id).is_some_and(Tally::has_failure) => {
                Err(Stop::untested(format!("fix {id} first")))
            }
            _ => Ok(()),
        })
    }

    async fn find_culprits(&mut self, trouble: Trouble, progress: &dyn Fn(Progress)) -> Result<(), CannotTest> {
        let has_sent = |(_, cx): &&(&Check, Rc<Cx>)| cx.author.has_sent();
        if let [(check, cx)] = &self.running[..] {
            let (check, cx) = (*check, Rc::clone(cx));
            self.settle(check, &cx, Some(trouble));
            progress(Progress::Finished(check.id));
            return self.restart().await;
        }
        let senders: Vec<_> = self.running.iter().filter(has_sent).map(|(check, _)| check.id).collect();
        let suspects: Vec<_> = self.running.iter().map(|(check, _)| *check).collect();
        let unexplained = Trouble {
            description: format!("{}\nrunning then: {}", trouble.description, senders.join(", ")),
            ..trouble
        };
        if let Err(gone) = self.restart().await {
            self.record_death("several checks", unexplained, &[]);
            return Err(gone);
        }
        let mut is_explained = false;
        for suspect in suspects {
            if let Err(trouble) = self.run_side_by_side(&mut VecDeque::from([suspect]), 1, progress).await {
                is_explained = true;
                Box::pin(self.find_culprits(trouble, progress)).await?;
            }
        }
        if !is_explained {
            // A server that works through its requests one by one may only have been kept too busy.
            self.jobs = 1;
            if unexplained.kind == TroubleKind::Died {
                self.record_death("several checks", unexplained, &[]);
            }
        }
        Ok(())
    }

    /// Takes over a check's verdicts. One whose input brought `trouble` fails, whatever it concluded.
    fn settle(&mut self, check: &'static Check, cx: &Cx, trouble: Option<Trouble>) {
        let mut tally = cx.tally.take();
        if let Some(trouble) = trouble {
            let sessions = [self.stage_sessions(), cx.own_sessions.borrow().clone()].concat();
            let evidence = last_sends(&sessions, check.id);
            tally = Tally::default();
            tally.record(Err(match trouble.kind {
                TroubleKind::Overflowed => Stop::untested(&trouble.description),
                _ => evidence.iter().cloned().fold(trouble.clone().into_failure(), Stop::showing),
            }));
            if !check.id.starts_with("robustness/") {
                self.record_death(check.id, trouble, &evidence);
            }
        }
        self.tally(check).merge(tally);
    }

    fn record_death(&mut self, cause: &str, trouble: Trouble, evidence: &[Evidence]) {
        if trouble.kind != TroubleKind::Overflowed {
            let failure = evidence.iter().cloned().fold(trouble.into_failure(), Stop::showing);
            self.tally(&SERVER_SURVIVES).about(cause, Err(failure));
        }
    }

    async fn restart(&mut self) -> Result<(), CannotTest> {
        let old = Rc::clone(&self.stage);
        self.open_sessions().iter().for_each(Session::mark_server_lost);
        self.close_stage().await;
        let gone = |cause: String| CannotTest(format!("the server stopped serving and did not come back: {cause}"));
        let server = Rc::new(old.server.restart().await.map_err(|cause| gone(cause.0))?);
        let options = SessionOptions::new(old.session.revision()).listening();
        let session = server.open(&options).await.map_err(|cause| gone(cause.to_string()))?;
        session.set_fence(old.session.fence_method());
        self.stage = stage(server, session, Arc::clone(&old.surface), Rc::clone(&old.run_memo));
        Ok(())
    }

    async fn close_stage(&mut self) {
        let sessions = self.open_sessions();
        join_all(sessions.iter().map(Session::close)).await;
        self.observe(&sessions);
        self.running.clear();
    }

    fn stage_sessions(&self) -> Vec<Session> {
        [vec![self.stage.session.clone()], self.stage.shared_sessions.borrow().clone()].concat()
    }

    fn open_sessions(&self) -> Vec<Session> {
        let own = self.running.iter().flat_map(|(_, cx)| cx.own_sessions.borrow().clone());
        self.stage_sessions().into_iter().chain(own).collect()
    }

    /// Traffic under another revision than the one being graded is not judged.
    fn observe(&mut self, sessions: &[Session]) {
        let revision = self.stage.session.revision();
        for session in sessions.iter().filter(|session| session.revision() == revision && !session.is_off_revision()) {
            self.monitors.observe(&session.drain());
        }
    }

    fn tally(&mut self, check: &Check) -> &mut Tally {
        self.tallies.entry(check.id).or_default()
    }

    fn write_into(mut self, report: &mut Report, not_run: &str) {
        let Stage { server, session, surface, .. } = &*Rc::clone(&self.stage);
        let setting = Setting { target: server.target(), revision: session.revision(), transport: session.transport() };
        let mut watched: BTreeMap<_, _> =
            self.monitors.into_tallies().map(|(check, tally)| (check.id, tally)).collect();
        for check in self.checks {
            let own = self.tallies.remove(check.id);
            // A death is reported whatever was selected.
            let is_death = check.id == SERVER_SURVIVES.id && own.as_ref().is_some_and(Tally::has_failure);
            let is_judged_here = check.run.is_some() || check.watch.is_some() || own.is_some();
            if !(is_death || (is_judged_here && self.plan.selects(check))) {
                continue;
            }
            let mut tally = own.unwrap_or_default();
            tally.merge(watched.remove(check.id).unwrap_or_default());
            if tally.is_empty() && check.run.is_some() {
                tally.record(Err(Stop::untested(not_run)));
            } else if tally.is_empty()
                && let Err(unmet) = unmet_capability(check, surface)
            {
                tally.record(Err(unmet));
            }
            report.results.extend(tally.results(check, &setting));
        }
        if report.revisions.iter().all(|graded| *graded < setting.revision) {
            report.surface = Some(Surface::clone(surface));
        }
        report.revisions.push(setting.revision);
    }
}

fn stage(server: Rc<Server>, session: Session, surface: Arc<Surface>, run_memo: Rc<Memo>) -> Rc<Stage> {
    session.set_surface(Arc::clone(&surface));
    Rc::new(Stage { server, session, surface, shared_sessions: Default::default(), memo: Memo::default(), run_memo })
}

/// A monitor that saw nothing does not apply, where the server lacks what it watches.
fn unmet_capability(check: &Check, surface: &Surface) -> Verdict {
    check.needs.iter().try_for_each(|need| need.check_capability(surface))
}

/// Runs one check, and then proves that the server still serves. Trouble in the shared server is the error;
/// the death of a process that only this check used comes back beside the check.
async fn attempt(
    check: &'static Check,
    cx: Rc<Cx>,
    precondition: Verdict,
) -> Result<(&'static Check, Option<Trouble>), Trouble> {
    let Stage { server, session, .. } = &*cx.stage;
    let run = async {
        precondition?;
        check.needs.iter().try_for_each(|need| need.check(&cx))?;
        match check.run {
            Some(run) => run(&cx).await,
            None => Ok(()),
        }
    };
    let verdict = tokio::select! {
        biased;
        verdict = run => verdict,
        trouble = heartbeat(server, session) => return Err(trouble),
    };
    let is_suspect = matches!(verdict, Err(Stop::Fail(_) | Stop::Untested(_))) || wave_of(check) == Wave::Destructive;
    cx.tally.borrow_mut().record(verdict);

    let own_sessions = cx.own_sessions.borrow().clone();
    let mut own_trouble = None;
    if let Some(dead) = own_sessions.iter().find(|own| own.has_died()) {
        dead.mark_server_lost();
        own_trouble = Some(diagnose(server, dead, "it closed its output".to_owned(), false).await);
    }
    join_all(own_sessions.iter().map(Session::close)).await;
    if cx.author.has_sent() {
        probe_health(server, session, is_suspect).await?;
        let shared = cx.stage.shared_sessions.borrow().iter().find(|shared| shared.has_died()).cloned();
        if let Some(dead) = shared {
            return Err(diagnose(server, &dead, "it closed its output".to_owned(), false).await);
        }
    }
    Ok((check, own_trouble))
}

/// The last things that `author` sent, other than the fences that only found the server gone.
fn last_sends(sessions: &[Session], author: &str) -> Vec<Evidence> {
    let mut sends = Vec::new();
    for session in sessions {
        let fence = session.fence_method();
        session.read(|transcript| {
            let own = transcript.exchanges.iter().filter(|exchange| exchange.author == author);
            let telling =
                own.filter(|sent| sent.broken || !(sent.json["method"] == fence || sent.uses(&http::Method::DELETE)));
            sends.extend(telling.cloned());
        });
    }
    sends.sort_by_key(|exchange| exchange.at);
    sends[sends.len().saturating_sub(SHOWN_SENDS)..].iter().map(Evidence::from).collect()
}
