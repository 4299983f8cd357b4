//! The server under test: starting it afresh, and telling whether it still serves.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::process::{self, Process};
use mcpgrill_core::runner::probe_health;
use mcpgrill_core::server::Server;
use mcpgrill_core::session::{Listing, Reply, Session, SessionOptions};
use mcpgrill_core::surface::Surface;
use mcpgrill_core::target::Target;
use mcpgrill_core::transcript::{End, Transcript};
use mcpgrill_core::{CannotTest, Revision};
use tempfile::TempDir;

use crate::harmless::SCRATCH;

const METHOD_NOT_FOUND: i64 = -32601;

pub(crate) struct Rig {
    server: Server,
    pub session: Session,
    pub surface: Arc<Surface>,
    /// The request that stands in for a ping which the server ignores.
    fence: Option<&'static str>,
    /// The scratch folder of a server that was already running.
    spare_scratch: TempDir,
    pub state: State,
    /// Something went unanswered, so an answer to nothing in the transcript may only be late.
    pub has_loose_ends: bool,
    pub launches: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Fresh,
    Used,
    /// It must be restarted before it is sent anything more.
    Spoilt,
}

pub(crate) enum Health {
    Serving,
    Dead(String),
    /// It runs, but this is all that the fence drew.
    Deaf(Box<Reply>),
}

impl Rig {
    /// Opens the newest of `revisions` that the server speaks. The transcript is that of the handshake and the lists.
    pub async fn open(target: &Arc<Target>, revisions: &[Revision]) -> Result<(Self, Transcript), CannotTest> {
        let spare_scratch = tempfile::Builder::new().prefix("mcpgrill-").tempdir();
        let spare_scratch =
            spare_scratch.map_err(|error| CannotTest(format!("cannot make a scratch folder: {error}")))?;
        target.scrubber.stand_in(&spare_scratch.path().to_string_lossy(), SCRATCH);
        reset(target).await?;
        let (server, session) = Server::start(Arc::clone(target)).await?.open_newest(revisions).await?;
        let surface = Arc::new(Surface::survey(&session).await);
        session.set_surface(Arc::clone(&surface));
        let (state, opening) = (State::Fresh, session.drain());
        let mut rig =
            Self { server, session, surface, fence: None, spare_scratch, state, has_loose_ends: false, launches: 1 };
        if probe_health(&rig.server, &rig.session, false).await.is_err() {
            let listing = Listing::ALL.into_iter().find(|listing| rig.surface.declares(listing.capability));
            (rig.fence, rig.state) = (Some(listing.unwrap_or(Listing::TOOLS).method), State::Spoilt);
            rig.restore(State::Fresh).await?;
            let health = probe_health(&rig.server, &rig.session, false).await;
            health.map_err(|trouble| CannotTest(format!("after the handshake {}", trouble.description)))?;
        }
        rig.session.drain();
        Ok((rig, opening))
    }

    /// Restarts the server if its state is worse than `wanted`. One that was already running gets a new session.
    pub async fn restore(&mut self, wanted: State) -> Result<(), CannotTest> {
        if self.state <= wanted {
            return self.server.renew_token(&self.session).await;
        }
        self.close().await;
        reset(self.server.target()).await?;
        let gone = |cause: String| CannotTest(format!("the server stopped serving and did not come back: {cause}"));
        self.server = self.server.restart().await.map_err(|cause| gone(cause.0))?;
        let options = SessionOptions::new(self.session.revision());
        self.session = self.server.open(&options).await.map_err(|cause| gone(cause.to_string()))?;
        self.session.set_surface(Arc::clone(&self.surface));
        self.fence.into_iter().for_each(|fence| self.session.set_fence(fence));
        self.session.drain();
        (self.state, self.has_loose_ends, self.launches) = (State::Fresh, false, self.launches + 1);
        Ok(())
    }

    pub async fn close(&mut self) {
        if std::mem::replace(&mut self.state, State::Spoilt) == State::Spoilt {
            self.session.mark_server_lost();
        }
        self.session.close().await;
        self.server.stop().await;
    }

    pub fn scratch(&self) -> String {
        self.process().map_or(self.spare_scratch.path(), Process::scratch).to_string_lossy().into_owned()
    }

    fn process(&self) -> Option<&Process> {
        self.session.process().or(self.server.process())
    }

    pub async fn health(&self, patience: Duration) -> Health {
        let fence = self.session.fence().within(patience).without_backoff().await;
        // A server that lacks the fence's method may say so with an error status.
        let is_turned_away = fence.exchange.is_refused() && fence.error_code() != Some(METHOD_NOT_FOUND);
        if fence.is_throttled() || (fence.message.is_some() && !is_turned_away) {
            return Health::Serving;
        }
        match self.process() {
            // Our own limit closes the pipe, which may well kill the server.
            _ if fence.over_limit().is_some() => {}
            Some(process) => {
                if let Some(status) = process.death().await.filter(|_| process.is_gone()) {
                    return Health::Dead(process.explain(&format!("the server died ({status})")));
                }
            }
            None if matches!(fence.exchange.end(), Some(End::Unreachable(_))) => {
                return Health::Dead(format!("the server is gone: {fence}"));
            }
            None => {}
        }
        Health::Deaf(Box::new(fence))
    }
}

/// Whether what a tool wrote may still be there after a restart.
pub(crate) fn may_keep_state(target: &Target) -> bool {
    target.reset.is_empty() && !target.command.iter().chain(target.env.values()).any(|word| word.contains(SCRATCH))
}

async fn reset(target: &Target) -> Result<(), CannotTest> {
    if target.reset.is_empty() {
        return Ok(());
    }
    let mut command = process::command(target, target.reset.iter().cloned())?;
    command.envs(&target.env).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let patience = target.limits.startup_timeout;
    let problem = match tokio::time::timeout(patience, command.status()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(Ok(status)) => format!("failed ({status})"),
        Ok(Err(error)) => format!("could not be run: {error}"),
        Err(_) => format!("did not end within {patience:?} (--startup-timeout)"),
    };
    Err(CannotTest(format!("the reset command `{}` {problem}", target.reset.join(" "))))
}
