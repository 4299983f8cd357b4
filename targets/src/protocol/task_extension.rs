//! The Tasks extension of 2026-07-28.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::meta;
use super::subscriptions::ACKNOWLEDGED;
use crate::call::Call;
use crate::orders::tool;
use crate::peer::Outbox;
use crate::production::Caller;
use crate::rpc::{Answer, Error, MISSING_CAPABILITY};

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
const ONLY_AS_TASK: &str = "audit_order";
const ALSO_AS_TASK: &str = "estimate_delivery";
const TTL_MS: u64 = 60_000;
const MOST_KEPT: usize = 1000;

#[derive(Debug, Default)]
pub struct Tasks(Mutex<HashMap<String, Arc<Task>>>);

#[derive(Debug)]
pub struct Task {
    pub caller: Arc<Caller>,
    created: Timestamp,
    /// What `tasks/get` shows.
    state: watch::Sender<Value>,
    responses: watch::Sender<Value>,
}

impl Tasks {
    /// Whoever it belongs to.
    pub fn find(&self, id: &Value) -> Option<Arc<Task>> {
        self.0.lock().get(id.as_str()?).cloned()
    }
}

pub fn concerns(call: &Call) -> bool {
    let is_task_call = call.calls(ONLY_AS_TASK) || (call.calls(ALSO_AS_TASK) && is_declared(call));
    let is_listening = call.method() == "subscriptions/listen" && call.params()["notifications"]["taskIds"].is_array();
    let is_method = matches!(call.method(), "tasks/get" | "tasks/update" | "tasks/cancel");
    call.server.settings.offers_task_extension && (is_task_call || is_listening || is_method)
}

fn is_declared(call: &Call) -> bool {
    call.client_capabilities()["extensions"][EXTENSION].is_object()
}

pub async fn serve(call: &Call) -> Answer {
    if !is_declared(call) {
        let data = json!({"requiredCapabilities": {"extensions": {EXTENSION: {}}}});
        return Err(Error::new(MISSING_CAPABILITY, "This needs the Tasks extension").with_data(data));
    }
    let named = || owned(call, &call.params()["taskId"]);
    match call.method() {
        "tools/call" => return create(call),
        "subscriptions/listen" => return listen(call).await,
        "tasks/get" => return Ok(named()?.state.borrow().clone()),
        "tasks/update" => drop(named()?.responses.send_replace(call.params()["inputResponses"].clone())),
        _ => named()?.move_to("cancelled", None),
    }
    Ok(json!({}))
}

fn owned(call: &Call, id: &Value) -> Result<Arc<Task>, Error> {
    let is_own =
        |task: &Arc<Task>| task.caller.subject == call.caller.subject && task.caller.tenant == call.caller.tenant;
    call.server.extension_tasks.find(id).filter(is_own).ok_or_else(|| Error::invalid_params("Task not found"))
}

fn has_ended(state: &Value) -> bool {
    !matches!(state["status"].as_str(), Some("working" | "input_required"))
}

fn create(call: &Call) -> Answer {
    let (id, created) = (format!("{:032x}", rand::random::<u128>()), Timestamp::now());
    let now = created.to_string();
    let mut state = json!({"taskId": id, "status": "working", "createdAt": now, "lastUpdatedAt": now, "ttlMs": TTL_MS, "pollIntervalMs": 50});
    let (caller, responses) = (Arc::clone(&call.caller), watch::Sender::default());
    let task = Arc::new(Task { caller, created, state: watch::Sender::new(state.clone()), responses });
    let mut tasks = call.server.extension_tasks.0.lock();
    tasks.retain(|_, task| created < task.created + std::time::Duration::from_millis(TTL_MS));
    if tasks.len() >= MOST_KEPT {
        return Err(Error::internal("Too many tasks"));
    }
    tasks.insert(id, Arc::clone(&task));
    // A task sends neither progress nor logs.
    let call = Call { outbox: Outbox::new().0, ..call.clone() };
    tokio::spawn(tokio::time::timeout(std::time::Duration::from_millis(TTL_MS), task.work(call)));
    state["resultType"] = json!("task");
    Ok(state)
}

/// Tells of the first task in the filter, until it ends.
async fn listen(call: &Call) -> Answer {
    let (id, tag) = (&call.params()["notifications"]["taskIds"][0], json!({meta::SUBSCRIPTION_ID: call.id()}));
    let mut changes = owned(call, id)?.state.subscribe();
    call.notify(ACKNOWLEDGED, json!({"notifications": {"taskIds": [id]}, "_meta": tag}));
    loop {
        let mut state = changes.borrow_and_update().clone();
        let is_over = has_ended(&state);
        state["_meta"] = tag.clone();
        call.notify("notifications/tasks", state);
        if is_over || changes.changed().await.is_err() {
            return Ok(json!({"_meta": tag}));
        }
    }
}

impl Task {
    /// Where the tool pauses for input, the task plays the client that retries it.
    async fn work(self: Arc<Self>, mut call: Call) {
        loop {
            let mut paused = match tool::call(&call).await {
                Ok(result) if result["resultType"] == "input_required" => result,
                Ok(result) => return self.move_to("completed", Some(("result", result))),
                Err(error) => return self.move_to("failed", Some(("error", json!(error)))),
            };
            let keys: Vec<_> =
                paused["inputRequests"].as_object().into_iter().flatten().map(|it| it.0.clone()).collect();
            self.move_to("input_required", Some(("inputRequests", paused["inputRequests"].take())));
            let mut responses = self.responses.subscribe();
            let is_complete = |given: &Value| keys.iter().all(|key| given.get(key).is_some());
            let Ok(given) = responses.wait_for(is_complete).await.map(|given| given.clone()) else { return };
            call.message["params"]["inputResponses"] = given;
            call.message["params"]["requestState"] = paused["requestState"].take();
            self.responses.send_replace(Value::Null);
            self.move_to("working", None);
        }
    }

    /// Changes the status, unless the task has ended.
    fn move_to(&self, status: &str, payload: Option<(&str, Value)>) {
        self.state.send_if_modified(|state| {
            if has_ended(state) {
                return false;
            }
            state.as_object_mut().map(|members| members.remove("inputRequests"));
            (state["status"], state["lastUpdatedAt"]) = (json!(status), json!(Timestamp::now().to_string()));
            payload.into_iter().for_each(|(member, value)| state[member] = value);
            true
        });
    }
}
