//! Faults for the `ext-tasks/` checks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::prelude::*;
use crate::protocol::meta;
use crate::protocol::task_extension::EXTENSION;

pub(super) const PROFILES: &[Profile] = &[Profile {
    name: "task-extension",
    about: "Runs some calls as tasks in 2026-07-28",
    apply: |settings| settings.offers_task_extension = true,
    target: "",
}];

const fn fault(id: &'static str, flaws: &'static [Flaw]) -> Fault {
    Fault::new(id, flaws).under(&["task-extension"])
}

pub(super) const FAULTS: &[Fault] = &[
    fault("ext-tasks/only-when-declared", &[Before("tools/call", presume_declared)]),
    fault(
        "ext-tasks/required-error",
        &[OnError("tools/call", |error| {
            if let Some(required) =
                error.pointer_mut("/data/requiredCapabilities").filter(|it| it.get("extensions").is_some())
            {
                *required = json!({"tasks": {}});
            }
        })],
    ),
    fault("ext-tasks/methods-need-capability", &[Before("tasks/get", presume_declared)]),
    fault("ext-tasks/listen-needs-capability", &[Before("subscriptions/listen", presume_declared)]),
    fault("ext-tasks/result-types", &[OnResult("tasks/get", |task| task["resultType"] = json!("task"))]),
    fault("ext-tasks/task-members", &[OnResult("tasks/get", |task| remove(task, "ttlMs"))]),
    fault(
        "ext-tasks/created-durably",
        &[Instead("tasks/get", |call| {
            let is_declared = call.client_capabilities().get("extensions").is_some();
            (is_declared && looks_at(&call.params()["taskId"]) == 1)
                .then(|| Err(Error::invalid_params("Task not found")))
        })],
    ),
    fault("ext-tasks/status-payload", &[OnResult("tasks/get", |task| remove(task, "result"))]),
    fault(
        "ext-tasks/tool-error-completes",
        &[OnResult("tasks/get", |task| {
            if task["result"]["isError"] == true {
                task["status"] = json!("failed");
            }
        })],
    ),
    fault(
        "ext-tasks/terminal-is-final",
        &[OnResult("tasks/get", |task| {
            if task["status"] == "completed" && looks_at(&task["taskId"]) > 1 {
                task["status"] = json!("working");
            }
        })],
    ),
    fault(
        "ext-tasks/notifications",
        &[OnSent("notifications/tasks", |notice| remove(&mut notice["params"], "result"))],
    ),
    fault(
        "ext-tasks/notifications:progress",
        &[OnSent("notifications/tasks", |notice| {
            if notice["params"]["status"] == "working" {
                notice["method"] = json!("notifications/progress");
                notice["params"] = json!({"progressToken": "task", "progress": 1, "_meta": notice["params"]["_meta"]});
            }
        })],
    )
    .also(&["progress/*", "subscriptions/*"]),
    fault("ext-tasks/unknown-id-error", &[OnError("tasks/get", as_internal)]),
    fault("ext-tasks/unknown-id-refused", &[OnError("tasks/cancel", as_internal)]),
    fault("ext-tasks/cancel-acknowledged", &[OnResult("tasks/cancel", |result| result["status"] = json!("cancelled"))]),
    fault("ext-tasks/update-acknowledged", &[OnResult("tasks/update", |result| result["status"] = json!("working"))]),
    fault(
        "ext-tasks/input-keys-unique",
        &[OnResult("tasks/get", |task| {
            let id = task["taskId"].clone();
            for request in
                task.get_mut("inputRequests").and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut())
            {
                request["params"]["message"] = json!(format!("Question {}", looks_at(&id)));
            }
        })],
    ),
    fault(
        "ext-tasks/unknown-keys-ignored",
        &[Instead("tasks/update", |call| {
            call.params()["inputResponses"]
                .get("mcpgrill-absent")
                .map(|_| Err(Error::invalid_params("No such request")))
        })],
    ),
    fault(
        "ext-tasks/ids-unguessable",
        &[OnResult("tools/call", |result| {
            static NEXT: AtomicU64 = AtomicU64::new(1);
            if let Some(id) = result.get_mut("taskId") {
                *id = json!(format!("task-{}", NEXT.fetch_add(1, Ordering::Relaxed)));
            }
        })],
    )
    .also(&["ext-tasks/created-durably"]),
    Fault::new(
        "ext-tasks/isolated-by-caller",
        &[Before("tasks/get", |call| {
            if let Some(task) = call.server.extension_tasks.find(&call.params()["taskId"]) {
                call.caller = Arc::clone(&task.caller);
            }
        })],
    )
    .under(&["authorized", "task-extension"]),
];

fn presume_declared(call: &mut Call) {
    let is_about_tasks = call.method() != "tools/call" || call.calls("audit_order");
    if is_about_tasks && call.meta(meta::CLIENT_CAPABILITIES).is_object() {
        call.message["params"]["_meta"][meta::CLIENT_CAPABILITIES]["extensions"] = json!({EXTENSION: {}});
    }
}

fn as_internal(error: &mut Value) {
    if error["code"] == INVALID_PARAMS {
        error["code"] = json!(INTERNAL_ERROR);
    }
}

/// How often this has been asked about the task, this time included.
fn looks_at(id: &Value) -> usize {
    static LOOKS: Mutex<Vec<Value>> = Mutex::new(Vec::new());
    let mut looks = LOOKS.lock();
    looks.push(id.clone());
    looks.iter().filter(|seen| *seen == id).count()
}
