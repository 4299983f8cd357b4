//! Connecting, and agreeing on a revision.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderValue, Method};
use mcpgrill_protocol::client::Client;
use mcpgrill_protocol::framing::sse;
use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::{Revision, Transport, handshake, headers, jsonrpc, text};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Author, Call, Reply, Session, Shared, State, Wire, answering};
use crate::CannotTest;
use crate::process::Process;
use crate::target::Target;
use crate::transcript::{Budget, End, Log, Transcript};
use crate::wire::Endpoint;
use crate::wire::http::HttpClient;
use crate::wire::stdio::Pipes;

const UNANSWERED_SERVER_REQUESTS: usize = 64;
/// How long a stdio server may ignore `server/discover` before a ping shows whether it is listening.
const DISCOVERY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct SessionOptions {
    pub revision: Revision,
    pub client: Client,
    pub credential: Credential,
    /// Holds a GET stream open, where the revision and transport have one.
    pub listens: bool,
}

#[derive(Debug, Clone)]
pub enum Credential {
    /// The target's headers and valid token.
    Usual,
    /// The target's headers, with this token.
    Bearer(String),
    /// No token, and none of the target's headers.
    None,
}

impl SessionOptions {
    pub fn new(revision: Revision) -> Self {
        Self { revision, client: Client::default(), credential: Credential::Usual, listens: false }
    }

    pub fn client(self, client: Client) -> Self {
        Self { client, ..self }
    }

    pub fn credential(self, credential: Credential) -> Self {
        Self { credential, ..self }
    }

    pub fn listening(self) -> Self {
        Self { listens: true, ..self }
    }
}

/// Why a session did not open.
#[derive(Debug, Clone, thiserror::Error)]
pub enum NotOpened {
    #[error(transparent)]
    Unreachable(#[from] CannotTest),
    #[error("{} got {}", .0.exchange.json["method"].as_str().unwrap_or("GET"), .0)]
    Refused(Box<Reply>),
    #[error("the server offered {0} instead")]
    Offered(String),
}

/// How a new session reaches its server.
pub(crate) struct Connection {
    pub target: Arc<Target>,
    pub transport: Transport,
    pub peer: Peer,
    /// What every HTTP request carries.
    pub headers: HeaderMap,
    pub budget: Arc<Budget>,
    pub noop: &'static str,
}

pub(crate) enum Peer {
    Http(Endpoint),
    Stdio((Process, ChildStdin, ChildStdout)),
}

impl Session {
    /// A session in which nothing has been said.
    pub(crate) async fn connect(
        connection: Connection,
        options: &SessionOptions,
        author: Arc<Author>,
    ) -> Result<Self, NotOpened> {
        let (Connection { target, transport, peer, headers, budget, noop }, revision) = (connection, options.revision);
        let limit = target.limits.max_message_bytes();
        let transcript = Transcript {
            client_capabilities: options.client.capabilities.clone(),
            ..Transcript::new(revision, transport)
        };
        let (server_requests, to_answer) = mpsc::channel(UNANSWERED_SERVER_REQUESTS);
        let log = Arc::new(Log::new(transcript, budget, server_requests));
        let wire = match peer {
            Peer::Http(endpoint) => Wire::Http(Arc::new(HttpClient::new(endpoint, limit))),
            Peer::Stdio(launched) => Wire::Pipes(Pipes::new(launched, &log, limit)),
        };
        let state = State {
            headers,
            post_url: None,
            greeting: None,
            client: options.client.clone(),

            has_answered: false,
            input_closed: false,
            tasks: JoinSet::new(),
        };
        let shared = Shared {
            target,
            revision,
            transport,
            wire,
            noop,
            log,
            opened_at: Instant::now(),
            state: Mutex::new(state),
        };
        let session = Self { shared: Arc::new(shared), author };
        session.state().tasks.spawn(answering::serve(Arc::downgrade(&session.shared), to_answer));
        match transport {
            Transport::Sse => session.await_endpoint().await?,
            Transport::Http if revision.is_stateless() => session.send_version_header(),
            _ => {}
        }
        Ok(session)
    }

    /// Opens the one stream of HTTP+SSE, and learns from it where to POST.
    async fn await_endpoint(&self) -> Result<(), NotOpened> {
        let stream = self.http(Method::GET).send();
        let head = stream.head().await;
        let (Some(request), true) = (&stream.exchange.http, head.exchange.head().is_some_and(|h| h.is_event_stream()))
        else {
            return Err(NotOpened::Refused(Box::new(head)));
        };
        let find = |transcript: &Transcript| {
            let mut events = transcript.frames.iter();
            let named = events.find(|frame| frame.event.as_ref().is_some_and(sse::EventFields::is_endpoint));
            (named.is_some() || stream.exchange.end().is_some()).then(|| named.cloned())
        };
        let announced = self.wait(self.timeout(), find).await.flatten();
        let announced = announced.ok_or_else(|| CannotTest("the event stream sent no `endpoint` event".to_owned()))?;
        let url = sse::endpoint(&request.url, &announced.bytes).ok_or_else(|| {
            let named = self.target().scrubber.excerpt(&announced.bytes, 200);
            CannotTest(format!("the `endpoint` event names {named}, which is not on the target's origin"))
        })?;
        for (_, value) in url.query_pairs().filter(|(name, _)| name.to_ascii_lowercase().contains("session")) {
            self.target().scrubber.stand_in(&value, "{session}");
        }

        let (log, exchange) = (Arc::clone(&self.shared.log), Arc::clone(&stream.exchange));
        let mut state = self.state();
        state.post_url = Some(url);
        state.tasks.spawn(async move { log.close_with(&exchange).await });
        Ok(())
    }

    /// An `initialize` request for any version string.
    pub fn initialize(&self, version: &str) -> Call {
        let capabilities = self.state().client.capabilities.clone();
        let mut message = jsonrpc::envelope(handshake::INITIALIZE, handshake::params(version, capabilities));
        message["id"] = self.next_id();
        Call::json(self, message)
    }

    /// Takes up the session id and capabilities of an answer to `initialize`, and checks the revision.
    pub fn adopt(&self, greeting: Reply) -> Result<(), NotOpened> {
        if let Some(id) = greeting.exchange.head().and_then(|head| head.headers.get(headers::SESSION_ID)) {
            self.target().scrubber.stand_in(&String::from_utf8_lossy(id.as_bytes()), "{session}");
            self.set_header(headers::SESSION_ID, Some(id.clone()).filter(|_| greeting.is_result()));
        }
        if !greeting.is_result() {
            return Err(NotOpened::Refused(Box::new(greeting)));
        }
        let offered = handshake::offered_instead(greeting.result(), self.revision());
        let offered = offered.map(|version| text::clip(version, 40));
        self.remember(greeting);
        if self.revision().has_version_header() && offered.is_none() {
            self.send_version_header();
        }
        offered.map_or(Ok(()), |version| Err(NotOpened::Offered(version)))
    }

    /// Sends `notifications/initialized`.
    pub async fn confirm(&self) -> Reply {
        self.notify(handshake::INITIALIZED, Value::Null).send().head().await
    }

    /// Makes the handshake, or asks a stateless server what it offers.
    pub async fn greet(&self, listens: bool) -> Result<(), NotOpened> {
        if self.revision().is_stateless() {
            return self.discover().await;
        }
        self.adopt(self.initialize(self.revision().as_str()).await)?;
        self.confirm().await;
        if listens {
            self.listen().await;
        }
        Ok(())
    }

    /// Opens the GET stream of Streamable HTTP.
    pub async fn listen(&self) {
        if self.transport() == Transport::Http {
            // Some servers send no headers until they have an event.
            self.http(Method::GET).send().head_within(self.target().limits.grace).await;
        }
    }

    async fn discover(&self) -> Result<(), NotOpened> {
        let discovery = self.ask_for_discovery().await;
        let versions = discovery.result()["supportedVersions"].as_array();
        let mut is_spoken = versions.is_some_and(|versions| versions.contains(&json!(self.revision())));
        if !is_spoken && discovery.message.is_some() {
            // Discovery itself may be the fault. Older servers answer a list too, but without `resultType`.
            let list = self.request(Listing::TOOLS.method, json!({})).within(2 * DISCOVERY_PAUSE).await;
            is_spoken = list.result().get("resultType").is_some();
        }
        if !is_spoken {
            return Err(NotOpened::Refused(Box::new(discovery)));
        }
        self.remember(discovery);
        Ok(())
    }

    /// Older servers may ignore the question, and some die of it only when their next line arrives.
    async fn ask_for_discovery(&self) -> Reply {
        let question = self.request(handshake::DISCOVER, json!({}));
        if self.transport() != Transport::Stdio {
            return question.await;
        }
        let question = question.send();
        let mut ping = None;
        let shown_to_listen = async {
            tokio::time::sleep(DISCOVERY_PAUSE).await;
            ping.insert(self.request("ping", Value::Null).send()).reply().await;
            question.reply_within(2 * DISCOVERY_PAUSE).await
        };
        let reply = tokio::select! {
            biased;
            reply = question.reply() => reply,
            reply = shown_to_listen => reply,
        };
        // A server that was only slow to start answers the ping too. Once the traffic is drained, that would look stray.
        if let Some(ping) = ping.filter(|_| reply.message.is_some()) {
            ping.reply_within(2 * DISCOVERY_PAUSE).await;
        }
        reply
    }

    /// Whether the server agreed on another revision than this session's, or on none.
    pub fn is_off_revision(&self) -> bool {
        let asked = json!(self.revision());
        self.read(|transcript| {
            let mut greetings = transcript.responses().filter(|message| message.answers("initialize"));
            greetings.next().is_some_and(|greeting| {
                let agreed = &greeting["result"]["protocolVersion"];
                transcript.revision.is_stateless() || (agreed.is_string() && *agreed != asked)
            })
        })
    }

    /// Why a stdio server that never answered is gone, if it is.
    pub(crate) async fn death_at_start(&self) -> Option<CannotTest> {
        let process = self.process().filter(|_| self.read(|transcript| transcript.closed == Some(End::Finished)))?;
        let status = process.death().await.unwrap_or_else(|| "it closed its stdout".to_owned());
        let advice = match status.ends_with(": 0") {
            true => "; a stdio server must keep running, and answer on stdout what it reads from stdin".to_owned(),
            false => process.advice_on_variables(self.target()),
        };
        Some(CannotTest(process.explain(&format!("the server died at start ({status}){advice}"))))
    }

    fn remember(&self, greeting: Reply) {
        self.shared.log.with(|transcript| transcript.server_capabilities = greeting.result()["capabilities"].clone());
        self.state().greeting = Some(greeting);
    }

    fn send_version_header(&self) {
        let version = HeaderValue::from_static(self.revision().as_str());
        self.set_header(headers::PROTOCOL_VERSION, Some(version).filter(|_| self.transport() == Transport::Http));
    }
}
