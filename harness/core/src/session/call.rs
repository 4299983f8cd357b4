//! Something about to be sent. Await it for the reply, or `send` it and wait later.

use std::future::IntoFuture;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderName, HeaderValue, Method};
use mcpgrill_protocol::{Transport, client, handshake, headers, meta};
use serde_json::{Value, json};
use url::{Position, Url};

use super::{Pending, Reply, Session, Wire, backoff};
use crate::transcript::{Exchange, HttpRequest};

#[derive(Debug, Clone)]
#[must_use = "nothing is sent until the call is awaited or sent"]
pub struct Call {
    pub(super) session: Session,
    verb: Method,
    /// The JSON to send, unless there are `bytes`.
    pub(super) json: Value,
    bytes: Option<Bytes>,
    header_changes: Vec<(String, Option<Vec<u8>>)>,
    url: Option<Url>,
    cuts: Vec<usize>,
    broken: bool,
    answer_owed: bool,
    timeout: Option<Duration>,
    backs_off: bool,
    gives_input: bool,
}

impl Call {
    pub(super) fn json(session: &Session, json: Value) -> Self {
        Self {
            session: session.clone(),
            verb: Method::POST,
            json,
            bytes: None,
            header_changes: Vec::new(),
            url: None,
            cuts: Vec::new(),
            broken: false,
            answer_owed: true,
            timeout: None,
            backs_off: true,
            gives_input: true,
        }
    }

    pub(super) fn bytes(session: &Session, verb: Method, bytes: Bytes) -> Self {
        let json = serde_json::from_slice(&bytes).unwrap_or_default();
        Self { verb, bytes: Some(bytes), ..Self::json(session, json) }.unanswered_is_fine()
    }

    pub(super) fn stateless(mut self, capabilities: Value) -> Self {
        for (key, value) in meta::per_request(self.session.revision(), capabilities) {
            if self.json["params"]["_meta"].get(key).is_none() {
                self = self.meta(key, value);
            }
        }
        self
    }

    /// The message as it now stands, for building a batch or a broken variant.
    pub fn to_json(&self) -> Value {
        self.json.clone()
    }

    /// Changes the message in any way. Mirrored headers follow the change.
    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.json);
        self
    }

    pub fn id(self, id: Value) -> Self {
        self.edit(|message| message["id"] = id)
    }

    /// Sets a member of `params._meta`, unless `params` or `_meta` has been made something other than an object.
    pub fn meta(self, key: &str, value: Value) -> Self {
        let can_hold = |value: &Value| value.is_null() || value.is_object();
        let fits = [&self.json, &self.json["params"], &self.json["params"]["_meta"]].into_iter().all(can_hold);
        if fits { self.edit(|message| message["params"]["_meta"][key] = value) } else { self }
    }

    pub fn without_meta(self, key: &str) -> Self {
        self.edit(|message| {
            message.pointer_mut("/params/_meta").and_then(Value::as_object_mut).map(|meta| meta.remove(key));
        })
    }

    /// Asks for progress, with the request's id as the token.
    pub fn with_progress(self) -> Self {
        let token = json!(format!("progress-{}", self.json["id"]));
        self.meta(meta::PROGRESS_TOKEN, token)
    }

    /// Sends these bytes as the body, with the headers that the message would have had.
    pub fn body(self, bytes: impl Into<Bytes>) -> Self {
        Self { bytes: Some(bytes.into()), ..self }
    }

    /// Sets a header. It has no effect on stdio.
    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.header_changes.push((name.to_owned(), Some(value.as_ref().to_vec())));
        self
    }

    pub fn without_header(mut self, name: &str) -> Self {
        self.header_changes.push((name.to_owned(), None));
        self
    }

    /// Uses the path and query of `url`. The request still goes to the target's own origin.
    pub fn at(self, url: Url) -> Self {
        Self { url: Some(url), ..self }
    }

    /// Writes the bytes in pieces, cut at these ascending offsets.
    pub fn cut_at(self, offsets: impl IntoIterator<Item = usize>) -> Self {
        Self { cuts: offsets.into_iter().collect(), ..self }
    }

    /// Tells monitors that this breaks a client's duty on purpose.
    pub fn broken(self) -> Self {
        Self { broken: true, ..self }
    }

    /// Silence is then shown by a no-op and the grace period, without waiting for the time-out.
    pub fn unanswered_is_fine(self) -> Self {
        Self { answer_owed: false, ..self }
    }

    /// Replaces the target's time-out.
    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Returns a rate limit's refusal, where the default is to wait and try again.
    pub fn without_backoff(self) -> Self {
        Self { backs_off: false, ..self }
    }

    /// Returns an `input_required` result, where the default is to give the input and try again.
    pub fn one_round(self) -> Self {
        Self { gives_input: false, ..self }
    }

    /// The request as HTTP/1.1 bytes, for a check that writes to a socket itself. `None` on stdio.
    pub fn to_http_bytes(&self) -> Option<Vec<u8>> {
        let (HttpRequest { method, url, headers }, body) = (self.http_request()?, self.payload());
        let (path, host) =
            (&url[Position::BeforePath..Position::AfterQuery], &url[Position::BeforeHost..Position::AfterPort]);
        let start = format!("{method} {path} HTTP/1.1\r\nhost: {host}\r\ncontent-length: {}\r\n", body.len());
        let lines = headers.iter().flat_map(|(name, value)| [name.as_ref(), b": ".as_slice(), value.as_ref(), b"\r\n"]);
        Some(
            [start.as_bytes()].into_iter().chain(lines).chain([b"\r\n".as_slice(), &body]).flatten().copied().collect(),
        )
    }

    /// Sends it once, without waiting.
    pub fn send(self) -> Pending {
        let session = &self.session;
        let exchange = Exchange {
            seq: 0,
            at: Instant::now(),
            bytes: self.payload(),
            http: self.http_request(),
            json: self.json,
            broken: self.broken,
            author: session.author.check,
            head: OnceLock::new(),
            end: OnceLock::new(),
        };
        if !self.answer_owed {
            session.author.sent.fetch_add(1, Ordering::Relaxed);
        }
        let log = Arc::clone(&session.shared.log);
        let exchange = log.record_send(exchange, self.answer_owed);
        let transfer = match &session.shared.wire {
            Wire::Pipes(pipes) => {
                pipes.write([&exchange.bytes[..], b"\n"].concat().into(), &self.cuts);
                None
            }
            Wire::Http(client) => {
                let (client, exchange) = (Arc::clone(client), Arc::clone(&exchange));
                let tasks = &mut session.state().tasks;
                while tasks.try_join_next().is_some() {}
                Some(tasks.spawn(async move {
                    let end = client.perform(&exchange, &self.cuts, &log).await;
                    log.record_end(&exchange, end);
                }))
            }
        };
        let timeout = self.timeout.unwrap_or_else(|| session.timeout());
        let is_noop = exchange.json["method"] == session.noop_method();
        let stall = session.shared.log.budget().stalls.awaiting(&exchange).filter(|_| !is_noop);
        Pending { session: self.session, exchange, transfer, answer_owed: self.answer_owed, timeout, stall }
    }

    /// Whether it goes out as its JSON says, and as a client should send it.
    pub(super) fn is_sound(&self) -> bool {
        !self.broken && self.bytes.is_none() && self.cuts.is_empty()
    }

    fn payload(&self) -> Bytes {
        self.bytes.clone().unwrap_or_else(|| self.json.to_string().into())
    }

    fn http_request(&self) -> Option<HttpRequest> {
        let Wire::Http(client) = &self.session.shared.wire else { return None };
        let (mut headers, post_url) = {
            let state = self.session.state();
            (state.headers.clone(), state.post_url.clone().filter(|_| self.verb == Method::POST))
        };
        headers.extend(headers::usual(&self.verb));
        if self.session.revision().is_stateless() && self.session.transport() == Transport::Http {
            headers.extend(self.session.read(|transcript| headers::mirrored(&self.json, &transcript.surface)));
        }
        for (name, value) in &self.header_changes {
            let Ok(name) = HeaderName::try_from(name) else { continue };
            match value.as_deref().and_then(|value| HeaderValue::from_bytes(value).ok()) {
                Some(value) => headers.insert(name, value),
                None => headers.remove(name),
            };
        }
        let url = self.url.clone().or(post_url).unwrap_or_else(|| client.endpoint.url().clone());
        Some(HttpRequest { method: self.verb.clone(), url, headers })
    }

    /// The same request under a new id.
    pub(super) fn again(&self) -> Self {
        let has_own_id = self.json.get("id").is_some() && self.bytes.is_none();
        if has_own_id { self.clone().id(self.session.next_id()) } else { self.clone() }
    }

    async fn run(mut self) -> Reply {
        let (mut waits, mut rounds) = (backoff::Waits::default(), 0);
        loop {
            let (call, span) = self.clone().traced();
            let reply = call.send().reply().await;
            span.into_iter().for_each(|span| span.end(reply.error_type()));
            if self.backs_off
                && let Some(pause) = waits.after(&reply)
            {
                tokio::time::sleep(pause).await;
                self = self.again();
            } else if self.gives_input
                && rounds < client::MAX_ROUNDS
                && let Some(retry) = self.with_input_for(&reply)
            {
                rounds += 1;
                self = retry;
            } else {
                // A server may cap its sessions, which costs only the checks that need one more.
                if self.backs_off && reply.is_throttled() && self.json["method"] != handshake::INITIALIZE {
                    self.session.shared.log.budget().unread.note(backoff::SPENT);
                }
                return reply;
            }
        }
    }
}

impl IntoFuture for Call {
    type Output = Reply;
    type IntoFuture = BoxFuture<'static, Reply>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}
