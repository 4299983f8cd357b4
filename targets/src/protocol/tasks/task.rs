//! One task: its work, its status and its result.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::call::Call;
use crate::orders::tool;
use crate::peer::{Outbox, Peer};
use crate::production::Caller;
use crate::rpc;
use crate::rpc::{Answer, Error};

pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
const LONGEST_TTL_MS: u64 = 60_000;
const POLL_INTERVAL_MS: u64 = 100;

#[derive(Debug)]
pub struct Task {
    pub id: String,
    pub caller: Arc<Caller>,
    /// On an open server the session is all that tells callers apart.
    session_id: Option<String>,
    created: Timestamp,
    ttl_ms: u64,
    stopped: CancellationToken,
    state: watch::Sender<State>,
}

#[derive(Debug)]
struct State {
    status: &'static str,
    updated: Timestamp,
    /// Set once, when the status becomes terminal.
    answer: Option<Answer>,
    /// Requests for the client, kept until it calls `tasks/result`.
    questions: Vec<Value>,
}

impl Task {
    pub(super) fn new(call: &Call) -> Self {
        let now = Timestamp::now();
        let session_id = call.peer.state().session_id.clone();
        Self {
            id: format!("{:032x}", rand::random::<u128>()),
            caller: Arc::clone(&call.caller),
            session_id,
            created: now,
            ttl_ms: call.params()["task"]["ttl"].as_u64().unwrap_or(LONGEST_TTL_MS).min(LONGEST_TTL_MS),
            stopped: call.peer.gone.child_token(),
            state: watch::Sender::new(State { status: "working", updated: now, answer: None, questions: Vec::new() }),
        }
    }

    pub(super) fn belongs_to(&self, call: &Call) -> bool {
        let (owner, caller) = (&self.caller, &call.caller);
        let is_known = !caller.subject.is_empty() || self.session_id == call.peer.state().session_id;
        is_known && owner.subject == caller.subject && owner.tenant == caller.tenant
    }

    pub fn has_ended(&self) -> bool {
        self.state.borrow().answer.is_some()
    }

    pub(super) fn has_expired(&self) -> bool {
        self.has_ended() && self.created + Duration::from_millis(self.ttl_ms) < Timestamp::now()
    }

    pub fn describe(&self) -> Value {
        let state = self.state.borrow();
        let mut task = json!({
            "taskId": self.id,
            "status": state.status,
            "createdAt": self.created.to_string(),
            "lastUpdatedAt": state.updated.to_string(),
            "ttl": self.ttl_ms,
            "pollInterval": POLL_INTERVAL_MS,
        });
        match &state.answer {
            Some(Err(error)) => task["statusMessage"] = json!(error.message),
            Some(Ok(result)) if state.status == "failed" => {
                task["statusMessage"] = result["content"][0]["text"].clone()
            }
            _ => {}
        }
        task
    }

    /// Runs the tool apart from the request, whose stream can then end.
    pub(super) fn start(self: Arc<Self>, call: &Call) {
        let (outbox, outgoing) = Outbox::new();
        let mut call = Call { outbox, ..call.clone() };
        self.relate(&mut call.message["params"]);
        tokio::spawn(async move { self.work(&call, outgoing).await });
    }

    async fn work(&self, call: &Call, mut outgoing: UnboundedReceiver<Value>) {
        let mut work = std::pin::pin!(tool::call(call));
        let answer = loop {
            tokio::select! {
                biased;
                () = self.stopped.cancelled() => return drop(self.cancel()),
                Some(message) = outgoing.recv() => self.relay(&call.peer, message),
                answer = &mut work => break answer,
            }
        };
        // Progress must not trail the terminal status.
        while let Ok(message) = outgoing.try_recv() {
            self.relay(&call.peer, message);
        }
        let has_succeeded = answer.as_ref().is_ok_and(|result| result["isError"] != true);
        if self.move_to(if has_succeeded { "completed" } else { "failed" }, Some(answer)) {
            call.peer.push(rpc::notification("notifications/tasks/status", self.describe()));
        }
    }

    fn relay(&self, peer: &Peer, mut message: Value) {
        self.relate(&mut message["params"]);
        if message.get("id").is_some() {
            self.state.send_modify(|state| state.questions.push(message));
        } else {
            peer.push(message);
        }
    }

    /// Waits for the end, and meanwhile passes the task's questions to `outbox`.
    pub async fn result(&self, outbox: &Outbox) -> Answer {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(answer) = changes.borrow_and_update().answer.clone() {
                let mut result = answer?;
                self.relate(&mut result);
                return Ok(result);
            }
            self.state.send_if_modified(|state| {
                state.questions.drain(..).for_each(|question| outbox.send(question));
                false
            });
            changes.changed().await.map_err(|_| Error::internal("The task is gone"))?;
        }
    }

    pub(super) fn cancel(&self) -> Answer {
        if !self.move_to("cancelled", Some(Err(Error::invalid_params("The task was cancelled")))) {
            return Err(Error::invalid_params("The task has ended already"));
        }
        self.stopped.cancel();
        Ok(self.describe())
    }

    /// Changes the status, unless the task has ended.
    fn move_to(&self, status: &'static str, answer: Option<Answer>) -> bool {
        self.state.send_if_modified(|state| {
            let is_running = state.answer.is_none();
            if is_running {
                (state.status, state.updated, state.answer) = (status, Timestamp::now(), answer);
            }
            is_running
        })
    }

    fn relate(&self, holder: &mut Value) {
        holder["_meta"][RELATED_TASK] = json!({"taskId": self.id});
    }
}

/// While it lives, the task that a call runs in shows `input_required`.
#[derive(Debug)]
pub struct Waiting(Arc<Task>);

impl Waiting {
    pub fn on_client(call: &Call) -> Option<Self> {
        let id = call.meta(RELATED_TASK)["taskId"].as_str()?;
        let task = super::owned(call).find(|task| task.id == id)?;
        task.move_to("input_required", None);
        Some(Self(task))
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.move_to("working", None);
    }
}
