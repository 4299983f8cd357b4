//! One client of a server. It adds ids, and either the handshake or the per-request `_meta` and headers.

mod answering;
mod backoff;
mod call;
mod listing;
mod opening;
mod pending;
mod reply;
mod traced;
mod working_call;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub use backoff::retry_after;
use bytes::Bytes;
pub use call::Call;
use http::{HeaderMap, HeaderValue, Method};
pub use listing::Pages;
use mcpgrill_protocol::jsonrpc::envelope;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::{Revision, Transport, client, headers};
pub(crate) use opening::{Connection, Peer};
pub use opening::{Credential, NotOpened, SessionOptions};
use parking_lot::{Mutex, MutexGuard};
pub use pending::Pending;
pub use reply::Reply;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use url::Url;

use crate::config::Probe;
use crate::process::Process;
use crate::target::Target;
use crate::transcript::{Log, Message, Seq, Transcript};
use crate::wire::http::HttpClient;
use crate::wire::stdio::Pipes;

/// Each author's ids are its slot plus multiples of this, so they do not depend on what runs beside it.
const AUTHOR_SLOTS: u64 = 1000;
/// How long each step of ending a session may take.
const CLOSING: Duration = Duration::from_secs(1);

/// A handle on one client. Clones share the connection and its transcript.
#[derive(Debug, Clone)]
pub struct Session {
    shared: Arc<Shared>,
    author: Arc<Author>,
}

/// Who sends: a check, or mcpgrill itself.
#[derive(Debug, Default)]
pub struct Author {
    check: &'static str,
    slot: u64,
    sent: AtomicU64,
}

impl Author {
    pub fn check(check: &'static str, position: usize) -> Arc<Self> {
        Arc::new(Self { check, slot: 1 + position as u64 % (AUTHOR_SLOTS - 1), sent: AtomicU64::new(0) })
    }

    pub fn has_sent(&self) -> bool {
        self.sent.load(Ordering::Relaxed) > 0
    }
}

#[derive(Debug)]
struct Shared {
    target: Arc<Target>,
    revision: Revision,
    transport: Transport,
    wire: Wire,
    noop: &'static str,
    log: Arc<Log>,
    opened_at: Instant,
    state: Mutex<State>,
}

#[derive(Debug)]
enum Wire {
    Pipes(Pipes),
    Http(Arc<HttpClient>),
}

#[derive(Debug)]
struct State {
    /// What every HTTP request carries.
    headers: HeaderMap,
    /// Where HTTP+SSE takes its POSTs.
    post_url: Option<Url>,
    greeting: Option<Reply>,
    client: client::Client,

    has_answered: bool,
    input_closed: bool,
    tasks: JoinSet<()>,
}

impl Session {
    pub fn revision(&self) -> Revision {
        self.shared.revision
    }

    pub fn transport(&self) -> Transport {
        self.shared.transport
    }

    pub fn target(&self) -> &Target {
        &self.shared.target
    }

    /// The server's process, on stdio.
    pub fn process(&self) -> Option<&Process> {
        match &self.shared.wire {
            Wire::Pipes(pipes) => Some(&pipes.process),
            Wire::Http(_) => None,
        }
    }

    /// The answer to `initialize` or `server/discover` that opened the session.
    pub fn greeting(&self) -> Option<Reply> {
        self.state().greeting.clone()
    }

    /// What the server declared.
    pub fn capabilities(&self) -> Value {
        self.read(|transcript| transcript.server_capabilities.clone())
    }

    /// The id that a Streamable HTTP server gave the session.
    pub fn session_id(&self) -> Option<HeaderValue> {
        self.state().headers.get(headers::SESSION_ID).cloned()
    }

    /// Sets, or with `None` removes, a header for all later requests.
    pub fn set_header(&self, name: &'static str, value: Option<HeaderValue>) {
        let headers = &mut self.state().headers;
        match value {
            Some(value) => headers.insert(name, value),
            None => headers.remove(name),
        };
    }

    /// Tells the session, and the monitors that read it, what the server lists.
    pub fn set_surface(&self, surface: Arc<Surface>) {
        self.shared.log.with(|transcript| transcript.surface = surface);
    }

    /// A request, which is owed an answer. `null` leaves `params` out.
    pub fn request(&self, method: &str, params: Value) -> Call {
        let mut message = envelope(method, params);
        message["id"] = self.next_id();
        let call = Call::json(self, message);
        if self.revision().is_stateless() { call.stateless(self.state().client.capabilities.clone()) } else { call }
    }

    pub fn notify(&self, method: &str, params: Value) -> Call {
        Call::json(self, envelope(method, params)).unanswered_is_fine()
    }

    /// Calls the probe's tool.
    pub fn call_tool(&self, probe: &Probe) -> Call {
        self.request("tools/call", probe.params())
    }

    pub fn read_resource(&self, uri: &str) -> Call {
        self.request("resources/read", json!({"uri": uri}))
    }

    /// Any JSON as it stands, such as a batch or a response.
    pub fn message(&self, message: Value) -> Call {
        Call::json(self, message).unanswered_is_fine()
    }

    /// Any bytes, marked as broken on purpose. On stdio a line feed follows them.
    pub fn raw(&self, bytes: impl Into<Bytes>) -> Call {
        Call::bytes(self, Method::POST, bytes.into()).broken()
    }

    /// A request with no body, such as GET or DELETE, with the session's headers.
    pub fn http(&self, method: Method) -> Call {
        Call::bytes(self, method, Bytes::new())
    }

    /// A cheap request that any live server answers. It shows that the server has read all that came before.
    pub fn noop(&self) -> Call {
        self.request(self.noop_method(), Value::Null)
    }

    pub fn noop_method(&self) -> &'static str {
        self.shared.noop
    }

    pub fn next_id(&self) -> Value {
        let count = 1 + self.author.sent.fetch_add(1, Ordering::Relaxed);
        json!(count * AUTHOR_SLOTS + self.author.slot)
    }

    /// Looks at the transcript so far. `look` must not use the session.
    pub fn read<T>(&self, look: impl FnOnce(&Transcript) -> T) -> T {
        self.shared.log.with(|transcript| look(transcript))
    }

    /// Hands over the traffic so far and forgets it, which keeps a long run's memory flat.
    pub fn drain(&self) -> Transcript {
        self.shared.log.drain()
    }

    /// The present position in the transcript.
    pub fn mark(&self) -> Seq {
        self.shared.log.last_seq()
    }

    /// Waits up to `timeout` for `find` to give something. `find` must not use the session.
    pub async fn wait<T>(&self, timeout: Duration, find: impl FnMut(&Transcript) -> Option<T>) -> Option<T> {
        self.shared.log.wait(Instant::now() + timeout, find).await
    }

    /// Waits up to `timeout` for a message after `mark` that is `wanted`.
    pub async fn message_after(
        &self,
        mut mark: Seq,
        timeout: Duration,
        wanted: impl Fn(&Message) -> bool,
    ) -> Option<Message> {
        let find = |transcript: &Transcript| {
            let unseen = transcript.messages_after(mark);
            mark = unseen.last().map_or(mark, |message| message.frame.seq);
            let found = unseen.iter().find(|message| wanted(message)).cloned();
            (found.is_some() || transcript.closed.is_some()).then_some(found)
        };
        self.wait(timeout, find).await.flatten()
    }

    /// Gives the server every chance to send what it was going to: a no-op, then the grace period.
    pub async fn settle(&self) -> Reply {
        let noop = self.noop().await;
        tokio::time::sleep(self.target().limits.grace).await;
        noop
    }

    /// Closes a stdio server's input, after which its exit is no fault.
    pub fn close_input(&self) {
        if let Wire::Pipes(pipes) = &self.shared.wire {
            self.state().input_closed = true;
            pipes.close_input();
        }
    }

    /// Whether a stdio server that had been answering closed its output unasked.
    pub fn has_died(&self) -> bool {
        let is_closed = self.read(|transcript| transcript.closed == Some(crate::transcript::End::Finished));
        let state = self.state();
        self.process().is_some() && is_closed && state.has_answered && !state.input_closed
    }

    /// Ends the session, and a stdio server with it. The transcript stays readable.
    pub async fn close(&self) {
        let has_session = self.transport() == Transport::Http && self.session_id().is_some();
        if has_session && !self.read(|transcript| transcript.server_lost) {
            // A DELETE that overtakes a message which the server has only queued kills some servers.
            if self.read(|transcript| transcript.exchanges.last().is_some_and(|sent| sent.status() == Some(202))) {
                self.noop().without_backoff().within(CLOSING).await;
            }
            self.http(Method::DELETE).within(CLOSING).await;
            self.set_header(headers::SESSION_ID, None);
        }
        self.shared.log.hang_up();
        self.state().tasks.abort_all();
        if let Some(process) = self.process() {
            self.close_input();
            process.stop().await;
        }
    }

    /// Notes that the server died or hung, so that monitors do not report it again.
    pub fn mark_server_lost(&self) {
        self.shared.log.with(|transcript| transcript.server_lost = true);
    }

    pub(crate) fn written_by(&self, author: &Arc<Author>) -> Self {
        Self { shared: Arc::clone(&self.shared), author: Arc::clone(author) }
    }

    /// How long an answer may take. A stdio server's first one includes its start.
    fn timeout(&self) -> Duration {
        let limits = &self.target().limits;
        let is_starting = self.process().is_some() && !self.state().has_answered;
        let left_to_start = limits.startup_timeout.saturating_sub(self.shared.opened_at.elapsed());
        if is_starting { left_to_start.max(limits.timeout) } else { limits.timeout }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock()
    }
}
