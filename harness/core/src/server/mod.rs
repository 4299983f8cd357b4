//! A target that is up: launched if need be, with its transport known.

mod credentials;
mod detection;
mod launch;
mod port;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use mcpgrill_protocol::{Revision, Transport};
use tokio::process::ChildStdin;
use tokio::sync::watch;

use crate::CannotTest;
use crate::fixtures::Fixtures;
use crate::process::Process;
use crate::session::{Author, Connection, NotOpened, Peer, Session, SessionOptions};
use crate::target::Target;
use crate::transcript::Budget;
use crate::wire::Endpoint;

#[derive(Debug)]
pub struct Server {
    target: Arc<Target>,
    fixtures: Arc<Fixtures>,
    transport: Transport,
    endpoint: Option<Endpoint>,
    /// A launched HTTP server. Its stdin stays open, since some servers end when it closes.
    launched: Option<(Process, ChildStdin)>,
    /// Counted over all restarts.
    launches: Arc<AtomicUsize>,
    /// The request that stands in for a no-op which the server ignores. It holds over all restarts.
    noop: Arc<OnceLock<&'static str>>,
    /// Why no further session may open, while none may.
    refusal: watch::Sender<Option<String>>,
    pub budget: Arc<Budget>,
}

impl Server {
    /// Launches an HTTP target and finds out which transport it speaks. A stdio target is launched by each session.
    pub async fn start(target: Arc<Target>) -> Result<Self, CannotTest> {
        let (server, lockout) = Self::reach(target).await?;
        lockout.map_or(Ok(server), Err)
    }

    /// As [`Self::start`], but a server that lacks only a token is given too, beside that obstacle.
    pub async fn reach(target: Arc<Target>) -> Result<(Self, Option<CannotTest>), CannotTest> {
        let mut server = Self::launch_unasked(target).await?;
        let lockout = if server.transport == Transport::Http { server.detect_transport().await? } else { None };
        Ok((server, lockout))
    }

    /// As [`Self::start`], but nothing is sent, so a URL is presumed to speak Streamable HTTP.
    pub async fn launch_unasked(target: Arc<Target>) -> Result<Self, CannotTest> {
        if let Some(mistake) = &target.unusable {
            return Err(CannotTest(mistake.0.clone()));
        }
        let fixtures = Arc::new(Fixtures::start(&target).await?);
        let transport = if target.url.is_some() { Transport::Http } else { Transport::Stdio };
        let budget = Arc::new(Budget::new(target.limits.max_message_bytes()));
        let (launches, noop, refusal) = Default::default();
        let unlaunched =
            Self { target, fixtures, transport, endpoint: None, launched: None, launches, noop, refusal, budget };
        unlaunched.launch().await
    }

    /// Stops a launched server and launches it again. One that was already running is left as it is.
    pub async fn restart(&self) -> Result<Self, CannotTest> {
        self.stop().await;
        self.await_closed_port().await;
        self.launch().await
    }

    /// The same target as reached at another URL. Nothing is launched, and nothing is sent yet.
    pub fn at(&self, url: url::Url) -> Result<Self, CannotTest> {
        let endpoint = Endpoint::new(url, &self.target)?;
        self.may_reach(&endpoint)?;
        Ok(self.reached_at(Some(endpoint)))
    }

    fn reached_at(&self, endpoint: Option<Endpoint>) -> Self {
        Self {
            target: Arc::clone(&self.target),
            fixtures: Arc::clone(&self.fixtures),
            transport: self.transport,
            endpoint,
            launched: None,
            launches: Arc::clone(&self.launches),
            noop: Arc::clone(&self.noop),
            refusal: watch::Sender::default(),
            budget: Arc::clone(&self.budget),
        }
    }

    pub async fn stop(&self) {
        if let Some(process) = self.process() {
            process.stop().await;
        }
    }

    pub fn target(&self) -> &Arc<Target> {
        &self.target
    }

    pub fn fixtures(&self) -> &Fixtures {
        &self.fixtures
    }

    pub fn transport(&self) -> Transport {
        self.transport
    }

    /// `None` on stdio.
    pub fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    /// The process of a launched HTTP server.
    pub fn process(&self) -> Option<&Process> {
        self.launched.as_ref().map(|(process, _)| process)
    }

    /// How often the target's command has been run.
    pub fn launches(&self) -> usize {
        self.launches.load(Ordering::Relaxed)
    }

    /// While there is a `reason`, no further session opens. It suits a server that drops one client for another.
    pub fn refuse_new_sessions(&self, reason: Option<String>) {
        self.refusal.send_replace(reason);
    }

    pub(crate) fn takes_new_sessions(&self) -> bool {
        self.refusal.borrow().is_none()
    }

    pub(crate) fn replace_noop(&self, method: &'static str) {
        self.noop.get_or_init(|| method);
    }

    /// A connection on which nothing has been said.
    pub async fn connect(&self, options: &SessionOptions) -> Result<Session, NotOpened> {
        self.connect_as(options, Arc::default()).await
    }

    pub(crate) async fn connect_as(&self, options: &SessionOptions, author: Arc<Author>) -> Result<Session, NotOpened> {
        if let Some(reason) = self.refusal.borrow().clone() {
            return Err(CannotTest(reason).into());
        }
        let connection = Connection {
            target: Arc::clone(&self.target),
            transport: self.transport,
            headers: self.headers(&options.credential).await?,
            peer: self.endpoint.clone().map(Peer::Http).map_or_else(|| self.launch_on_stdio().map(Peer::Stdio), Ok)?,
            budget: Arc::clone(&self.budget),
            noop: self.noop.get().copied().unwrap_or(options.revision.noop_method()),
        };
        Session::connect(connection, options, author).await
    }

    /// A session that has agreed on exactly the revision asked for.
    pub async fn open(&self, options: &SessionOptions) -> Result<Session, NotOpened> {
        self.open_as(options, Arc::default()).await
    }

    pub(crate) async fn open_as(&self, options: &SessionOptions, author: Arc<Author>) -> Result<Session, NotOpened> {
        let session = self.connect_as(options, author).await?;
        let Err(refusal) = session.greet(options.listens).await else { return Ok(session) };
        let is_unanswered = matches!(&refusal, NotOpened::Refused(reply) if reply.is_silent());
        let refusal = match (is_unanswered && !options.revision.is_stateless(), session.process()) {
            (true, Some(process)) => NotOpened::Unreachable(match session.death_at_start().await {
                Some(death) => death,
                None => CannotTest(process.explain(&format!("{refusal}{}", first_output(&session)))),
            }),
            _ => refusal,
        };
        session.close().await;
        Err(refusal)
    }

    /// A session in the newest of `wanted` that the server speaks, or in its newest of all.
    /// The server comes back too, since asking may have meant restarting it.
    pub async fn open_newest(mut self, wanted: &[Revision]) -> Result<(Self, Session), CannotTest> {
        let mut revisions = if wanted.is_empty() { Revision::ALL.to_vec() } else { wanted.to_vec() };
        revisions.sort_by_key(|revision| std::cmp::Reverse(*revision));
        let mut refusals = Vec::new();
        for &revision in &revisions {
            if revision.is_stateless() && revisions.len() > 1 && !self.may_ask_for_discovery().await {
                continue;
            }
            match self.open(&SessionOptions::new(revision)).await {
                Ok(session) => return Ok((self, session)),
                Err(NotOpened::Unreachable(cause)) => return Err(cause),
                Err(refusal) => refusals.push((revision, refusal)),
            }
            if revision.is_stateless() && revisions.len() > 1 {
                self = self.restart().await?;
            }
        }
        Err(not_spoken(&refusals))
    }

    /// `server/discover` breaks some old servers for good, so one that cannot be restarted is asked only if it is new.
    async fn may_ask_for_discovery(&self) -> bool {
        if self.transport == Transport::Sse || self.target.is_launched() {
            return self.transport != Transport::Sse;
        }
        match self.open(&SessionOptions::new(Revision::NEWEST_HANDSHAKE)).await {
            Ok(session) => session.close().await,
            Err(NotOpened::Offered(_)) => return false,
            Err(_) => {}
        }
        true
    }
}

pub fn not_spoken(refusals: &[(Revision, NotOpened)]) -> CannotTest {
    let reasons: Vec<_> = refusals.iter().map(|(revision, refusal)| format!("{revision} ({refusal})")).collect();
    CannotTest(format!("the server does not speak {}", reasons.join(", nor ")))
}

/// What a stdio server printed in place of an answer, which is often a usage message.
fn first_output(session: &Session) -> String {
    let line = session.read(|transcript| transcript.frames.first().map(|frame| frame.bytes.clone()));
    line.map_or_else(String::new, |line| {
        format!("; stdout began with `{}`", session.target().scrubber.excerpt(&line, 200))
    })
}
