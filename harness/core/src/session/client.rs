//! Playing the client's side: answering the server's requests, and giving input that a result asks for.

use std::sync::{Arc, Weak};

use serde_json::{Map, Value, json};
use tokio::sync::mpsc;

use super::{Call, Reply, Session, Shared};
use crate::transcript::Message;
use crate::{Revision, marker, sample};

/// How often one request is retried with the input that it asked for.
pub(super) const MAX_ROUNDS: usize = 5;
/// The one root offered: a folder that does not exist, so that it opens nothing to the server.
pub const ROOT_URI: &str = "file:///mcpgrill-root.invalid";

/// The result for one of the server's requests, or `None` to leave it unanswered.
pub type Answerer = fn(&Value) -> Option<Value>;

#[derive(Debug, Clone)]
pub struct Client {
    pub capabilities: Value,
    pub answer: Answerer,
}

impl Default for Client {
    /// Declares nothing.
    fn default() -> Self {
        Self { capabilities: json!({}), answer: declining }
    }
}

impl Client {
    /// Declares roots, sampling and elicitation, as far as the revision has them.
    pub fn capable(revision: Revision, answer: Answerer) -> Self {
        let mut capabilities = json!({"roots": {}, "sampling": {}});
        if !revision.is_stateless() {
            capabilities["roots"]["listChanged"] = json!(true);
        }
        if revision >= Revision::V2025_11_25 {
            capabilities["sampling"] = json!({"tools": {}, "context": {}});
            capabilities["elicitation"] = json!({"form": {}, "url": {}});
        } else if revision >= Revision::V2025_06_18 {
            capabilities["elicitation"] = json!({});
        }
        Self { capabilities, answer }
    }
}

/// Answers everything, and declines what the user would be asked.
pub fn declining(request: &Value) -> Option<Value> {
    Some(match request["method"].as_str()? {
        "roots/list" => json!({"roots": [{"uri": ROOT_URI, "name": "mcpgrill"}]}),
        "sampling/createMessage" => json!({
            "role": "assistant",
            "content": {"type": "text", "text": "A fixed answer from mcpgrill."},
            "model": "mcpgrill",
            "stopReason": "endTurn",
        }),
        "elicitation/create" => json!({"action": "decline"}),
        _ => json!({}),
    })
}

/// Fills in forms with plain valid values, and has the model use a tool that it is offered. It declines a URL.
pub fn accepting(request: &Value) -> Option<Value> {
    let form = plain_value(&request["params"]["requestedSchema"]);
    let accepted = form.map(|form| json!({"action": "accept", "content": form}));
    accepted.or_else(|| tool_uses(&request["params"])).or_else(|| declining(request))
}

fn plain_value(schema: &Value) -> Option<Value> {
    let value = sample::value_for(schema).filter(Value::is_object)?;
    Some(marker::fill(&value, marker::PLACEHOLDER, "mcpgrill"))
}

/// Two uses of the first tool, since a server may answer only one. A later turn gets none, which ends the loop.
fn tool_uses(params: &Value) -> Option<Value> {
    let is_first_turn = params["messages"].as_array()?.iter().all(|message| message["role"] == "user");
    let tool = params["tools"].get(0).filter(|_| is_first_turn && params["toolChoice"]["mode"] != "none")?;
    let input = plain_value(&tool["inputSchema"])?;
    let uses = ["use-1", "use-2"].map(|id| json!({"type": "tool_use", "id": id, "name": tool["name"], "input": input}));
    Some(json!({"role": "assistant", "content": uses, "model": "mcpgrill", "stopReason": "toolUse"}))
}

/// Dismisses what the user would be asked.
pub fn cancelling(request: &Value) -> Option<Value> {
    if request["method"] == "elicitation/create" { Some(json!({"action": "cancel"})) } else { declining(request) }
}

/// Answers only ping.
pub fn silent(request: &Value) -> Option<Value> {
    (request["method"] == "ping").then(|| json!({}))
}

impl Session {
    /// Changes how the server's requests are answered, for every handle on this session.
    pub fn answer_with(&self, answer: Answerer) {
        self.state().client.answer = answer;
    }

    /// Answers one of the server's requests. Each is offered here as it arrives, so this is for one that was held back.
    pub fn respond(&self, request: &Value) {
        let known = ["ping", "roots/list", "sampling/createMessage", "elicitation/create"];
        let Client { capabilities, answer } = self.state().client.clone();
        let is_known = |method: &str| {
            known.contains(&method) || (method.starts_with("tasks/") && capabilities.get("tasks").is_some())
        };
        let (member, value) = match answer(request) {
            _ if !request["method"].as_str().is_some_and(is_known) => {
                ("error", json!({"code": -32601, "message": "Method not found"}))
            }
            Some(result) => ("result", result),
            None => return,
        };
        // Sent like a request that is owed an answer, so that no stray error is taken to be about it.
        Call::json(self, json!({"jsonrpc": "2.0", "id": request["id"], member: value})).send();
    }
}

pub(super) async fn serve(session: Weak<Shared>, mut requests: mpsc::Receiver<Message>) {
    while let Some(request) = requests.recv().await {
        let Some(shared) = session.upgrade() else { return };
        // A stateless client may not send responses.
        if !shared.revision.is_stateless() {
            Session { shared, author: Arc::default() }.respond(&request);
        }
    }
}

impl Call {
    /// As [`Self::answering`], with the session's own answers.
    pub(super) fn with_input_for(&self, reply: &Reply) -> Option<Self> {
        let answer = self.session.state().client.answer;
        self.answering(reply, answer)
    }

    /// The retry that gives what an `input_required` reply asks for. `None` if `answer` leaves any unanswered.
    pub fn answering(&self, reply: &Reply, answer: Answerer) -> Option<Self> {
        if !reply.needs_input() || !self.json["params"].is_object() {
            return None;
        }
        let asked = reply.result()["inputRequests"].as_object().into_iter().flatten();
        let responses: Map<_, _> = asked.map(|(key, ask)| Some((key.clone(), answer(ask)?))).collect::<Option<_>>()?;
        Some(self.again().edit(|message| {
            let Some(params) = message["params"].as_object_mut() else { return };
            params.retain(|key, _| key != "inputResponses" && key != "requestState");
            params.extend(reply.result().get("requestState").map(|state| ("requestState".to_owned(), state.clone())));
            params.extend((!responses.is_empty()).then(|| ("inputResponses".to_owned(), responses.into())));
        }))
    }
}
