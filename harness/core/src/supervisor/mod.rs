//! One server with one open session: telling whether it still serves, and starting it again.

mod health;
mod reset;

use std::sync::Arc;
use std::time::Duration;

pub use health::{Outage, OutageKind, check_session};
use mcpgrill_protocol::Revision;
use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::tool_policy::ToolPolicy;
pub use reset::reset;

use crate::CannotTest;
use crate::process::Process;
use crate::server::Server;
use crate::session::{Credential, NotOpened, Session, SessionOptions};
use crate::target::Target;

/// How often [`Supervisor::heartbeat`] asks.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// It lasts for one life of the server. A restart gives a new one.
#[derive(Debug)]
pub struct Supervisor {
    pub server: Arc<Server>,
    pub session: Session,
    /// What the server listed in its first life.
    pub surface: Arc<Surface>,
    pub policy: Arc<ToolPolicy>,
    options: SessionOptions,
}

impl Supervisor {
    /// Starts the target, in the newest of `revisions` that it speaks, or with none in its newest of all.
    pub async fn start(target: &Arc<Target>, revisions: &[Revision]) -> Result<Self, CannotTest> {
        let (server, session) = Server::start(Arc::clone(target)).await?.open_newest(revisions).await?;
        Ok(Self::survey(Arc::new(server), SessionOptions::new(session.revision()), session).await)
    }

    /// Opens a session on a server that is up.
    pub async fn open(server: &Arc<Server>, options: SessionOptions) -> Result<Self, NotOpened> {
        let session = server.open(&options).await?;
        Ok(Self::survey(Arc::clone(server), options, session).await)
    }

    /// With a session in which nothing was said, for a server that lets no client in.
    pub async fn unopened(server: &Arc<Server>, options: SessionOptions) -> Result<Self, NotOpened> {
        let (session, policy) = (server.connect(&options).await?, Arc::new(server.target().tool_policy(&[])));
        Ok(Self { server: Arc::clone(server), session, surface: Arc::default(), policy, options })
    }

    async fn survey(server: Arc<Server>, options: SessionOptions, session: Session) -> Self {
        let surface = session.survey().await;
        let policy = Arc::new(server.target().tool_policy(&surface.tools));
        Self { server, session, surface, policy, options }
    }

    /// The server's process, if mcpgrill launched it.
    pub fn process(&self) -> Option<&Process> {
        self.session.process().or(self.server.process())
    }

    pub async fn check_health(&self) -> Result<(), Outage> {
        if matches!(self.options.credential, Credential::Usual) {
            // The old token may still be good. Once it is not, the server's refusal is the outage.
            let _ = self.server.renew_token(&self.session).await;
        }
        check_session(&self.server, &self.session, None).await
    }

    /// As [`Self::check_health`], and over HTTP a new client must be served too.
    pub async fn check_health_for_all(&self) -> Result<(), Outage> {
        self.check_health().await?;
        health::check_new_client(&self.server, &self.session).await
    }

    /// Ends only with an outage, so that nothing waits out its time-out on a dead server.
    pub async fn heartbeat(&self) -> Outage {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            if let Err(outage) = self.check_health().await {
                return outage;
            }
        }
    }

    /// Ends the session, and a launched server.
    pub async fn stop(&self) {
        self.session.close().await;
        self.server.stop().await;
    }

    /// A launched server is launched again. One that was already running only gets a new session.
    pub async fn restart(&self) -> Result<Self, CannotTest> {
        self.session.close().await;
        let gone = |cause: String| CannotTest(format!("the server stopped serving and did not come back: {cause}"));
        let server = Arc::new(self.server.restart().await.map_err(|cause| gone(cause.0))?);
        let session = server.open(&self.options).await.map_err(|cause| gone(cause.to_string()))?;
        session.set_surface(Arc::clone(&self.surface));
        let (surface, policy) = (Arc::clone(&self.surface), Arc::clone(&self.policy));
        Ok(Self { server, session, surface, policy, options: self.options.clone() })
    }

    /// Restarts a server that failed its first health check. One that fails again ignores the usual no-op, and is
    /// asked for a list in its place from then on.
    pub async fn restart_until_healthy(&self) -> Result<Self, CannotTest> {
        self.session.mark_server_lost();
        let second = self.restart().await?;
        if second.check_health().await.is_ok() {
            return Ok(second);
        }
        second.session.mark_server_lost();
        second.server.replace_noop(self.surface.listings().next().unwrap_or(Listing::TOOLS).method);
        let third = second.restart().await?;
        third
            .check_health()
            .await
            .map_err(|outage| CannotTest(format!("after the handshake {}", outage.description)))?;
        Ok(third)
    }
}
