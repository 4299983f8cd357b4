//! Getting, listing and cancelling tasks.

use mcpgrill_protocol::meta::RELATED_TASK;

use super::setup::{Followed, Task, any_task_call, followed, spare};
use super::{FOLLOWED, TASKS, TOOL_TASKS, has_ended, must_hold};
use crate::prelude::*;

/// In the form that most servers use, so that it is looked up and not turned away for its form.
const ABSENT_ID: &str = "00000000-0000-4000-8000-000000000000";
const CANCELLING: &[Need] = &[Need::Capability(TOOL_TASKS), Need::Capability("tasks.cancel")];

pub(super) const UNKNOWN_ID_ERROR: Check = Check {
    id: "tasks/unknown-id-error",
    title: "An unknown `taskId` gets -32602",
    clauses: &must_hold("basic/utilities/tasks#protocol-errors"),
    needs: &[Need::Capability("tasks")],
    sends: "`tasks/get`, `tasks/result` and, where declared, `tasks/cancel` for an id that no task has.",
    passes: "Error -32602 from each.",
    fix: "Map the store's miss to -32602 in all three methods.",
    run: run!(unknown_id_error),
    ..CHECK
};

async fn unknown_id_error(cx: &Cx) -> Verdict {
    let cancel = cx.surface().declares("tasks.cancel").then_some("tasks/cancel");
    for method in ["tasks/get", "tasks/result"].into_iter().chain(cancel) {
        let reply = cx.session().request(method, json!({"taskId": ABSENT_ID})).await;
        reply.expect(reply.error_code() == Some(INVALID_PARAMS), format!("error -32602 from {method}"))?;
    }
    Ok(())
}

pub(super) const LIST_BAD_CURSOR: Check = Check {
    id: "tasks/list-bad-cursor",
    title: "A bad cursor for `tasks/list` gets -32602",
    clauses: &must_hold("basic/utilities/tasks#protocol-errors"),
    needs: &[Need::Capability(TASKS.capability)],
    sends: "`tasks/list` with a cursor that the server never gave.",
    passes: "Error -32602.",
    fix: "Refuse a cursor that does not decode or names nothing, even if you never page.",
    run: run!(list_bad_cursor),
    ..CHECK
};

async fn list_bad_cursor(cx: &Cx) -> Verdict {
    cx.session().request(TASKS.method, json!({"cursor": "mcpgrill-no-such-cursor"})).await.expect_error(INVALID_PARAMS)
}

pub(super) const LIST_COMPLETE: Check = Check {
    id: "tasks/list-complete",
    title: "`tasks/list` shows every task that `tasks/get` finds",
    clauses: &must_hold("basic/utilities/tasks#task-listing"),
    needs: &[Need::Capability(TOOL_TASKS), Need::Capability(TASKS.capability)],
    sends: "Three calls as tasks, and then `tasks/list` to its last page.",
    passes: "Each task is listed, or `tasks/get` no longer finds it.",
    fix: "List from the store that `tasks/get` reads, and give a `nextCursor` whenever more tasks remain.",
    run: run!(list_complete),
    ..CHECK
};

async fn list_complete(cx: &Cx) -> Verdict {
    let mut verdict = Err(Stop::untested("the tasks were gone before they could be listed"));
    let tasks = spare(cx).await?;
    let pages = cx.session().list(TASKS).await;
    let Some(last) = pages.replies.last().filter(|_| !pages.unfinished) else {
        return Err(Stop::untested("the list of tasks has more pages than limits.max_pages"));
    };
    for task in tasks {
        if pages.keys().contains(&task.id.as_str()) {
            verdict = Ok(());
        } else if task.ask(cx.session(), "tasks/get").await.is_result() {
            // Tasks that come and go during a walk can shift its pages.
            let is_listed = cx.session().list(TASKS).await.keys().contains(&task.id.as_str());
            last.expect_result()?;
            ensure(is_listed, "each task in the list", "a list without one that tasks/get finds").showing(last)?;
        }
    }
    verdict
}

pub(super) const ID_PARAMETER_WINS: Check = Check {
    id: "tasks/id-parameter-wins",
    title: "The `taskId` parameter outranks a task that `_meta` names",
    clauses: &must_hold("basic/utilities/tasks#associating-task-related-messages"),
    sends: "`tasks/get` for one task, with another under the related-task key.",
    passes: "The task of the parameter.",
    fix: "Ignore the related-task key in `tasks/get`, `tasks/result` and `tasks/cancel`, also when routing the response.",
    run: run!(id_parameter_wins),
    ..FOLLOWED
};

async fn id_parameter_wins(cx: &Cx) -> Verdict {
    let tasks = spare(cx).await?;
    let [task, other, ..] = &tasks[..] else { return Err(Stop::Error("two tasks are needed".to_owned())) };
    let get = || task.ask(cx.session(), "tasks/get");
    let reply = get().meta(RELATED_TASK, json!({"taskId": other.id})).broken().await;
    if reply.result()["taskId"] == task.id {
        return Ok(());
    }
    get().await.precondition()?;
    let found = if reply.is_result() { "another task".to_owned() } else { reply.to_string() };
    Err(reply.fail_finding("the task that the parameter names", found))
}

pub(super) const CANCEL_SETS_STATUS: Check = Check {
    id: "tasks/cancel-sets-status",
    title: "A cancelled task is `cancelled` in the answer, and stays so",
    clauses: &must_hold("basic/utilities/tasks#task-cancellation"),
    needs: CANCELLING,
    sends: "`tasks/cancel` while `probes.task` runs, then `tasks/get` at once and when the work would have ended.",
    passes: "The status `cancelled` each time. The task may be gone after the first.",
    fix: "Store the status before answering, and do not let work that ends later overwrite it.",
    run: run!(cancel_sets_status),
    ..CHECK
};

async fn cancel_sets_status(cx: &Cx) -> Verdict {
    let task = Task::start(any_task_call(cx)?).await?;
    let ask = |method| task.ask(cx.session(), method);
    let is_cancelled = |reply: &Reply| match reply.result()["status"].as_str() {
        Some("cancelled") => Ok(()),
        Some(status) => Err(reply.fail_finding("the status \"cancelled\"", format!("\"{status}\""))),
        None => Err(reply.fail("the task, with the status \"cancelled\"")),
    };
    let stays_so = |reply: Reply| if reply.is_error() { Ok(()) } else { is_cancelled(&reply) };
    let (cancel, next) = (ask("tasks/cancel").await, ask("tasks/get").await);
    let was_too_late = cancel.result()["status"] != "cancelled" && next.result()["status"] != "cancelled";
    if was_too_late && has_ended(next.precondition()?) {
        return Err(Stop::untested("the task ended before it could be cancelled: let probes.task name a slower call"));
    }
    is_cancelled(&cancel)?;
    stays_so(next)?;
    // The same call, left to run, shows when the work would have ended.
    if let Ok(twin) = followed(cx).await {
        tokio::time::sleep_until((task.creation.exchange.at + twin.task.time_to(&twin.result)).into()).await;
        cx.session().settle().await;
    }
    stays_so(ask("tasks/get").await)
}

pub(super) const CANCEL_TERMINAL_ERROR: Check = Check {
    id: "tasks/cancel-terminal-error",
    title: "Cancelling a task that has ended gets -32602",
    clauses: &must_hold("basic/utilities/tasks#task-cancellation"),
    needs: CANCELLING,
    sends: "`tasks/cancel` for a task whose status is terminal.",
    passes: "Error -32602.",
    fix: "Look at the status first, and refuse when it is completed, failed or cancelled.",
    run: run!(cancel_terminal_error),
    ..CHECK
};

async fn cancel_terminal_error(cx: &Cx) -> Verdict {
    let Followed { task, late, .. } = followed(cx).await?;
    if !has_ended(late.precondition()?) {
        return Err(Stop::untested("fix tasks/result-blocks first"));
    }
    task.ask(cx.session(), "tasks/cancel").await.expect_error(INVALID_PARAMS)
}

pub(super) const GET_NOT_STREAMED: Check = Check {
    id: "tasks/get-not-streamed",
    title: "`tasks/get` is answered as plain JSON",
    clauses: &[noted(V2025_11_25, "basic/utilities/tasks#input-required-status"), dropped(V2026_07_28)],
    transports: HTTP,
    passes: "`application/json`. An event stream earns a note, since the rule holds only where it is possible.",
    fix: "Answer a poll with a JSON body, and keep streams for `tasks/result`.",
    watch: Some(get_not_streamed),
    ..FOLLOWED
};

fn get_not_streamed(transcript: &Transcript, tally: &mut Tally) {
    for (message, _) in transcript.results_of("tasks/get") {
        let verdict = ensure(message.frame.event.is_none(), "application/json", "an event stream");
        tally.record(verdict.showing(message));
    }
}
