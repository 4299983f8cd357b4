//! Faults for the `tasks/` checks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;

use super::cancel::Seen;
use super::http::editing::set;
use super::prelude::*;
use crate::peer::Outbox;
use crate::protocol::asking::{ELICITATION, SAMPLING};
use crate::protocol::tasks::{RELATED_TASK, Task, named};

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "tasks/capability-declared",
        &[OnResult("initialize", |result| remove(&mut result["capabilities"], "tasks"))],
    ),
    Fault::new(
        "tasks/ignored-when-undeclared",
        &[Instead("tools/list", |call| call.params().get("task").map(|_| Err(Error::invalid_params("No tasks here"))))],
    ),
    Fault::new("tasks/client-capability-respected", &[OnSent(SAMPLING, |ask| ask["params"]["task"] = json!({}))])
        .also(&["tasks/server-cancels-by-method"]),
    Fault::new("tasks/server-cancels-by-method", &[OnSent("tasks/cancel", cancel_by_notice)])
        .under(&["impatient"])
        .also(&["cancel/own-requests-only"]),
    Fault::new("tasks/forbidden-tool-error", &[OnError("tools/call", |error| recode(error, "does not run as a task"))]),
    Fault::new("tasks/required-tool-error", &[OnError("tools/call", |error| recode(error, "runs only as a task"))]),
    Fault::new("tasks/unknown-id-error", &[OnError("tasks/result", |error| recode(error, "not found"))]),
    Fault::new("tasks/list-bad-cursor", &[OnError("tasks/list", |error| recode(error, ""))]),
    Fault::new("tasks/list-complete", &[OnResult("tasks/list", |page| page["tasks"] = json!([]))]),
    Fault::new(
        "tasks/id-parameter-wins",
        &[Before("tasks/get", |call| {
            if let Some(id) = call.meta(RELATED_TASK).get("taskId").cloned() {
                call.message["params"]["taskId"] = id;
            }
        })],
    ),
    Fault::new("tasks/cancel-sets-status", &[OnResult("tasks/cancel", |task| task["status"] = json!("working"))]),
    Fault::new(
        "tasks/cancel-sets-status:overwritten",
        &[OnResult("tasks/get", |task| show_as(task, "cancelled", "completed"))],
    ),
    Fault::new("tasks/cancel-terminal-error", &[OnError("tasks/cancel", |error| recode(error, "ended already"))]),
    Fault::new("tasks/get-not-streamed", &[OnHttpResponseTo(|_, poll| poll["method"] == "tasks/get", into_stream)]),
    Fault::new(
        "tasks/isolated-by-caller",
        &[Before("tasks/get", |call| {
            if let Some(task) = call.server.tasks.all().iter().find(|task| call.params()["taskId"] == task.id) {
                call.caller = Arc::clone(&task.caller);
            }
        })],
    )
    .under(&["authorized"]),
    Fault::new("tasks/ids-unguessable", &[OnResult("tools/call", |result| announce(result, "taskId", next_in_line))]),
    Fault::new(
        "tasks/no-list-when-anonymous",
        &[OnResponse("tasks/list", |call, response| {
            if let Some(page) = response.get_mut("result") {
                *page =
                    json!({"tasks": call.server.tasks.all().iter().map(|task| task.describe()).collect::<Vec<_>>()});
            }
        })],
    ),
    Fault::new(
        "tasks/create-result",
        &[OnResult("tools/call", |result| announce(result, "pollInterval", || json!("soon")))],
    ),
    Fault::new("tasks/create-is-prompt", &[Around(|call| Box::pin(await_the_work(call)))]),
    Fault::new(
        "tasks/ids-unique-strings",
        &[OnResult("tools/call", |result| announce(result, "taskId", || json!("one")))],
    ),
    Fault::new(
        "tasks/ids-unique-strings:number",
        &[OnResult("tools/call", |result| announce(result, "taskId", || json!(7)))],
    ),
    Fault::new(
        "tasks/starts-working",
        &[OnResult("tools/call", |result| announce(result, "status", || json!("input_required")))],
    ),
    Fault::new("tasks/terminal-is-final", &[OnResult("tasks/get", fail_once_completed)]),
    Fault::new("tasks/timestamps-and-ttl", &[OnResult("tasks/get", |task| task["createdAt"] = json!(1_764_066_600))]),
    Fault::new(
        "tasks/input-required-status",
        &[OnResult("tasks/get", |task| show_as(task, "input_required", "working"))],
    ),
    Fault::new(
        "tasks/progress-token-kept",
        &[OnSent("notifications/progress", |notice| {
            if let Some(id) = notice["params"]["_meta"][RELATED_TASK].get("taskId").cloned() {
                notice["params"]["progressToken"] = id;
            }
        })],
    )
    .also(&["progress/*"]),
    Fault::new("tasks/progress-token-kept:late", &[OnResponse("*", report_late)]).also(&["progress/*"]),
    Fault::new(
        "tasks/result-blocks",
        &[Instead("tasks/result", |call| {
            named(call).ok().filter(|task| is_working(task)).map(|_| Err(Error::internal("The result is not ready")))
        })],
    ),
    Fault::new("tasks/result-is-original", &[OnResult("tasks/result", |result| remove(result, "content"))]),
    Fault::new("tasks/failure-reported", &[OnResult("tasks/get", |task| show_as(task, "failed", "completed"))]),
    Fault::new("tasks/related-task-meta", &[OnResult("tasks/result", |result| remove(result, "_meta"))]),
    Fault::new(
        "tasks/related-task-meta:question",
        &[OnSent(ELICITATION, |ask| remove(&mut ask["params"]["_meta"], RELATED_TASK))],
    ),
    Fault::new(
        "tasks/no-redundant-meta",
        &[OnResult("tasks/get", |task| task["_meta"][RELATED_TASK] = json!({"taskId": task["taskId"]}))],
    ),
];

/// Makes the error whose message holds `words` an internal one.
fn recode(error: &mut Value, words: &str) {
    if error["message"].as_str().is_some_and(|message| message.contains(words)) {
        error["code"] = json!(INTERNAL_ERROR);
    }
}

/// Sets a member of the task that `result` announces, if it announces one.
fn announce(result: &mut Value, member: &str, value: fn() -> Value) {
    if let Some(task) = result.get_mut("task") {
        task[member] = value();
    }
}

fn show_as(task: &mut Value, real: &str, shown: &str) {
    if task["status"] == real {
        task["status"] = json!(shown);
    }
}

fn is_working(task: &Task) -> bool {
    task.describe()["status"] == "working"
}

fn next_in_line() -> Value {
    static MADE: AtomicU64 = AtomicU64::new(0);
    json!(format!("task-{:08}", MADE.fetch_add(1, Ordering::Relaxed)))
}

fn fail_once_completed(task: &mut Value) {
    static SHOWN: Seen = Seen::new();
    if task["status"] == "completed" && SHOWN.is_repeat(&task["taskId"]) {
        task["status"] = json!("failed");
    }
}

/// The request that made the task came two before, with `tasks/result` between them.
fn cancel_by_notice(request: &mut Value) {
    let made_by = request["id"].as_u64().unwrap_or_default().saturating_sub(2);
    *request = rpc::notification("notifications/cancelled", json!({"requestId": made_by}));
}

async fn await_the_work(call: &Call) -> Option<Value> {
    let response = handle(call).await?;
    let id = &response["result"]["task"]["taskId"];
    if let Some(task) = call.server.tasks.all().iter().find(|task| call.calls("audit_order") && *id == task.id) {
        task.result(&Outbox::new().0).await.ok();
    }
    Some(response)
}

/// Sends a JSON body as the one message of an event stream.
fn into_stream(response: &mut Response) {
    if response.status().is_success() {
        let id = rand::random::<u64>();
        let part = |text: String| stream::iter([Ok(Bytes::from(text))]);
        let json = std::mem::take(response.body_mut()).into_data_stream();
        let events =
            part(format!("id: {id}-0\ndata:\n\nid: {id}-1\ndata: ")).chain(json).chain(part("\n\n".to_owned()));
        *response.body_mut() = Body::from_stream(events);
        response.headers_mut().remove("content-length");
        set(response.headers_mut(), "content-type", "text/event-stream");
    }
}

/// Reports progress once more, for the latest task that asked for it, whenever a completed task is polled.
fn report_late(call: &Call, response: &mut Value) {
    static TOKEN: Mutex<Value> = Mutex::new(Value::Null);
    let mut token = TOKEN.lock();
    if response["result"].get("task").is_some() && !call.meta("progressToken").is_null() {
        token.clone_from(call.meta("progressToken"));
    } else if response["result"]["status"] == "completed" && !token.is_null() {
        call.peer.push(rpc::notification("notifications/progress", json!({"progressToken": *token, "progress": 3})));
    }
}
