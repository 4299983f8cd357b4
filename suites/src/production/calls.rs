//! Making the calls that a promise names, and reading what they show.

use std::time::Instant;

use mcpgrill_core::config::policy::{IdPointer, ToolCall};
use mcpgrill_core::session::Credential;

use crate::prelude::*;

const ID: &str = "{id}";
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// The call, unless `tools.deny` forbids it.
pub fn allowed<'a>(cx: &Cx, ToolCall(probe): &'a ToolCall) -> Result<&'a Probe, Stop> {
    match probe.tool.as_deref().filter(|tool| !cx.policy().may_call_as_given(tool)) {
        Some(tool) => Err(Stop::untested(format!("the promise calls {tool}, which tools.deny forbids"))),
        None => Ok(probe),
    }
}

/// The session of a second caller, shared by all checks that ask for that kind.
pub async fn session_of(cx: &Cx, kind: TokenKind) -> Result<Session, Stop> {
    let options = cx.options().credential(Credential::Bearer(cx.token(kind).await?));
    cx.shared_session(kind.meaning(), &options).await
}

pub fn call_marked(session: &Session, probe: &Probe, marker: &str) -> Call {
    session.request("tools/call", probe.params_marked(marker))
}

/// The id in a creating call's structured content or JSON text.
pub fn created_id(reply: &Reply, IdPointer(pointer): &IdPointer) -> Option<Value> {
    let result = reply.result();
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    let spelled = serde_json::from_str(text).unwrap_or_else(|_| json!(text.trim()));
    let found = [&result["structuredContent"], &spelled].into_iter().filter_map(|content| content.pointer(pointer));
    found.into_iter().find(|id| id.is_string() || id.is_number()).cloned()
}

/// Why a check that needs [`created_id`] is untested without it.
pub fn no_id(table: &str, IdPointer(pointer): &IdPointer) -> Stop {
    Stop::untested(format!("the result of policy.{table}.create has no id at \"{pointer}\"; set policy.{table}.id_at"))
}

/// `value` with `id` in place of `{id}`. A whole string keeps the id's own type.
pub fn with_id(value: &Value, id: &Value) -> Value {
    match value {
        Value::Object(members) => members.iter().map(|(name, member)| (name.clone(), with_id(member, id))).collect(),
        Value::Array(items) => items.iter().map(|item| with_id(item, id)).collect(),
        _ if value == ID => id.clone(),
        _ => marker::fill(value, ID, &id.as_str().map_or_else(|| id.to_string(), str::to_owned)),
    }
}

pub fn needs_id(value: &Value) -> bool {
    value.to_string().contains(ID)
}

/// Whether the server dealt with a request, one way or the other. Anything else proves nothing.
pub fn heard(reply: &Reply) -> Verdict {
    if reply.is_silent() || reply.is_throttled() || reply.needs_input() {
        return Err(Stop::untested(format!("the request got {reply}")));
    }
    Ok(())
}

/// Passes on a refusal of any kind.
pub fn refused(reply: &Reply, expected: &str) -> Verdict {
    heard(reply)?;
    reply.expect(reply.is_refusal(), expected)
}

/// Passes unless `reply` reveals `secret`. A refusal that only repeats its request reveals nothing.
pub fn withholds(reply: &Reply, secret: &str, expected: &str) -> Verdict {
    heard(reply)?;
    let is_echo = reply.is_refusal() && reply.exchange.json.to_string().contains(secret);
    let reveals = shows(reply, secret) && !is_echo;
    ensure(!reveals, expected, "an answer that shows it").showing(reply)
}

pub fn shows(reply: &Reply, text: &str) -> bool {
    let holds = |message: &Message| crate::leaks::holds_secret(message, &[text.to_owned()]);
    reply.mentions(text) || reply.message.as_ref().is_some_and(holds)
}

/// Repeats `step` until it gives something that `is_done`, or `timeout` runs out, and returns the last it gave.
pub async fn until<T>(timeout: Duration, step: impl AsyncFn() -> T, is_done: impl Fn(&T) -> bool) -> T {
    let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        let is_last = start.elapsed() >= timeout;
        let outcome = step().await;
        if is_last || is_done(&outcome) {
            return outcome;
        }
        tokio::time::sleep(pause).await;
        pause = (2 * pause).min(LONGEST_PAUSE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_keeps_its_type_only_where_it_stands_alone() {
        let filled = with_id(&json!({"id": "{id}", "paths": ["rows/{id}"]}), &json!(7));
        assert_eq!(filled, json!({"id": 7, "paths": ["rows/7"]}));
    }
}
