//! Playing the client's side: answering the server's requests, and giving input that a result asks for.

mod answers;

use serde_json::{Value, json};
use smart_default::SmartDefault;

pub use self::answers::Answers;
use crate::generate::sample;
use crate::jsonrpc::METHOD_NOT_FOUND;
use crate::{Revision, marker};

/// How often one request is retried with the input that it asked for.
pub const MAX_ROUNDS: usize = 5;
/// The one root offered: a folder that does not exist, so that it opens nothing to the server.
pub const ROOT_URI: &str = "file:///mcpgrill-root.invalid";

/// The result for one of the server's requests, or `None` to leave it unanswered.
pub type Answerer = fn(&Value) -> Option<Value>;

/// By default it declares nothing.
#[derive(Debug, Clone, SmartDefault)]
pub struct Client {
    #[default(json!({}))]
    pub capabilities: Value,
    #[default(declining)]
    pub answer: Answerer,
    /// They come before those of `answer`.
    pub scripted: Answers,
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
        Self { capabilities, answer, ..Self::default() }
    }

    /// The result for one of the server's requests, unless it is to stay unanswered.
    pub fn result_for(&self, request: &Value) -> Option<Value> {
        self.scripted.to(request).or_else(|| (self.answer)(request))
    }

    /// The response to one of the server's requests, unless it is to stay unanswered.
    pub fn respond(&self, request: &Value) -> Option<Value> {
        let known = ["ping", "roots/list", "sampling/createMessage", "elicitation/create"];
        let is_known = |method: &str| {
            known.contains(&method) || (method.starts_with("tasks/") && self.capabilities.get("tasks").is_some())
        };
        let (member, value) = match request["method"].as_str().is_some_and(is_known) {
            true => ("result", self.result_for(request)?),
            false => ("error", json!({"code": METHOD_NOT_FOUND, "message": "Method not found"})),
        };
        Some(json!({"jsonrpc": "2.0", "id": request["id"], member: value}))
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
