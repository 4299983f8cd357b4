//! Connecting, and agreeing on a revision.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::client::{self, Client};
use super::{Author, Call, Listing, Reply, Session, Shared, State, Wire, headers, meta};
use crate::runner::CLIENTS_ISOLATED;
use crate::server::Server;
use crate::transcript::{End, Log, Transcript};
use crate::wire::http::HttpClient;
use crate::wire::stdio::Pipes;
use crate::{CannotTest, Revision, Transport};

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
    #[error("{} drew {}", .0.exchange.json["method"].as_str().unwrap_or("GET"), .0)]
    Refused(Box<Reply>),
    #[error("the server offered {0} instead")]
    Offered(String),
}

impl Session {
    /// A connection on which nothing has been said. On stdio it launches the server.
    pub(crate) async fn connect(
        server: &Server,
        options: &SessionOptions,
        author: Arc<Author>,
    ) -> Result<Self, NotOpened> {
        if server.is_kept_to_one_client() {
            return Err(CannotTest(format!("the server drops one client for another; fix {CLIENTS_ISOLATED}")).into());
        }
        let (revision, transport, target) = (options.revision, server.transport(), Arc::clone(server.target()));
        let limit = target.limits.max_message_bytes();
        let transcript = Transcript {
            client_capabilities: options.client.capabilities.clone(),
            ..Transcript::new(revision, transport)
        };
        let (server_requests, to_answer) = mpsc::channel(UNANSWERED_SERVER_REQUESTS);
        let log = Arc::new(Log::new(transcript, Arc::clone(&server.budget), server_requests));
        let wire = match server.endpoint() {
            Some(endpoint) => Wire::Http(Arc::new(HttpClient::new(endpoint.clone(), limit))),
            None => Wire::Pipes(Pipes::new(server.launch_on_stdio()?, &log, limit)),
        };
        let state = State {
            headers: server.headers(&options.credential).await?,
            post_url: None,
            greeting: None,
            client: options.client.clone(),
            fence: if revision.is_stateless() { "server/discover" } else { "ping" },
            has_answered: false,
            input_closed: false,
            tasks: JoinSet::new(),
        };
        let shared =
            Shared { target, revision, transport, wire, log, opened_at: Instant::now(), state: Mutex::new(state) };
        let session = Self { shared: Arc::new(shared), author };
        session.state().tasks.spawn(client::serve(Arc::downgrade(&session.shared), to_answer));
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
            let named =
                events.find(|frame| frame.event.as_ref().is_some_and(|e| e.name.as_deref() == Some("endpoint")));
            (named.is_some() || stream.exchange.end().is_some()).then(|| named.cloned())
        };
        let announced = self.wait(self.patience(), find).await.flatten();
        let announced = announced.ok_or_else(|| CannotTest("the event stream sent no `endpoint` event".to_owned()))?;
        let text = String::from_utf8_lossy(&announced.bytes);
        let url = request.url.join(text.trim()).ok().filter(|url| url.origin() == request.url.origin());
        let url = url.ok_or_else(|| {
            let named = self.target().scrubber.excerpt(text.as_bytes(), 200);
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
        let params =
            json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": meta::client_info()});
        let mut message = super::envelope("initialize", params);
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
        // A result that names no version is graded as the one asked for, so that its fault can be reported.
        let offered = greeting.result()["protocolVersion"].as_str().filter(|v| *v != self.revision().as_str());
        let offered = offered.map(|version| crate::text::clip(version, 40));
        self.remember(greeting);
        if self.revision() >= Revision::V2025_06_18 && offered.is_none() {
            self.send_version_header();
        }
        offered.map_or(Ok(()), |version| Err(NotOpened::Offered(version)))
    }

    /// Sends `notifications/initialized`.
    pub async fn confirm(&self) -> Reply {
        self.notify("notifications/initialized", Value::Null).send().head().await
    }

    /// Makes the handshake, or asks a stateless server what it offers.
    pub async fn greet(&self, listens: bool) -> Result<(), NotOpened> {
        if self.revision().is_stateless() {
            return self.discover().await;
        }
        self.adopt(self.initialize(self.revision().as_str()).await)?;
        self.confirm().await;
        if listens && self.transport() == Transport::Http {
            // Some servers send no headers until they have an event.
            self.http(Method::GET).send().head_within(self.target().limits.grace).await;
        }
        Ok(())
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
        let question = self.request("server/discover", json!({}));
        if self.transport() != Transport::Stdio {
            return question.await;
        }
        let question = question.send();
        let shown_to_listen = async {
            tokio::time::sleep(DISCOVERY_PAUSE).await;
            self.request("ping", Value::Null).await;
            question.reply_within(2 * DISCOVERY_PAUSE).await
        };
        tokio::select! {
            biased;
            reply = question.reply() => reply,
            reply = shown_to_listen => reply,
        }
    }

    /// Whether the server agreed on another revision than this session's, or on none.
    pub(crate) fn is_off_revision(&self) -> bool {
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
        Some(CannotTest(process.explain(&format!("the server died at start ({status})"))))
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

impl Server {
    /// The headers that every request with this credential carries.
    pub async fn headers(&self, credential: &Credential) -> Result<HeaderMap, CannotTest> {
        let agent = HeaderValue::from_static(concat!("mcpgrill/", env!("CARGO_PKG_VERSION")));
        let mut headers = HeaderMap::from_iter([(USER_AGENT, agent)]);
        let Some(url) = self.endpoint().map(|endpoint| endpoint.url()) else { return Ok(headers) };
        let token = match credential {
            Credential::None => return Ok(headers),
            Credential::Bearer(token) => Some(token.clone()),
            Credential::Usual => self.fixtures().valid_token(url).await?,
        };
        headers.extend(self.target().header_map().map_err(|error| CannotTest(error.0))?);
        let login = (!url.username().is_empty()).then(|| {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            ("Basic", BASE64_STANDARD.encode(percent_encoding::percent_decode_str(&pair).collect::<Vec<_>>()))
        });
        if let Some((scheme, secret)) = token.map(|token| ("Bearer", token)).or(login) {
            self.target().scrubber.secret(&secret);
            let value = HeaderValue::try_from(format!("{scheme} {secret}"));
            headers.insert(AUTHORIZATION, value.map_err(|_| CannotTest("a token has a line break in it".to_owned()))?);
        }
        Ok(headers)
    }
}
