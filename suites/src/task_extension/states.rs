//! How a task is described, from its creation to its end.

use super::OF_TASKS;
use super::course::{all, declaring, failing, has_ended, usual};
use crate::prelude::*;

const STATUSES: [&str; 5] = ["working", "input_required", "completed", "failed", "cancelled"];

/// A member, what it must be, and the test of that. A member that is absent is `None`.
type Member = (&'static str, &'static str, fn(Option<&Value>) -> bool);

const MEMBERS: [Member; 7] = [
    ("taskId", "a string", |it| it.is_some_and(Value::is_string)),
    ("status", "one of the five statuses", |it| it.is_some_and(|it| STATUSES.iter().any(|status| it == status))),
    ("statusMessage", "a string", |it| it.is_none_or(Value::is_string)),
    ("createdAt", "an ISO 8601 time", is_time),
    ("lastUpdatedAt", "an ISO 8601 time", is_time),
    ("ttlMs", "an integer or null", |it| it.is_some_and(|it| it.is_null() || is_integer(it))),
    ("pollIntervalMs", "an integer", |it| it.is_none_or(is_integer)),
];

fn is_time(value: Option<&Value>) -> bool {
    let parses = |text: &str| text.parse::<jiff::Timestamp>().is_ok() || text.parse::<jiff::civil::DateTime>().is_ok();
    value.and_then(Value::as_str).is_some_and(parses)
}

fn is_integer(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number.fract() == 0.0)
}

fn has_members(task: &Value) -> Verdict {
    MEMBERS.iter().try_for_each(|(name, kind, holds)| {
        let found = task.get(name).map_or_else(|| "none".to_owned(), Value::to_string);
        ensure(holds(task.get(name)), format!("{kind} as {name}"), found)
    })
}

fn has_payload(task: &Value) -> Verdict {
    let (holds, expected) = match task["status"].as_str() {
        Some("completed") => (task["result"]["content"].is_array(), "the tool's result in `result`"),
        Some("failed") => {
            (task["error"]["code"].is_i64() && task["error"]["message"].is_string(), "a JSON-RPC error in `error`")
        }
        Some("input_required") => (task["inputRequests"].is_object(), "the open requests in `inputRequests`"),
        _ => return Ok(()),
    };
    ensure(holds, expected, format!("the status {} without that", task["status"]))
}

pub(super) const RESULT_TYPES: Check = Check {
    id: "ext-tasks/result-types",
    title: "`resultType` is `task` where a task is created, and `complete` where it is polled",
    passes: "`task` in the answer to the call, and `complete` in each answer to `tasks/get`.",
    fix: "Set `resultType` by the request that is answered, and not in the stored task.",
    run: run!(result_types),
    ..OF_TASKS
};

async fn result_types(cx: &Cx) -> Verdict {
    let course = usual(cx).await?;
    let polls = course.polls.iter().filter(|poll| poll.is_result()).map(|poll| (poll, "complete"));
    [(&course.creation, "task")].into_iter().chain(polls).try_for_each(|(reply, due)| {
        let found = &reply.result()["resultType"];
        ensure(found == due, format!("the resultType \"{due}\""), found.to_string()).showing(reply)
    })
}

pub(super) const TASK_MEMBERS: Check = Check {
    id: "ext-tasks/task-members",
    title: "A task has its id, status, times and lifetime",
    passes: "`taskId`, `status`, `createdAt`, `lastUpdatedAt` and `ttlMs`, each of its type, wherever a task is described.",
    fix: "Put the members at the top of the result. `ttl` is now `ttlMs`, and `null` means no limit.",
    run: run!(task_members),
    ..OF_TASKS
};

async fn task_members(cx: &Cx) -> Verdict {
    let courses = all(cx).await?;
    let replies = courses.iter().flat_map(|course| [&course.creation].into_iter().chain(&course.polls));
    replies.filter(|reply| reply.is_result()).try_for_each(|reply| has_members(reply.result()).showing(reply))
}

pub(super) const CREATED_DURABLY: Check = Check {
    id: "ext-tasks/created-durably",
    title: "A task can be polled as soon as it is announced",
    passes: "The first `tasks/get` gives that task.",
    fix: "Store the task, and wait until the store can be read, before answering the call.",
    run: run!(created_durably),
    ..OF_TASKS
};

async fn created_durably(cx: &Cx) -> Verdict {
    let course = usual(cx).await?;
    let is_found = |poll: &Reply| poll.expect(poll.result()["taskId"] == course.id, "the task that was just announced");
    course.polls.iter().take(1).try_for_each(is_found)
}

pub(super) const STATUS_PAYLOAD: Check = Check {
    id: "ext-tasks/status-payload",
    title: "A polled task holds what its status promises",
    passes: "`result` when it is completed, `error` when it has failed, and `inputRequests` when it needs input.",
    fix: "Put the outcome into the answer to `tasks/get`; there is no `tasks/result` any more.",
    run: run!(status_payload),
    ..OF_TASKS
};

async fn status_payload(cx: &Cx) -> Verdict {
    let courses = all(cx).await?;
    // A tool error that is shown as a failure has a check of its own.
    let mut polls =
        courses.iter().flat_map(|course| &course.polls).filter(|poll| !is_failed_tool_result(poll.result()));
    polls.try_for_each(|poll| has_payload(poll.result()).showing(poll))?;
    courses.iter().find(|course| course.end().is_ok()).unwrap_or(&courses[0]).end().map(drop)
}

fn is_failed_tool_result(task: &Value) -> bool {
    task["status"] == "failed" && task["result"]["isError"] == true
}

pub(super) const TOOL_ERROR_COMPLETES: Check = Check {
    id: "ext-tasks/tool-error-completes",
    title: "A task whose tool reports `isError` is completed, and not failed",
    sends: "`probes.failing_task`, polled until it ends. If it has failed, the same call without the extension.",
    passes: "`completed` with `isError`, or `failed` where the plain call gets a JSON-RPC error too.",
    fix: "Keep `failed` for JSON-RPC errors. In 2025-11-25 it also stood for `isError`.",
    run: run!(tool_error_completes),
    ..OF_TASKS
};

async fn tool_error_completes(cx: &Cx) -> Verdict {
    let course = failing(cx).await?;
    let (end, task) = (course.end()?, course.state());
    let wrong = || end.fail_finding("the status completed, with the tool's error as the result", "the status failed");
    match task["status"].as_str() {
        Some("completed") if task["result"]["isError"] == true => Ok(()),
        _ if is_failed_tool_result(task) => Err(wrong()),
        Some("failed") => match cx.session().call_tool(&course.probe).await {
            plain if plain.is_tool_error() => Err(wrong().showing(&plain)),
            plain if plain.is_error() && plain.error_code() == task["error"]["code"].as_i64() => Ok(()),
            _ => Err(Stop::untested("let probes.failing_task name a call that ends with isError")),
        },
        _ => Err(Stop::untested("the task of probes.failing_task did not fail")),
    }
}

pub(super) const TERMINAL_IS_FINAL: Check = Check {
    id: "ext-tasks/terminal-is-final",
    title: "A task that has ended keeps its status",
    passes: "A further `tasks/get` shows the same status. A completed task may be marked failed once its `ttlMs` is over.",
    fix: "Make the three terminal statuses final in the store, whoever writes later.",
    run: run!(terminal_is_final),
    ..OF_TASKS
};

async fn terminal_is_final(cx: &Cx) -> Verdict {
    let course = usual(cx).await?;
    let (end, later) = (course.end()?, course.ask(cx, "tasks/get").await);
    let (before, after) = (&end.result()["status"], &later.precondition()?["status"]);
    let age = course.creation.exchange.at.elapsed().as_millis() as f64;
    let has_expired = after == "failed" && later.result()["ttlMs"].as_f64().is_some_and(|ttl| age > ttl);
    ensure(before == after || has_expired, format!("the status {before} again"), after.to_string())
        .showing(end)
        .showing(&later)
}

pub(super) const NOTIFICATIONS: Check = Check {
    id: "ext-tasks/notifications",
    title: "A task's subscription carries whole tasks, and no progress or logs",
    sends: "A call that makes a task and asks for progress, and `subscriptions/listen` for that task.",
    passes: "Each `notifications/tasks` holds all that `tasks/get` would. No progress or log message comes on the stream.",
    fix: "Send the same object that `tasks/get` returns, and tell of progress in its `statusMessage`.",
    run: run!(notifications),
    ..OF_TASKS
};

async fn notifications(cx: &Cx) -> Verdict {
    let (probe, session) = (usual(cx).await?.probe, cx.fresh_session().await?);
    let creation = declaring(session.call_tool(&probe)).with_progress().await;
    let (filter, mark) = (json!({"notifications": {"taskIds": [creation.precondition()?["taskId"]]}}), session.mark());
    // The monitors of the core protocol know no such filter.
    let listening = declaring(session.request("subscriptions/listen", filter)).broken().send();
    let is_last = |message: &Message| match message.method() {
        Some("notifications/subscriptions/acknowledged") => message["params"]["notifications"]["taskIds"][0].is_null(),
        _ => message.is_response() || has_ended(&message["params"]),
    };
    session.message_after(mark, cx.target().limits.timeout, is_last).await;
    let heard = session.read(|transcript| transcript.messages_after(mark).to_vec());
    let mut verdict = Err(Stop::untested("the server sent no notification of the task, which it need not"));
    for message in &heard {
        let is_on_the_stream = message["params"]["_meta"][meta::SUBSCRIPTION_ID] == *listening.id()
            || message.frame.stream.as_ref().is_some_and(|stream| stream.seq == listening.exchange.seq);
        match message.method() {
            Some("notifications/tasks") => {
                has_members(&message["params"]).and(has_payload(&message["params"])).showing(message)?;
                verdict = Ok(());
            }
            Some(method @ ("notifications/progress" | "notifications/message")) if is_on_the_stream => {
                return Err(Stop::fail("only notifications/tasks on the stream", method).showing(message));
            }
            _ => {}
        }
    }
    verdict
}
