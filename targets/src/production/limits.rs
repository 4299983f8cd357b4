//! Limits on sessions, on requests in each second, and on the size of a result.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::call::Call;
use crate::orders::tool::{Tool, failure, text};
use crate::peer::Peer;
use crate::rpc::{Answer, Error};

/// The one tool that is costly enough to be limited.
pub const TOOL: &str = "list_suppliers";
const WINDOW: Duration = Duration::from_secs(1);
/// Outside the range that JSON-RPC reserves.
const LIMIT_REACHED: i64 = 429;

/// `None` sets no limit.
#[derive(Debug, Default, Clone, Copy)]
pub struct Settings {
    /// For each user.
    pub sessions: Option<usize>,
    /// For each tenant in each second.
    pub calls: Option<u32>,
    pub completions: Option<u32>,
    pub result_bytes: Option<usize>,
}

pub const USUAL: Settings =
    Settings { sessions: Some(64), calls: Some(10), completions: Some(20), result_bytes: Some(256 * 1024) };

#[derive(Debug, Default)]
pub struct Usage {
    sessions: Mutex<HashMap<String, Vec<Weak<Peer>>>>,
    /// By tenant and method: when the window opened, and the requests served in it.
    windows: Mutex<HashMap<(String, String), (Instant, u32)>>,
}

pub fn tool() -> Tool {
    let count = json!({"type": "integer", "minimum": 1, "maximum": 50_000, "description": "How many to name"});
    Tool::new(TOOL, "Names firms from the trade directory. Use it to restock.", |call| Box::pin(list_suppliers(call)))
        .taking(json!({"count": count}), &["count"])
        .with("annotations", json!({"readOnlyHint": true, "openWorldHint": true}))
}

async fn list_suppliers(call: &Call) -> Answer {
    let count = call.arguments()["count"].as_f64().unwrap_or(1.0) as u32;
    Ok(text(&(1..=count).map(|number| format!("Supplier {number}\n")).collect::<String>()))
}

pub fn admit(call: &Call) -> Result<(), Error> {
    let limits = &call.server.settings.production.limits;
    match call.method() {
        "initialize" => limits.sessions.map_or(Ok(()), |most| count_session(call, most)),
        "completion/complete" => limits.completions.map_or(Ok(()), |most| count_request(call, most)),
        _ if call.calls(TOOL) => limits.calls.map_or(Ok(()), |most| count_request(call, most)),
        _ => Ok(()),
    }
}

/// A tool's result, with a failure in place of content that is too large.
pub fn bound(call: &Call, mut result: Value) -> Value {
    let most = call.server.settings.production.limits.result_bytes.filter(|_| call.method() == "tools/call");
    if most.is_some_and(|most| result["content"].to_string().len() > most)
        && let (Value::Object(members), Value::Object(refusal)) =
            (&mut result, failure("That is too much. Ask for less."))
    {
        members.remove("structuredContent");
        members.extend(refusal);
    }
    result
}

fn count_session(call: &Call, most: usize) -> Result<(), Error> {
    let mut sessions = call.server.production.usage.sessions.lock();
    let open = sessions.entry(call.caller.subject.clone()).or_default();
    open.retain(|peer| peer.upgrade().is_some_and(|peer| !peer.gone.is_cancelled() && !Arc::ptr_eq(&peer, &call.peer)));
    if open.len() >= most {
        return Err(Error::new(LIMIT_REACHED, "Too many open sessions").with_data(json!({"limit": most})));
    }
    open.push(Arc::downgrade(&call.peer));
    Ok(())
}

fn count_request(call: &Call, most: u32) -> Result<(), Error> {
    let mut windows = call.server.production.usage.windows.lock();
    let key = (call.caller.tenant.clone(), call.method().to_owned());
    let (opened, served) = windows.entry(key).or_insert((Instant::now(), 0));
    if opened.elapsed() >= WINDOW {
        (*opened, *served) = (Instant::now(), 0);
    }
    if *served >= most {
        let wait = WINDOW.saturating_sub(opened.elapsed()).as_secs_f64();
        let data = json!({"remaining": 0, "retry_after_seconds": wait});
        return Err(Error::new(LIMIT_REACHED, "Rate limit exceeded").with_data(data));
    }
    *served += 1;
    Ok(())
}
