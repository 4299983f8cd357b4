//! The tasks of 2025-11-25: which requests concern them, and the `tasks/` methods.

mod task;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
pub use task::{RELATED_TASK, Task, Waiting};

use super::pages;
use crate::call::Call;
use crate::rpc::{Answer, Error, METHOD_NOT_FOUND};
use crate::settings::Settings;

const REVISION: &str = "2025-11-25";
const MOST_RUNNING_FOR_A_CALLER: usize = 100;

/// Oldest first.
#[derive(Debug, Default)]
pub struct Tasks(Mutex<Vec<Arc<Task>>>);

impl Tasks {
    /// Every caller's tasks that have not expired.
    pub fn all(&self) -> Vec<Arc<Task>> {
        let mut tasks = self.0.lock();
        tasks.retain(|task| !task.has_expired());
        tasks.clone()
    }
}

/// Adds what the server offers in `revision` to the capabilities of its handshake.
pub fn declare(settings: &Settings, revision: &str, capabilities: &mut Value) {
    if settings.offers_tasks && revision == REVISION && capabilities.get("tools").is_some() {
        capabilities["tasks"] = json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
    }
}

/// Whether the request is about a task, or must be run as one.
pub fn concerns(call: &Call) -> bool {
    let settings = &call.server.settings;
    let is_task_call = || call.params().get("task").is_some() || support(call) == Some("required");
    let is_offered = settings.offers_tasks && settings.declares("tools") && call.revision() == REVISION;
    is_offered && (call.method().starts_with("tasks/") || (call.method() == "tools/call" && is_task_call()))
}

pub async fn serve(call: &Call) -> Answer {
    match call.method() {
        "tools/call" => create(call),
        "tasks/get" => Ok(named(call)?.describe()),
        "tasks/result" => named(call)?.result(&call.outbox).await,
        "tasks/list" => pages::page(call, "tasks", owned(call).map(|task| task.describe()).collect()),
        "tasks/cancel" => named(call)?.cancel(),
        _ => Err(Error::method_not_found()),
    }
}

/// The caller's task that the request names.
pub fn named(call: &Call) -> Result<Arc<Task>, Error> {
    let id = call.text("taskId")?;
    owned(call).find(|task| task.id == id).ok_or_else(|| Error::invalid_params("Task not found"))
}

fn owned(call: &Call) -> impl Iterator<Item = Arc<Task>> {
    call.server.tasks.all().into_iter().filter(|task| task.belongs_to(call))
}

/// The `taskSupport` of the tool that is called, if there is such a tool.
fn support(call: &Call) -> Option<&str> {
    let tool = call.server.settings.tools.iter().find(|tool| call.calls(tool.name()))?;
    Some(tool.definition["execution"]["taskSupport"].as_str().unwrap_or("forbidden"))
}

fn create(call: &Call) -> Answer {
    match (support(call), call.params().get("task")) {
        (None, _) => Err(Error::invalid_params("Unknown tool")),
        (Some("forbidden"), _) => Err(Error::new(METHOD_NOT_FOUND, "This tool does not run as a task")),
        (_, None) => Err(Error::new(METHOD_NOT_FOUND, "This tool runs only as a task")),
        (_, Some(options)) if !options.is_object() => Err(Error::invalid_params("task must be an object")),
        _ if owned(call).filter(|task| !task.has_ended()).count() >= MOST_RUNNING_FOR_A_CALLER => {
            Err(Error::invalid_params("Too many tasks are running"))
        }
        _ => {
            let task = Arc::new(Task::new(call));
            let created = json!({"task": task.describe()});
            call.server.tasks.0.lock().push(Arc::clone(&task));
            task.start(call);
            Ok(created)
        }
    }
}
