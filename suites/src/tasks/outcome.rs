//! A task's result, and the `_meta` that ties messages to their task.

use mcpgrill_protocol::meta::RELATED_TASK;

use super::setup::{Asking, Followed, Task, asking, followed};
use super::{FOLLOWED, TOO_QUICK, has_ended, must_hold, should_hold};
use crate::prelude::*;

pub(super) const RESULT_BLOCKS: Check = Check {
    id: "tasks/result-blocks",
    title: "`tasks/result` waits until the task has ended",
    clauses: &must_hold("basic/utilities/tasks#result-retrieval"),
    sends: "`tasks/result` while `probes.task` is still running, and then `tasks/get`.",
    passes: "The task has ended by then, or is gone.",
    fix: "Hold the response until the status is terminal; do not answer that the result is not ready.",
    run: run!(result_blocks),
    ..FOLLOWED
};

async fn result_blocks(cx: &Cx) -> Verdict {
    let Followed { early, result, late, .. } = followed(cx).await?;
    if has_ended(early.precondition()?) {
        return Err(Stop::untested(TOO_QUICK));
    }
    if late.error_code() == Some(INVALID_PARAMS) || has_ended(late.precondition()?) {
        return Ok(());
    }
    let found = format!("{result} while the status was {}", late.result()["status"]);
    Err(result.fail_finding("no answer before the task has ended", found).showing(&late))
}

pub(super) const RESULT_IS_ORIGINAL: Check = Check {
    id: "tasks/result-is-original",
    title: "`tasks/result` gives what the plain call would have given",
    clauses: &must_hold("basic/utilities/tasks#result-retrieval"),
    passes: "A tool's result; for a task that did not complete, or is gone, also a JSON-RPC error.",
    fix: "Return the stored result as it is, not the task and not wrapped in another object.",
    run: run!(result_is_original),
    ..FOLLOWED
};

async fn result_is_original(cx: &Cx) -> Verdict {
    let Followed { task, mut result, late, .. } = followed(cx).await?;
    if late.is_result() && !has_ended(late.result()) {
        return Err(Stop::untested("fix tasks/result-blocks first"));
    }
    if result.is_error() && late.result()["status"] == "completed" {
        // The error may have been about asking too early.
        result = task.ask(cx.session(), "tasks/result").await;
        if task.ask(cx.session(), "tasks/get").await.is_result() {
            result.expect_result()?;
        }
    }
    if result.is_error() {
        return late.precondition().map(drop);
    }
    ensure(result.expect_result()?["content"].is_array(), "the tool's result", "a result with no content")
        .showing(&result)
}

pub(super) const FAILURE_REPORTED: Check = Check {
    id: "tasks/failure-reported",
    title: "A task whose work fails ends as `failed`, and says why",
    clauses: &should_hold("basic/utilities/tasks#task-execution-errors"),
    sends: "`probes.failing_task`, then `tasks/result` and `tasks/get`.",
    passes: "The status `failed` with a `statusMessage`. A result with `isError` counts as a failure.",
    fix: "Look at `isError` when storing the result, and copy the cause to `statusMessage`.",
    run: run!(failure_reported),
    ..FOLLOWED
};

async fn failure_reported(cx: &Cx) -> Verdict {
    let task = Task::start(cx.session().call_tool(cx.probe("failing_task")?)).await?;
    let Followed { result, late, .. } = task.follow(cx.session()).await?;
    let task = late.precondition()?;
    if !has_ended(task) || !(result.is_refusal() || task["status"] == "failed") {
        return Err(Stop::untested("probes.failing_task did not end in a failure"));
    }
    ensure(task["status"] == "failed", "the status \"failed\"", task["status"].to_string()).showing(&late)?;
    ensure(task["statusMessage"].as_str().is_some_and(|why| !why.is_empty()), "a statusMessage", "none").showing(&late)
}

pub(super) const RELATED_TASK_META: Check = Check {
    id: "tasks/related-task-meta",
    title: "A task's result and its questions name the task in `_meta`",
    clauses: &must_hold("basic/utilities/tasks#related-task-metadata"),
    sends: "`tasks/result` for `probes.task` or a harmless tool, and `probes.eliciting_task` if there is one.",
    passes: "`io.modelcontextprotocol/related-task` holds the task's id.",
    fix: "Add the key wherever a task's result or request leaves the server.",
    run: run!(related_task_meta),
    ..FOLLOWED
};

async fn related_task_meta(cx: &Cx) -> Verdict {
    let names = |task: &Task, holder: &Value| {
        let found = if holder["_meta"][RELATED_TASK].is_null() { "no such key" } else { "something else" };
        ensure(task.is_named_by(holder), format!("the task's id under {RELATED_TASK}"), found)
    };
    let asking = asking(cx).await;
    if let Ok(Asking { task, question, .. }) = &asking {
        names(task, &question["params"]).showing(question)?;
    }
    match followed(cx).await {
        Ok(Followed { task, result, .. }) if result.is_result() => names(&task, result.result()).showing(&result),
        _ if asking.is_ok() => Ok(()),
        followed => followed?.result.precondition().map(drop),
    }
}

pub(super) const NO_REDUNDANT_META: Check = Check {
    id: "tasks/no-redundant-meta",
    title: "Messages that describe a task do not name it again in `_meta`",
    clauses: &should_hold("basic/utilities/tasks#associating-task-related-messages"),
    passes: "No related-task key on status notices, or on the results of `tasks/get`, `tasks/list` and `tasks/cancel`.",
    fix: "Add the key only to `tasks/result`, and to what the task itself sends.",
    watch: Some(no_redundant_meta),
    ..FOLLOWED
};

fn no_redundant_meta(transcript: &Transcript, tally: &mut Tally) {
    let results =
        ["tasks/get", "tasks/list", "tasks/cancel"].into_iter().flat_map(|method| transcript.results_of(method));
    let notices = transcript.calls_of("notifications/tasks/status").map(|notice| (notice, &notice["params"]));
    for (message, holder) in results.chain(notices) {
        let is_absent = holder["_meta"][RELATED_TASK].is_null();
        tally.expect(message, is_absent, "no related-task key in _meta", || RELATED_TASK.to_owned());
    }
}
