//! Keeping one caller's tasks from another.

use super::course::{about, another, declaring};
use super::{METHODS, OF_TASKS};
use crate::prelude::*;
use crate::session::varying_span;
use crate::tasks::FEWEST_VARYING;

pub(super) const IDS_UNGUESSABLE: Check = Check {
    id: "ext-tasks/ids-unguessable",
    title: "Task ids cannot be guessed",
    sends: "A call that makes a task, three times.",
    passes: "Ids that differ over six characters or more. Only counters, clock readings and very short ids fail.",
    fix: "Use 128 bits from a cryptographic generator, such as a version 4 UUID.",
    run: run!(ids_unguessable),
    ..OF_TASKS
};

async fn ids_unguessable(cx: &Cx) -> Verdict {
    let courses = [another(cx).await?, another(cx).await?, another(cx).await?];
    join_all(courses.iter().map(|course| course.ask(cx, "tasks/cancel").into_future())).await;
    let ids: Vec<_> = courses.iter().map(|course| course.id.as_bytes()).collect();
    match varying_span(&ids) {
        0 => Err(Stop::untested("equal calls share one task: put {unique} into the arguments of probes.task")),
        FEWEST_VARYING.. => Ok(()),
        _ => {
            let failure = Stop::fail("random ids", "ids that differ in only a few characters");
            Err(courses.iter().map(|course| &course.creation).fold(failure, Stop::showing))
        }
    }
}

pub(super) const ISOLATED_BY_CALLER: Check = Check {
    id: "ext-tasks/isolated-by-caller",
    title: "One caller can neither see nor touch another's task",
    transports: HTTP,
    sends: "`tasks/get`, `tasks/update` and `tasks/cancel` for a task, under another user's token.",
    passes: "A refusal of `tasks/get`, and a task that the other's `tasks/cancel` has not cancelled.",
    fix: "Store the token's subject with each task, and filter by it in all three methods.",
    run: run!(isolated_by_caller),
    ..OF_TASKS
};

async fn isolated_by_caller(cx: &Cx) -> Verdict {
    let (other, course) = (cx.session_as(TokenKind::OtherUser).await?, another(cx).await?);
    let [get, update, cancel] = METHODS.map(|method| declaring(about(&other, method, &course.id)));
    let seen = get.await;
    seen.expect(!seen.is_result(), "a refusal of tasks/get for another user's task")?;
    // An unknown id may be acknowledged, so only the effect tells.
    update.await;
    let cancellation = cancel.await;
    let own = course.ask(cx, "tasks/get").await;
    let is_untouched = own.precondition()?["status"] != "cancelled";
    ensure(is_untouched, "a task that another user cannot cancel", "the status cancelled")
        .showing(&cancellation)
        .showing(&own)
}
