//! Opening, restarting and closing the server and session that a revision's checks share.

use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::{TryFutureExt, join_all};

use super::blame::last_sends;
use super::grading::Grading;
use super::health::{CLIENTS_ISOLATED, Trouble, probe_health};
use crate::check::{Memo, Stage};
use crate::server::Server;
use crate::session::{Listing, NotOpened, Session, SessionOptions};
use crate::surface::Surface;
use crate::{CannotTest, Revision};

/// What a run has learnt of its server, and keeps from one revision to the next.
pub(super) struct Habits {
    /// How many checks it can serve side by side.
    pub jobs: usize,
    /// How often a plain tool call has hung it.
    pub hangs_on_a_call: usize,
    /// The tools whose ordinary call kills or hangs it.
    pub fatal_tools: Vec<String>,
    /// Whether a client is still served once a second one has come, if that has been tried.
    bears_company: Option<bool>,
    /// The request to fence with, if the server ignores the usual one.
    fence: Option<&'static str>,
}

impl Habits {
    pub fn new(jobs: usize) -> Self {
        Self { jobs: jobs.max(1), hangs_on_a_call: 0, fatal_tools: Vec::new(), bears_company: None, fence: None }
    }
}

/// Opens the shared session in `revision`, and lists what the server offers.
pub(super) async fn open(server: &Rc<Server>, revision: Revision, memo: &Rc<Memo>) -> Result<Rc<Stage>, NotOpened> {
    let session = server.open(&SessionOptions::new(revision).listening()).await?;
    let surface = Arc::new(Surface::survey(&session).await);
    surface.overlong.iter().for_each(|listing| server.budget.unread.note(&listing.cut_short()));
    Ok(stage(Rc::clone(server), session, surface, Rc::clone(memo)))
}

fn stage(server: Rc<Server>, session: Session, surface: Arc<Surface>, run_memo: Rc<Memo>) -> Rc<Stage> {
    session.set_surface(Arc::clone(&surface));
    let (shared_sessions, fatal_tools) = Default::default();
    Rc::new(Stage { server, session, surface, shared_sessions, fatal_tools, memo: Memo::default(), run_memo })
}

impl Grading<'_> {
    /// Finds out what would otherwise be blamed on one check after another.
    pub async fn learn_habits(&mut self) -> Result<(), CannotTest> {
        self.allow_for_habits();
        self.find_fence().await?;
        if self.habits.bears_company.is_none() && self.stage.server.endpoint().is_some() {
            self.try_company().await?;
        }
        Ok(())
    }

    fn allow_for_habits(&self) {
        let Stage { server, session, fatal_tools, .. } = &*self.stage;
        fatal_tools.replace(self.habits.fatal_tools.clone());
        server.keep_to_one_client(self.habits.bears_company == Some(false));
        if let Some(fence) = self.habits.fence {
            session.set_fence(fence);
        }
    }

    /// Makes sure that the server lived through the survey, and that the fence is a request which it answers.
    async fn find_fence(&mut self) -> Result<(), CannotTest> {
        let Err(trouble) = self.health(false).await else { return Ok(()) };
        let evidence = last_sends(std::slice::from_ref(&self.stage.session), str::is_empty);
        self.restart().await?;
        if self.health(false).await.is_ok() {
            self.ledger.record_death("listing", trouble, &evidence);
            return Ok(());
        }
        let listing = Listing::ALL.into_iter().find(|listing| self.stage.surface.declares(listing.capability));
        self.habits.fence = Some(listing.unwrap_or(Listing::TOOLS).method);
        self.restart().await?;
        self.health(false).await.map_err(|trouble| CannotTest(format!("after the handshake {}", trouble.description)))
    }

    /// Lets a second client come and go. A server that then drops the first is given no other for the rest of the run.
    async fn try_company(&mut self) -> Result<(), CannotTest> {
        let outcome = self.health(true).and_then(|()| self.health(false)).await;
        self.habits.bears_company = Some(outcome.is_ok());
        let Err(trouble) = outcome else { return Ok(()) };
        let description = format!("when a second client came and went, {}", trouble.description);
        let trouble = Trouble { description, ..trouble };
        match self.ledger.checks.iter().copied().find(|check| check.id == CLIENTS_ISOLATED) {
            Some(check) => self.ledger.convict(check, trouble, &[]),
            None => self.ledger.record_death("a second client", trouble, &[]),
        }
        self.restart().await
    }

    async fn health(&self, new_client: bool) -> Result<(), Trouble> {
        probe_health(&self.stage.server, &self.stage.session, new_client).await
    }

    /// Answers that the old server gave are forgotten, since it may have been failing already.
    pub async fn restart(&mut self) -> Result<(), CannotTest> {
        let old = Rc::clone(&self.stage);
        self.open_sessions().iter().for_each(Session::mark_server_lost);
        self.close_stage().await;
        let gone = |cause: String| CannotTest(format!("the server stopped serving and did not come back: {cause}"));
        let server = Rc::new(old.server.restart().await.map_err(|cause| gone(cause.0))?);
        let options = SessionOptions::new(old.session.revision()).listening();
        let session = server.open(&options).await.map_err(|cause| gone(cause.to_string()))?;
        self.stage = stage(server, session, Arc::clone(&old.surface), Rc::default());
        self.allow_for_habits();
        Ok(())
    }

    pub async fn close_stage(&mut self) {
        let sessions = self.open_sessions();
        join_all(sessions.iter().map(Session::close)).await;
        self.ledger.observe(&sessions);
        self.running.clear();
        self.outlived.clear();
        self.stage.server.keep_to_one_client(false);
    }

    pub fn open_sessions(&self) -> Vec<Session> {
        let own = self.running.iter().flat_map(|(_, cx)| cx.own_sessions.borrow().clone());
        let shared = self.stage.shared_sessions.borrow().clone();
        [self.stage.session.clone()].into_iter().chain(shared).chain(own).collect()
    }
}
