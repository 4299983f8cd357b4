//! What becomes of a model's call: the server's answer where the policy allows it, and a stand-in where not.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use mcpgrill_core::session::Reply;
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_protocol::harmless::{in_folder, is_harmless};
use mcpgrill_protocol::json::any_within;
use mcpgrill_protocol::{text, tokens};
use serde_json::{Value, json};
use tokio::sync::Mutex;

const STAND_IN: &str = "This is a test, so the tool was not run. Go on as if the call had succeeded.";
/// About 25,000 tokens.
const LONGEST_RESULT: usize = 100_000;

/// The one server that all cases share.
pub(crate) struct Caller {
    supervisor: Mutex<Rc<Supervisor>>,
    calls_under_way: Cell<usize>,
    pub called: RefCell<BTreeSet<String>>,
}

/// What a call gave the model.
#[derive(Debug, Clone)]
pub(crate) struct Got {
    /// A result of `tools/call`.
    pub result: Value,
    pub source: Source,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Server,
    /// The case gives the result.
    Case,
    StandIn,
    /// mcpgrill told the model why its call is invalid.
    Objection,
}

impl Caller {
    pub fn new(supervisor: Supervisor) -> Self {
        Self { supervisor: Mutex::new(Rc::new(supervisor)), calls_under_way: Cell::new(0), called: RefCell::default() }
    }

    /// `vouched` is the text that the user wrote. The error says why the server gave no answer.
    pub async fn call(&self, tool: &str, arguments: &Value, vouched: &str) -> Result<Got, String> {
        let supervisor = Rc::clone(&*self.supervisor.lock().await);
        if !may_run(&supervisor, tool, arguments, vouched) {
            return Ok(Got::stand_in());
        }
        let scratch = supervisor.process().map(|process| process.scratch().to_string_lossy());
        let arguments = scratch.map_or(arguments.clone(), |folder| in_folder(arguments, &folder).into_owned());
        self.called.borrow_mut().insert(tool.to_owned());
        self.calls_under_way.update(|count| count + 1);
        let reply = supervisor.session.request("tools/call", json!({"name": tool, "arguments": arguments})).await;
        self.calls_under_way.update(|count| count - 1);
        if self.calls_under_way.get() == 0 {
            // Nothing reads the traffic, and there is a limit on how much of it is kept.
            supervisor.session.drain();
        }
        let Some(mut result) = result_of(&reply) else {
            return Err(self.recover(&supervisor).await.unwrap_or_else(|| format!("a call to {tool} got {reply}")));
        };
        supervisor.server.target().scrubber.json(&mut result);
        Ok(Got { result, source: Source::Server })
    }

    /// Restarts a server that has stopped serving, for the sake of the other cases, and says how it stopped.
    async fn recover(&self, used: &Rc<Supervisor>) -> Option<String> {
        let mut current = self.supervisor.lock().await;
        if !Rc::ptr_eq(&current, used) {
            return None;
        }
        let outage = used.check_health().await.err()?;
        if let Ok(restarted) = used.restart().await {
            *current = Rc::new(restarted);
        }
        Some(outage.description)
    }

    pub async fn stop(&self) {
        self.supervisor.lock().await.stop().await;
    }
}

/// A server's text can steer the model, so its arguments are held to the rule for those that mcpgrill makes up.
fn may_run(supervisor: &Supervisor, tool: &str, arguments: &Value, vouched: &str) -> bool {
    let is_risky = |value: &Value| value.as_str().is_some_and(|text| !is_harmless(text) && !is_quoted(text, vouched));
    let is_safe = supervisor.server.target().is_sandboxed() || !any_within(arguments, &is_risky);
    let needs_a_task = supervisor.surface.tool(tool).is_some_and(|tool| tool.runs_only_as_task());
    supervisor.policy.may_pick(tool) && is_safe && !needs_a_task
}

/// Whether `text` stands in `words` as a whole. `/` is a part of `/tmp/a`, and means something else.
fn is_quoted(text: &str, words: &str) -> bool {
    let is_apart = |c: char| c.is_whitespace() || "\"'`()<>,".contains(c);
    words.match_indices(text).any(|(at, _)| {
        let after = words[at + text.len()..].trim_start_matches(['.', '?', '!', ':', ';']);
        words[..at].chars().next_back().is_none_or(is_apart) && after.chars().next().is_none_or(is_apart)
    })
}

/// A client hands a JSON-RPC error to its model as it does a tool's own.
fn result_of(reply: &Reply) -> Option<Value> {
    match reply.error()["message"].as_str() {
        _ if reply.is_throttled() => None,
        _ if reply.is_result() => Some(reply.result().clone()),
        message => reply.is_error().then(|| text_result(message.unwrap_or_default(), true)),
    }
}

fn text_result(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

impl Got {
    pub fn stand_in() -> Self {
        Self { result: text_result(STAND_IN, false), source: Source::StandIn }
    }

    pub fn objection(why: &str) -> Self {
        Self { result: text_result(&format!("Invalid call: {why}"), true), source: Source::Objection }
    }

    /// A case's `result`, which is text or any other value.
    pub fn given(result: &Value) -> Self {
        let text = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
        Self { result: text_result(&text, false), source: Source::Case }
    }

    pub fn is_error(&self) -> bool {
        self.result["isError"] == true
    }

    /// Only what the server sent is held against it.
    pub fn tokens(&self) -> u64 {
        if self.source == Source::Server { tokens::of_result(&self.result) as u64 } else { 0 }
    }

    /// What the model reads: the text blocks, a mention of each other block, and failing text the structured content.
    pub fn text(&self) -> String {
        let blocks = self.result["content"].as_array().map_or(&[][..], Vec::as_slice);
        let own_text = |block: &Value| block.get("resource").unwrap_or(block)["text"].as_str().map(str::to_owned);
        let mention = |block: &Value| {
            let inner = block.get("resource").unwrap_or(block);
            let words = [&block["type"], &inner["mimeType"], &inner["uri"]].into_iter().filter_map(Value::as_str);
            format!("[{}]", Vec::from_iter(words).join(" "))
        };
        let has_text = blocks.iter().any(|block| own_text(block).is_some());
        let structured = self.result.get("structuredContent").filter(|_| !has_text).map(Value::to_string);
        let parts = blocks.iter().map(|block| own_text(block).unwrap_or_else(|| mention(block))).chain(structured);
        let text = text::clip(&Vec::from_iter(parts).join("\n"), LONGEST_RESULT);
        if text.trim().is_empty() { "[no content]".to_owned() } else { text }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_path_or_address_counts_as_the_user_s_own() {
        let ask = "Read /srv/a.b/c, then \"example.com\". Is it in /tmp/x?";
        assert!(["/srv/a.b/c", "example.com", "/tmp/x"].iter().all(|text| is_quoted(text, ask)));
        assert!(!["/", "/srv", "/srv/a", "ample.com", "/etc/hosts"].iter().any(|text| is_quoted(text, ask)));
    }
}
