//! The answer that announces a task.

use std::collections::HashSet;

use super::setup::{Followed, Task, any_task_call, creation, followed, spare};
use super::{FOLLOWED, TOO_QUICK, created, has_ended, must_hold, should_hold};
use crate::message_schemas::CREATE_TASK_RESULT;
use crate::prelude::*;

/// An answer that comes sooner did not wait for any work worth a task.
const PROMPT: Duration = Duration::from_millis(300);

pub(super) const CREATE_RESULT: Check = Check {
    id: "tasks/create-result",
    title: "A call that is accepted as a task is answered with the task",
    clauses: &must_hold("basic/utilities/tasks#result-retrieval"),
    passes: "A result with a `task` object. Its `ttl` need not be the one asked for.",
    fix: "Return `{ \"task\": … }` at once, and keep the tool's own result for `tasks/result`.",
    run: run!(create_result),
    ..FOLLOWED
};

async fn create_result(cx: &Cx) -> Verdict {
    let reply = creation(cx).await?;
    CREATE_TASK_RESULT.judge(cx.revision, reply.precondition()?).showing(&reply)
}

pub(super) const CREATE_IS_PROMPT: Check = Check {
    id: "tasks/create-is-prompt",
    title: "The task is announced without waiting for its work",
    clauses: &should_hold("basic/utilities/tasks#result-retrieval"),
    sends: "`probes.task`, and then `tasks/get` at once.",
    passes: "The task is still running. It fails if the answer is slow and the task over by then, twice in a row.",
    fix: "Store the task, start its work in the background, and answer without awaiting it.",
    run: run!(create_is_prompt),
    ..FOLLOWED
};

async fn create_is_prompt(cx: &Cx) -> Verdict {
    let Followed { task, early, .. } = followed(cx).await?;
    if !waited_for_work(&task, &early)? {
        return Ok(());
    }
    // A busy machine can delay one answer past the end of a short task.
    let task = Task::start(any_task_call(cx)?).await?;
    let waited = waited_for_work(&task, &task.ask(cx.session(), "tasks/get").await)?;
    ensure(!waited, "the task, while its work runs", "an answer only once the work was over").showing(&task.creation)
}

fn waited_for_work(task: &Task, early: &Reply) -> Result<bool, Stop> {
    match has_ended(early.precondition()?) {
        true if task.time_to(&task.creation) < PROMPT => Err(Stop::untested(TOO_QUICK)),
        has_ended => Ok(has_ended),
    }
}

pub(super) const IDS_UNIQUE_STRINGS: Check = Check {
    id: "tasks/ids-unique-strings",
    title: "Task ids are strings, and no two tasks share one",
    clauses: &must_hold("basic/utilities/tasks#task-id-requirements"),
    sends: "`probes.task`, or a harmless tool that supports tasks, three times at once.",
    passes: "A different string each time.",
    fix: "Make a random id for each task; do not derive it from the request or the clock.",
    run: run!(start_several),
    watch: Some(ids_unique_strings),
    ..FOLLOWED
};

async fn start_several(cx: &Cx) -> Verdict {
    spare(cx).await.map(drop)
}

fn ids_unique_strings(transcript: &Transcript, tally: &mut Tally) {
    let mut seen = HashSet::new();
    for (message, task) in created(transcript) {
        match task["taskId"].as_str() {
            Some(id) => tally.expect(message, seen.insert(id), "a new taskId", || "that of another task".to_owned()),
            None => tally.expect(message, false, "a string in taskId", || "none".to_owned()),
        }
    }
}

pub(super) const STARTS_WORKING: Check = Check {
    id: "tasks/starts-working",
    title: "A new task has the status `working`",
    clauses: &must_hold("basic/utilities/tasks#task-status-lifecycle"),
    passes: "`working`. A task that has really moved on by then is not judged.",
    fix: "Make every task with `working`; there is no status for one that is queued.",
    run: run!(starts_working),
    ..FOLLOWED
};

async fn starts_working(cx: &Cx) -> Verdict {
    let Followed { task, early, .. } = followed(cx).await?;
    let (first, next) = (&task.creation.result()["task"], early.result());
    let has_moved_on = first["status"] == next["status"] && (has_ended(first) || first["status"] == "input_required");
    if has_moved_on {
        return Err(Stop::untested(TOO_QUICK));
    }
    ensure(first["status"] == "working", "the status \"working\"", first["status"].to_string()).showing(&task.creation)
}
