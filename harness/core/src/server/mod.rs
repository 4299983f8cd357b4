//! A target that is up: launched if need be, with its transport known.

mod detection;
mod launch;
mod port;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::process::ChildStdin;

use crate::fixtures::Fixtures;
use crate::process::Process;
use crate::session::{Author, NotOpened, Session, SessionOptions};
use crate::target::Target;
use crate::transcript::Budget;
use crate::wire::Endpoint;
use crate::{CannotTest, Revision, Transport};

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
    is_kept_to_one_client: AtomicBool,
    pub(crate) budget: Arc<Budget>,
}

impl Server {
    /// Launches an HTTP target and finds out which transport it speaks. A stdio target is launched by each session.
    pub async fn start(target: Arc<Target>) -> Result<Self, CannotTest> {
        let fixtures = Arc::new(Fixtures::start(&target).await?);
        let transport = if target.url.is_some() { Transport::Http } else { Transport::Stdio };
        let budget = Arc::new(Budget::new(target.limits.max_message_bytes()));
        let (launches, is_kept_to_one_client) = Default::default();
        let unlaunched = Self {
            target,
            fixtures,
            transport,
            endpoint: None,
            launched: None,
            launches,
            is_kept_to_one_client,
            budget,
        };
        let mut server = unlaunched.launch().await?;
        if transport == Transport::Http {
            server.detect_transport().await?;
        }
        Ok(server)
    }

    /// Stops a launched server and launches it again. One that was already running is left as it is.
    pub async fn restart(&self) -> Result<Self, CannotTest> {
        self.stop().await;
        self.await_closed_port().await;
        self.launch().await
    }

    /// The same target as reached at another URL. Nothing is launched, and nothing is sent yet.
    pub fn at(&self, url: url::Url) -> Result<Self, CannotTest> {
        Ok(self.reached_at(Some(Endpoint::new(url)?)))
    }

    fn reached_at(&self, endpoint: Option<Endpoint>) -> Self {
        Self {
            target: Arc::clone(&self.target),
            fixtures: Arc::clone(&self.fixtures),
            transport: self.transport,
            endpoint,
            launched: None,
            launches: Arc::clone(&self.launches),
            is_kept_to_one_client: AtomicBool::new(false),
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

    /// While this is set no further session opens, since the server would drop the one that is open.
    pub(crate) fn keep_to_one_client(&self, is_kept: bool) {
        self.is_kept_to_one_client.store(is_kept, Ordering::Relaxed);
    }

    pub(crate) fn is_kept_to_one_client(&self) -> bool {
        self.is_kept_to_one_client.load(Ordering::Relaxed)
    }

    /// A connection on which nothing has been said.
    pub async fn connect(&self, options: &SessionOptions) -> Result<Session, NotOpened> {
        Session::connect(self, options, Arc::default()).await
    }

    /// A session that has agreed on exactly the revision asked for.
    pub async fn open(&self, options: &SessionOptions) -> Result<Session, NotOpened> {
        self.open_as(options, Arc::default()).await
    }

    pub(crate) async fn open_as(&self, options: &SessionOptions, author: Arc<Author>) -> Result<Session, NotOpened> {
        let session = Session::connect(self, options, author).await?;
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

pub(crate) fn not_spoken(refusals: &[(Revision, NotOpened)]) -> CannotTest {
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
