//! What tells SDKs apart on the wire: the wording and member order of answers that no author writes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::server::Server;
use mcpgrill_core::session::{NotOpened, Reply, Session, SessionOptions};
use mcpgrill_core::target::Target;
use mcpgrill_protocol::Revision;
use serde_json::{Value, json};

pub type Marks = BTreeMap<String, String>;

/// The marks that come from an SDK's dispatcher. A server has all of them, or is not on that SDK.
const DEFINING: [&str; 3] = ["ping", "missing-parameter", "unknown-method"];
const REVISION: &str = "revision";
const SILENCE: &str = "no answer";
const ABSENT: &str = "mcpgrill-absent.invalid";
/// Some old releases never answer again after an unknown method.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// Further words of an error vary with the SDK's own dependencies.
const TELLING_WORDS: usize = 4;

/// Asks in a session of its own, and on a launched server in a new process. It calls no tool.
pub async fn observe(target: &Arc<Target>) -> Option<Marks> {
    let server = Server::start(Arc::clone(target)).await.ok()?;
    let mut marks = None;
    if let Ok(session) = server.connect(&SessionOptions::new(Revision::NEWEST_HANDSHAKE)).await {
        marks = ask(&session).await;
        session.close().await;
    }
    server.stop().await;
    marks
}

async fn ask(session: &Session) -> Option<Marks> {
    let greeting = session.initialize(session.revision().as_str()).await;
    if matches!(session.adopt(greeting.clone()), Err(NotOpened::Refused(_))) {
        return None;
    }
    session.confirm().await;
    let (offered, capabilities) = (greeting.result()["protocolVersion"].as_str()?, &greeting.result()["capabilities"]);
    // These questions break some releases of that age for good, which matters where mcpgrill cannot launch another.
    if offered < Revision::V2025_06_18.as_str() && !session.target().is_expendable() {
        return None;
    }
    let wait = LONGEST_WAIT.min(session.target().limits.timeout);
    let request = |method, params| session.request(method, params).within(wait);
    let mut marks = vec![
        (REVISION, offered.to_owned()),
        ("greeting", order(&greeting, &["protocolVersion", "capabilities", "serverInfo"])),
        ("experimental", capabilities["experimental"].is_object().to_string()),
        ("ping", gist(&request("ping", Value::Null).await)),
    ];
    if capabilities["tools"].is_object() {
        let list = session.request("tools/list", Value::Null).await;
        let tool_meta = list.result()["tools"][0]["_meta"].as_object().into_iter().flat_map(|meta| meta.keys());
        marks.push(("fastmcp-meta", tool_meta.into_iter().any(|key| key.ends_with("fastmcp")).to_string()));
        marks.push(("unknown-tool", gist(&request("tools/call", json!({"name": ABSENT, "arguments": {}})).await)));
        marks.push(("missing-parameter", gist(&request("tools/call", json!({})).broken().await)));
    }
    marks.push(("unknown-method", gist(&request("mcpgrill/absent", Value::Null).await)));
    Some(marks.into_iter().map(|(name, mark)| (name.to_owned(), mark)).collect())
}

/// How an answer is laid out, and how it begins to refuse.
fn gist(reply: &Reply) -> String {
    if reply.message.is_none() {
        return reply.status().filter(|status| *status >= 400).map_or(SILENCE.to_owned(), |it| format!("HTTP {it}"));
    }
    let refusal = reply.refusal();
    let words = refusal.words().split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
    let code = reply.error_code().map(|code| code.to_string());
    let layout = order(reply, &["jsonrpc", "id", "result", "error", "data"]);
    let parts: Vec<_> = [layout.as_str()].into_iter().chain(code.as_deref()).chain(words.take(TELLING_WORDS)).collect();
    parts.join(" ")
}

/// Those of `members` that the answer has, in the order of its bytes.
fn order(reply: &Reply, members: &[&str]) -> String {
    let text = reply.message.as_ref().map(|it| String::from_utf8_lossy(&it.frame.bytes)).unwrap_or_default();
    // A space after the colon is a mark too: no SDK writes one.
    let is_compact = |at: &usize| text[*at..].split_once(':').is_some_and(|(_, value)| !value.starts_with(' '));
    let place = |member: &&str| text.find(&format!("\"{member}\":")).filter(is_compact);
    let placed: BTreeMap<_, _> = members.iter().filter_map(|member| Some((place(member)?, *member))).collect();
    placed.into_values().collect::<Vec<_>>().join(",")
}

/// How far a server is from a release: whether their newest revisions differ, and then how many marks do. `None` if
/// it is not on that SDK.
pub(super) fn distance(server: &Marks, release: &Marks) -> Option<(bool, usize)> {
    let differs = |name: &str| server.get(name).is_some_and(|mark| release.get(name) != Some(mark));
    let differing = server.keys().filter(|name| differs(name)).count();
    // Any server may fall silent, and without tools there is little to see. The other marks must then make up for it.
    let is_faint = DEFINING.iter().any(|name| server.get(*name).is_none_or(|mark| mark == SILENCE));
    let is_plain = server.get("experimental").is_none_or(|mark| mark != "true")
        && server.get("ping").is_some_and(|mark| mark.starts_with("jsonrpc"));
    let is_unsure = is_faint && (is_plain || differing > 1);
    (!DEFINING.into_iter().any(differs) && !is_unsure).then_some((differs(REVISION), differing))
}
