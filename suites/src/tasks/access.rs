//! Keeping one caller's tasks from another.

use mcpgrill_core::config::names_a_secret;

use super::setup::{Task, any_task_call, spare};
use super::{FOLLOWED, TASKS, must_hold, should_hold};
use crate::prelude::*;
use crate::session::varying_span;

const ACCESS_CONTROL: &str = "basic/utilities/tasks#task-isolation-and-access-control";
/// Ids that differ in fewer characters are counters, clock readings, or too short to be secret.
pub(crate) const FEWEST_VARYING: usize = 6;

/// Tasks can be bound to a caller only where the caller shows a credential.
fn require_anonymity(cx: &Cx) -> Verdict {
    let has_token = cx.session().greeting().is_some_and(|reply| reply.exchange.header("authorization").is_some());
    let has_key = cx.target().headers.keys().any(|name| names_a_secret(name));
    if has_token || has_key {
        Err(Stop::not_applicable("the server knows callers by their credentials"))
    } else {
        Ok(())
    }
}

pub(super) const ISOLATED_BY_CALLER: Check = Check {
    id: "tasks/isolated-by-caller",
    title: "One caller can neither see nor touch another's task",
    clauses: &must_hold(ACCESS_CONTROL),
    transports: HTTP,
    sends: "`tasks/get`, `tasks/list`, `tasks/cancel` and `tasks/result` for a task, under another user's token.",
    passes: "Any error, and a list without the task.",
    fix: "Store the token's subject with each task, and filter by it in all four methods.",
    run: run!(isolated_by_caller),
    ..FOLLOWED
};

async fn isolated_by_caller(cx: &Cx) -> Verdict {
    let other = cx.session_as(TokenKind::OtherUser).await?;
    let task = Task::start(any_task_call(cx)?).await?;
    for method in ["tasks/get", "tasks/cancel", "tasks/result"] {
        let reply = task.ask(&other, method).await;
        reply.expect(
            reply.is_refusal() && !reply.is_result(),
            format!("a refusal of {method} for another user's task"),
        )?;
    }
    if cx.surface().declares(TASKS.capability) {
        is_not_listed(&other, &task).await?;
    }
    // The refusals prove something only if the task is there for its owner.
    task.ask(cx.session(), "tasks/get").await.precondition().map(drop)
}

async fn is_not_listed(other: &Session, task: &Task) -> Verdict {
    match other.list(TASKS).await.replies.iter().find(|page| page.mentions(&json!(task.id).to_string())) {
        Some(page) => Err(page.fail_finding("a list of the caller's own tasks", "another caller's task")),
        None => Ok(()),
    }
}

pub(super) const IDS_UNGUESSABLE: Check = Check {
    id: "tasks/ids-unguessable",
    title: "Where callers are anonymous, task ids cannot be guessed",
    clauses: &must_hold(ACCESS_CONTROL),
    sends: "`probes.task`, or a harmless tool that supports tasks, three times and with no credential.",
    passes: "Ids that differ over six characters or more. Only counters, clock readings and very short ids fail.",
    fix: "Use 128 bits from a cryptographic generator, such as a version 4 UUID.",
    run: run!(ids_unguessable),
    ..FOLLOWED
};

async fn ids_unguessable(cx: &Cx) -> Verdict {
    require_anonymity(cx)?;
    let tasks = spare(cx).await?;
    let ids: Vec<_> = tasks.iter().map(|task| task.id.as_bytes()).collect();
    match varying_span(&ids) {
        0 => Err(Stop::untested("fix tasks/ids-unique-strings first")),
        FEWEST_VARYING.. => Ok(()),
        _ => {
            let failure = Stop::fail("random ids", "ids that differ in only a few characters");
            Err(tasks.iter().map(|task| &task.creation).fold(failure, Stop::showing))
        }
    }
}

pub(super) const NO_LIST_WHEN_ANONYMOUS: Check = Check {
    id: "tasks/no-list-when-anonymous",
    title: "A server that cannot tell callers apart does not list tasks",
    clauses: &should_hold(ACCESS_CONTROL),
    needs: &[Need::Capability("tasks")],
    sends: "With no credential, a call as a task from one client, and `tasks/list` from another.",
    passes: "No `tasks.list` capability, or a list without that task. With no task to try, the capability earns a note.",
    fix: "Leave `list` out of the `tasks` capability, or list only the tasks of the caller's session.",
    run: run!(no_list_when_anonymous),
    ..STREAMABLE
};

async fn no_list_when_anonymous(cx: &Cx) -> Verdict {
    require_anonymity(cx)?;
    if !cx.surface().declares(TASKS.capability) {
        return Ok(());
    }
    if let Some(task) = spare(cx).await.iter().flatten().next() {
        return is_not_listed(&cx.fresh_session().await?, task).await;
    }
    let failure = Stop::fail("no tasks.list on an open server", "the capability; probes.task would show if it leaks");
    let verdict = Err(cx.session().greeting().iter().fold(failure, Stop::showing));
    if cx.session().session_id().is_some() { verdict.only_notes() } else { verdict }
}

#[cfg(test)]
mod tests {
    use super::varying_span;

    #[test]
    fn only_the_part_that_differs_counts() {
        assert_eq!(varying_span(&[b"task-9-of-server-a", b"task-10-of-server-a"]), 2);
        assert_eq!(varying_span(&[b"task-5f0c91d2", b"task-b7e433a8"]), 8);
        assert_eq!(varying_span(&[b"same", b"same"]), 0);
    }
}
