//! A target that is up: launched if need be, with its transport known.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::process::{ChildStdin, ChildStdout};

use crate::fixtures::Fixtures;
use crate::process::Process;
use crate::session::{Author, NotOpened, Reply, Session, SessionOptions};
use crate::target::{PORT, Target, parse_url};
use crate::transcript::End;
use crate::wire::Endpoint;
use crate::{CannotTest, Revision, Transport};

const READY_POLL: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Server {
    target: Arc<Target>,
    fixtures: Arc<Fixtures>,
    transport: Transport,
    endpoint: Option<Endpoint>,
    /// A launched HTTP server. Its stdin stays open, since some servers end when it closes.
    launched: Option<(Process, ChildStdin)>,
}

impl Server {
    /// Launches an HTTP target and finds out which transport it speaks. A stdio target is launched by each session.
    pub async fn start(target: Arc<Target>) -> Result<Self, CannotTest> {
        let fixtures = Arc::new(Fixtures::start(&target).await?);
        let transport = if target.url.is_some() { Transport::Http } else { Transport::Stdio };
        let mut server = Self::launch(target, fixtures, transport).await?;
        if transport == Transport::Http {
            server.detect_transport().await?;
        }
        Ok(server)
    }

    /// Stops a launched server and launches it again. One that was already running is left as it is.
    pub async fn restart(&self) -> Result<Self, CannotTest> {
        self.stop().await;
        Self::launch(Arc::clone(&self.target), Arc::clone(&self.fixtures), self.transport).await
    }

    /// The same target as reached at another URL. Nothing is launched, and nothing is sent yet.
    pub fn at(&self, url: url::Url) -> Result<Self, CannotTest> {
        let (target, fixtures) = (Arc::clone(&self.target), Arc::clone(&self.fixtures));
        Ok(Self { target, fixtures, transport: self.transport, endpoint: Some(Endpoint::new(url)?), launched: None })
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

    /// A new process of a stdio target, and its pipes.
    pub fn launch_on_stdio(&self) -> Result<(Process, ChildStdin, ChildStdout), CannotTest> {
        Process::launch(&self.target, &self.fixtures.placeholders())
    }

    async fn launch(target: Arc<Target>, fixtures: Arc<Fixtures>, transport: Transport) -> Result<Self, CannotTest> {
        let mut server = Self { target: Arc::clone(&target), fixtures, transport, endpoint: None, launched: None };
        let Some(url) = &target.url else { return Ok(server) };
        let port = if url.contains(PORT) { Some(free_port()?) } else { None };
        let url = port.map_or(url.clone(), |port| url.replace(PORT, &port.to_string()));
        let endpoint = Endpoint::new(parse_url(&url).map_err(CannotTest)?)?;
        if let Some(port) = port {
            for host in [endpoint.host(), "localhost", "127.0.0.1"] {
                target.scrubber.stand_in(&format!("{host}:{port}"), &format!("{host}:{PORT}"));
            }
        }
        if target.is_launched() {
            if port.is_none() && endpoint.connect_tcp().await.is_ok() {
                return Err(CannotTest(format!("something else already listens on {}", endpoint.authority())));
            }
            let mut placeholders = server.fixtures.placeholders();
            placeholders.push((PORT, endpoint.port().to_string()));
            let (process, stdin, stdout) = Process::launch(&target, &placeholders)?;
            process.keep_tail_of(stdout);
            await_port(&process, &endpoint, target.limits.startup_timeout).await?;
            server.launched = Some((process, stdin));
        }
        server.endpoint = Some(endpoint);
        Ok(server)
    }

    /// POSTs `initialize`, and falls back to the GET of HTTP+SSE, as the specification describes.
    async fn detect_transport(&mut self) -> Result<(), CannotTest> {
        let options = SessionOptions::new(Revision::NEWEST_HANDSHAKE);
        let session = self.connect(&options).await.map_err(|error| CannotTest(error.to_string()))?;
        let limits = &self.target.limits;
        let patience = if self.target.is_launched() { limits.startup_timeout } else { limits.timeout };
        let mut reply = session.initialize(options.revision.as_str()).within(patience).await;
        // Only the session id matters here, so that the session can be ended.
        let _ = session.adopt(reply.clone());
        session.close().await;

        if matches!(reply.status(), Some(400 | 404 | 405)) && reply.message.is_none() {
            self.transport = Transport::Sse;
            match self.connect(&options).await {
                Ok(session) => {
                    session.close().await;
                    return Ok(());
                }
                Err(NotOpened::Unreachable(cause)) => return Err(cause),
                Err(NotOpened::Refused(get)) if matches!(get.status(), Some(300..=399 | 401 | 403)) => reply = *get,
                Err(_) => {}
            }
            self.transport = Transport::Http;
        }
        match (obstacle(&reply), self.process()) {
            (Some(obstacle), Some(process)) if reply.status().is_none_or(|status| status >= 500) => {
                Err(CannotTest(process.explain(&obstacle)))
            }
            (obstacle, _) => obstacle.map_or(Ok(()), |obstacle| Err(CannotTest(obstacle))),
        }
    }
}

/// Why the first reply shows that the URL cannot be tested.
fn obstacle(reply: &Reply) -> Option<String> {
    let request = reply.exchange.http.as_ref()?;
    let url = &request.url;
    let is_bare = reply.message.is_none();
    Some(match (reply.status(), reply.exchange.end()) {
        (None, Some(End::Unreachable(cause))) => format!("cannot connect to {url}: {cause}"),
        (Some(status @ 300..=399), _) => {
            let to = reply.header("location").and_then(|to| url.join(to).ok()).map_or("nowhere".into(), String::from);
            format!("{url} redirects (HTTP {status}) to {to}; mcpgrill follows no redirect, so give that URL")
        }
        (Some(401), _) if !request.headers.contains_key("authorization") => format!(
            "{url} answered HTTP 401 and no token was given; add --header 'Authorization: Bearer …' or auth.tokens.valid"
        ),
        (Some(status @ (401 | 403)), _) => format!("{url} refused the credentials given (HTTP {status})"),
        (Some(status @ (404 | 405)), _) if is_bare => {
            format!("no MCP endpoint at {url} (HTTP {status}); check the path, which is often /mcp or /sse")
        }
        (Some(200), Some(End::Finished)) if is_bare => {
            let kind = reply.header("content-type").unwrap_or("an untyped body");
            format!("{url} answered initialize with {kind} and no JSON-RPC response; check the path")
        }
        (status, _) if is_bare && status != Some(400) => format!("initialize at {url} drew {reply}"),
        _ => return None,
    })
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

fn free_port() -> Result<u16, CannotTest> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
    address.map(|address| address.port()).map_err(|error| CannotTest(format!("cannot find a free port: {error}")))
}

async fn await_port(process: &Process, endpoint: &Endpoint, patience: Duration) -> Result<(), CannotTest> {
    let deadline = Instant::now() + patience;
    while !matches!(tokio::time::timeout_at(deadline.into(), endpoint.connect_tcp()).await, Ok(Ok(_))) {
        let problem = if process.is_gone() {
            format!("the server died at start ({})", process.death().await.unwrap_or_default())
        } else if Instant::now() >= deadline {
            format!("the server did not open {} within {patience:?} (--startup-timeout)", endpoint.authority())
        } else {
            tokio::time::sleep(READY_POLL).await;
            continue;
        };
        return Err(CannotTest(process.explain(&problem)));
    }
    Ok(())
}
