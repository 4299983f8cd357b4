//! Running cases on a server whose state is known.

pub(crate) mod run;

use std::sync::Arc;

use mcpgrill_core::CannotTest;
use mcpgrill_core::process::Process;
use mcpgrill_core::supervisor::{Supervisor, reset};
use mcpgrill_core::target::Target;
use mcpgrill_core::transcript::Transcript;
use mcpgrill_protocol::Revision;
use mcpgrill_protocol::harmless::SCRATCH;
use tempfile::TempDir;

pub(crate) struct Executor {
    pub supervisor: Supervisor,
    /// The scratch folder of a server that was already running.
    spare_scratch: TempDir,
    pub state: State,
    /// Something went unanswered, so an answer to nothing in the transcript may only be late.
    pub expects_late_answers: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Fresh,
    Used,
    /// It must be restarted before it is sent anything more.
    NeedsRestart,
}

impl Executor {
    /// Opens the newest of `revisions` that the server speaks. The transcript is that of the handshake and the lists.
    pub async fn open(target: &Arc<Target>, revisions: &[Revision]) -> Result<(Self, Transcript), CannotTest> {
        let spare_scratch = tempfile::Builder::new().prefix("mcpgrill-").tempdir();
        let spare_scratch =
            spare_scratch.map_err(|error| CannotTest(format!("cannot make a scratch folder: {error}")))?;
        target.scrubber.stand_in(&spare_scratch.path().to_string_lossy(), SCRATCH);
        reset(target).await?;
        let mut supervisor = Supervisor::start(target, revisions).await?;
        let opening = supervisor.session.drain();
        if supervisor.check_health().await.is_err() {
            supervisor = supervisor.restart_until_healthy().await?;
        }
        supervisor.session.drain();
        Ok((Self { supervisor, spare_scratch, state: State::Fresh, expects_late_answers: false }, opening))
    }

    /// Restarts the server if its state is worse than `wanted`.
    pub async fn restore(&mut self, wanted: State) -> Result<(), CannotTest> {
        if self.state <= wanted {
            return self.supervisor.server.renew_token(&self.supervisor.session).await;
        }
        self.close().await;
        reset(self.supervisor.server.target()).await?;
        self.supervisor = self.supervisor.restart().await?;
        self.supervisor.session.drain();
        (self.state, self.expects_late_answers) = (State::Fresh, false);
        Ok(())
    }

    pub async fn close(&mut self) {
        if std::mem::replace(&mut self.state, State::NeedsRestart) == State::NeedsRestart {
            self.supervisor.session.mark_server_lost();
        }
        self.supervisor.stop().await;
    }

    pub fn scratch(&self) -> String {
        self.supervisor.process().map_or(self.spare_scratch.path(), Process::scratch).to_string_lossy().into_owned()
    }
}

/// Whether what a tool wrote may still be there after a restart.
pub(crate) fn may_keep_state(target: &Target) -> bool {
    target.reset.is_empty() && !target.passes(SCRATCH) && !target.is_sandboxed()
}
