//! Reading along with all the conversations that pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use mcpgrill_core::check::{Check, Monitors, Setting};
use mcpgrill_core::report::{CheckResult, Kind, Report};
use mcpgrill_core::target::Target;
use mcpgrill_core::transcript::{Budget, Exchange, HttpRequest, Message, Request, Transcript};
use mcpgrill_protocol::framing::sse::EventFields;
use mcpgrill_protocol::handshake::{DISCOVER, INITIALIZE};
use mcpgrill_protocol::surface::{Surface, Tool};
use mcpgrill_protocol::{Revision, Transport, meta};
use serde_json::Value;

use crate::conversation::Conversation;
use crate::figures::{Figures, MOST_NAMES, entry};
use crate::script::Seen;

/// Most clients leave without a word, so beyond this many the one that has been quiet longest is forgotten.
const MOST_CONVERSATIONS: usize = 256;

/// Names a conversation.
pub(crate) type Key = u64;

#[derive(Debug)]
pub struct Recorder {
    pub(crate) target: Arc<Target>,
    report: Report,
    checks: Vec<&'static Check>,
    monitors: BTreeMap<(Revision, Transport), Monitors>,
    pub(crate) conversations: BTreeMap<Key, Conversation>,
    next_key: Key,
    budget: Arc<Budget>,
    /// The server as its answers have shown it so far.
    surface: Arc<Surface>,
    /// What the latest handshake declared, for a server that gives no session to look it up by.
    client_capabilities: Value,
    /// Those in the client's headers that the scrubber has been taught.
    pub(crate) credentials: BTreeSet<String>,
    pub(crate) figures: Figures,
    seen: Vec<Seen>,
}

impl Recorder {
    /// Those of `checks` that only watch are shown the traffic.
    pub fn new(target: Arc<Target>, checks: Vec<&'static Check>) -> Self {
        Self {
            report: target.begin_report(Kind::Record),
            checks,
            monitors: BTreeMap::new(),
            conversations: BTreeMap::new(),
            next_key: 0,
            budget: Arc::new(Budget::new(target.limits.max_message_bytes())),
            surface: Arc::default(),
            client_capabilities: Value::Null,
            credentials: BTreeSet::new(),
            figures: Figures::default(),
            seen: Vec::new(),
            target,
        }
    }

    /// What has passed since it was last asked. Asking often keeps memory flat.
    pub fn take_seen(&mut self) -> Vec<Seen> {
        std::mem::take(&mut self.seen)
    }

    pub fn finish(&mut self) -> Report {
        Vec::from_iter(self.conversations.keys().copied()).into_iter().for_each(|key| self.close(key));
        let mut report = self.report.clone();
        for (&(revision, transport), monitors) in &self.monitors {
            let seen = monitors.results(&Setting { target: &self.target, revision, transport });
            report.results.extend(seen.into_iter().filter(CheckResult::is_tested));
            report.transport = transport;
        }
        report.revisions = Vec::from_iter(BTreeSet::from_iter(self.monitors.keys().map(|(revision, _)| *revision)));
        if report.results.is_empty() {
            report.obstacles.push("no client and server agreed on a revision while it recorded".to_owned());
        }
        report.surface = Some(Surface::clone(&self.surface));
        report.traffic = Some(self.figures.report(&self.target.scrubber));
        self.target.finish_report(&mut report);
        report
    }

    pub(crate) fn obstacle(&mut self, obstacle: String) {
        self.report.obstacles.push(obstacle);
    }

    /// Notes that something passed unread, in this conversation or with no `key` in the only one.
    pub(crate) fn skip(&mut self, key: Option<Key>, cause: impl std::fmt::Display) {
        self.figures.notes.insert(format!("some traffic was passed on but not recorded: {cause}"));
        let gapped = self.conversations.iter_mut().filter(|(own, _)| key.is_none_or(|key| key == **own));
        gapped.for_each(|(_, conversation)| conversation.is_watched = false);
    }

    /// Without a `revision`, it is watched only once its messages have shown one.
    pub(crate) fn open(&mut self, transport: Transport, revision: Option<Revision>) -> Key {
        if self.conversations.len() >= MOST_CONVERSATIONS {
            let quietest = self.conversations.iter().min_by_key(|(_, it)| it.last_used).map(|(key, _)| *key);
            quietest.into_iter().for_each(|key| self.close(key));
        }
        let blank = Transcript {
            client_capabilities: self.client_capabilities.clone(),
            server_capabilities: self.surface.capabilities.clone(),
            ..Transcript::new(revision.unwrap_or(Revision::NEWEST_HANDSHAKE), transport)
        };
        self.next_key += 1;
        self.conversations
            .insert(self.next_key, Conversation::new(blank, Arc::clone(&self.budget), revision.is_some()));
        self.next_key
    }

    pub(crate) fn close(&mut self, key: Key) {
        self.flush(key);
        self.conversations.remove(&key);
    }

    pub(crate) fn sent(&mut self, key: Key, bytes: Bytes, http: Option<HttpRequest>) -> Option<Arc<Exchange>> {
        let conversation = self.conversations.get_mut(&key)?;
        if conversation.grows_heavy(bytes.len()) {
            self.flush(key);
        }
        let conversation = self.conversations.get_mut(&key)?;
        let (exchange, requests) = conversation.tap.sent(bytes, http);
        self.seen.extend(exchange.json.get("result").cloned().map(Seen::Answer));
        for request in &requests {
            conversation.remember(request);
            self.figures.traffic.requests += u64::from(request.get("id").is_some());
            let params = &request["params"];
            let answers = params["inputResponses"].as_object().into_iter().flatten();
            self.seen.extend(answers.map(|(_, answer)| Seen::Answer(answer.clone())));
            let is_retry = params.get("inputResponses").or(params.get("requestState")).is_some();
            match request.method() {
                Some("tools/call") if !is_retry => self.figures.call(params),
                Some(INITIALIZE) => {
                    self.figures.traffic.handshakes += 1;
                    self.client_capabilities = params["capabilities"].clone();
                    // A client that fell back from a stateless revision has sent what this one does not know.
                    conversation.tap.drain(|sent| sent.seq == exchange.seq);
                    conversation.tap.with(|it| it.client_capabilities = params["capabilities"].clone());
                    conversation.is_watched = false;
                }
                _ => {}
            }
        }
        Some(exchange)
    }

    pub(crate) fn received(
        &mut self,
        key: Key,
        bytes: Bytes,
        event: Option<EventFields>,
        stream: Option<&Arc<Exchange>>,
    ) {
        let Some(conversation) = self.conversations.get_mut(&key) else { return };
        let is_heavy = conversation.grows_heavy(bytes.len());
        for message in conversation.tap.received(bytes, event, stream) {
            if let Some(code) = message.error_code() {
                *entry(&mut self.figures.traffic.errors, &code.to_string()) += 1;
            }
            let mut is_first =
                |request: &&Request| self.conversations.get_mut(&key).is_some_and(|it| it.settle(request));
            if let Some(request) = message.request.as_ref().filter(&mut is_first) {
                self.answered(key, request, &message);
            }
        }
        if is_heavy {
            self.flush(key);
        }
    }

    fn answered(&mut self, key: Key, request: &Request, response: &Message) {
        let (result, sent) = (&response["result"], request.exchange.at);
        if result.is_object() {
            self.learn(key, request, result);
        }
        if result["resultType"] == "input_required" {
            return;
        }
        if request.method() == Some("tools/call") {
            self.figures.answer(&request["params"], result, response.frame.at.saturating_duration_since(sent));
        }
        self.seen.push(Seen::Call(response.clone()));
    }

    /// Takes from a result what it tells of the server, and of the revision in use.
    fn learn(&mut self, key: Key, request: &Request, result: &Value) {
        let stateless = request.meta(meta::PROTOCOL_VERSION).as_str().filter(|_| result.get("resultType").is_some());
        let agreed = if request.method() == Some(INITIALIZE) { result["protocolVersion"].as_str() } else { stateless };
        let is_greeting = agreed.is_some() && matches!(request.method(), Some(INITIALIZE | DISCOVER));
        if is_greeting {
            self.figures.traffic.handshakes += u64::from(stateless.is_some());
            self.figures.traffic.handshakes_succeeded += 1;
            let surface = Arc::make_mut(&mut self.surface);
            surface.server = result.get("serverInfo").unwrap_or(&result["_meta"][meta::SERVER_INFO]).clone();
            surface.capabilities = result["capabilities"].clone();
        }
        if let (Some(agreed), Some(conversation)) = (agreed, self.conversations.get_mut(&key)) {
            *entry(&mut self.figures.traffic.revisions, agreed) += u64::from(is_greeting);
            let revision = agreed.parse().ok();
            conversation.tap.with(|transcript| {
                let is_news = revision.is_some_and(|revision| revision != transcript.revision);
                conversation.is_watched |= revision.is_some() && (is_greeting || is_news);
                transcript.revision = revision.unwrap_or(transcript.revision);
                transcript.server_capabilities = self.surface.capabilities.clone();
            });
        }
        for tool in result["tools"].as_array().filter(|_| request.method() == Some("tools/list")).into_iter().flatten()
        {
            let (tool, known) = (Tool(tool.clone()), &self.surface.tools);
            if known.len() < MOST_NAMES && !known.contains(&tool) {
                self.figures.learn(&tool);
                let known = &mut Arc::make_mut(&mut self.surface).tools;
                known.retain(|other| other.name() != tool.name());
                known.push(tool);
            }
        }
    }

    fn flush(&mut self, key: Key) {
        let Some(conversation) = self.conversations.get_mut(&key) else { return };
        let setting = conversation.tap.with(|transcript| (transcript.revision, transcript.transport));
        let mut unused = Monitors::new([]);
        let monitors = match conversation.is_watched {
            true => self.monitors.entry(setting).or_insert_with(|| Monitors::new(self.checks.iter().copied())),
            false => &mut unused,
        };
        conversation.flush(monitors, &self.surface);
    }
}
