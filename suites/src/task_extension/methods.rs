//! `tasks/update` and `tasks/cancel`, and ids that name no task.

use std::collections::BTreeMap;

use super::course::{Course, about, another, asking, declaring, has_ended};
use super::{METHODS, OF_TASKS, SOURCE};
use crate::prelude::*;

const ASKS: &str = "`probes.eliciting_task` or `probes.elicits`, polled and given its input with `tasks/update`.";

pub(super) const UNKNOWN_ID_ON_GET: Check = Check {
    id: "ext-tasks/unknown-id-error",
    title: "Polling a task that does not exist gets -32602",
    sends: "`tasks/get` with a made-up id.",
    passes: "Error -32602.",
    fix: "Answer -32602 for an id that is unknown or has expired.",
    run: run!(unknown_id, &METHODS[..1]),
    ..OF_TASKS
};

pub(super) const UNKNOWN_ID_ON_CHANGE: Check = Check {
    id: "ext-tasks/unknown-id-refused",
    title: "Updating or cancelling a task that does not exist gets -32602",
    clauses: &[should(V2026_07_28, SOURCE)],
    sends: "`tasks/update` and `tasks/cancel` with a made-up id.",
    run: run!(unknown_id, &METHODS[1..]),
    ..UNKNOWN_ID_ON_GET
};

async fn unknown_id(cx: &Cx, methods: &[&str]) -> Verdict {
    for method in methods {
        let reply = declaring(about(cx.session(), method, "00000000-0000-4000-8000-000000000000")).await;
        reply.expect(reply.error_code() == Some(INVALID_PARAMS), format!("error -32602 for {method}"))?;
    }
    Ok(())
}

fn is_acknowledgement(reply: &Reply) -> Verdict {
    let result = reply.expect_result()?;
    let extra =
        result.as_object().into_iter().flatten().find(|(name, _)| !matches!(name.as_str(), "resultType" | "_meta"));
    let found = extra
        .map_or_else(|| format!("the resultType {}", result["resultType"]), |(name, _)| format!("the member {name}"));
    ensure(extra.is_none() && result["resultType"] == "complete", "an empty result of the type complete", found)
        .showing(reply)
}

pub(super) const CANCEL_ACKNOWLEDGED: Check = Check {
    id: "ext-tasks/cancel-acknowledged",
    title: "`tasks/cancel` gets an empty result",
    sends: "A call that makes a task, and `tasks/cancel` at once.",
    passes: "Only `resultType: complete`, with or without `_meta`. The task need not stop.",
    fix: "Acknowledge the request, and leave the task's status to `tasks/get`.",
    run: run!(cancel_acknowledged),
    ..OF_TASKS
};

async fn cancel_acknowledged(cx: &Cx) -> Verdict {
    let course = another(cx).await?;
    let reply = course.ask(cx, "tasks/cancel").await;
    if reply.is_error() && has_ended(course.ask(cx, "tasks/get").await.precondition()?) {
        return Err(Stop::untested("the task ended at once: let probes.task name a call that takes a second or two"));
    }
    is_acknowledgement(&reply)
}

pub(super) const UPDATE_ACKNOWLEDGED: Check = Check {
    id: "ext-tasks/update-acknowledged",
    title: "`tasks/update` gets an empty result",
    sends: ASKS,
    passes: "Only `resultType: complete`, with or without `_meta`.",
    fix: "Acknowledge the responses, and leave the task's status to `tasks/get`.",
    run: run!(update_acknowledged),
    ..OF_TASKS
};

async fn update_acknowledged(cx: &Cx) -> Verdict {
    let course = asking(cx).await?;
    // The server may refuse what mcpgrill made up for its form.
    let taken: Vec<_> = course.updates.iter().filter(|reply| reply.error_code() != Some(INVALID_PARAMS)).collect();
    if taken.is_empty() {
        return Err(Stop::untested("the server refused the made-up input"));
    }
    taken.into_iter().try_for_each(is_acknowledgement)
}

pub(super) const INPUT_KEYS_UNIQUE: Check = Check {
    id: "ext-tasks/input-keys-unique",
    title: "A key of `inputRequests` stands for one request in a task's whole life",
    sends: ASKS,
    passes: "A key has the same request in each poll, and does not come back once it is gone.",
    fix: "Number the task's requests, and store each with its key.",
    run: run!(input_keys_unique),
    ..OF_TASKS
};

async fn input_keys_unique(cx: &Cx) -> Verdict {
    let (course, mut seen) = (asking(cx).await?, BTreeMap::new());
    let gist = |request: &Value| {
        let mut request = request.clone();
        request.get_mut("params").and_then(Value::as_object_mut).map(|params| params.remove("_meta"));
        request
    };
    for (turn, poll) in course.polls.iter().filter(|poll| poll.is_result()).enumerate() {
        for (key, request) in poll.result()["inputRequests"].as_object().into_iter().flatten() {
            let Some((last_turn, earlier, same)) = seen.insert(key, (turn, poll, gist(request))) else { continue };
            let found =
                if same == gist(request) { "a key that was used before" } else { "another request under the same key" };
            ensure(same == gist(request) && last_turn + 1 == turn, "one key for each request", found)
                .showing(earlier)
                .showing(poll)?;
        }
    }
    Ok(())
}

pub(super) const UNKNOWN_KEYS_IGNORED: Check = Check {
    id: "ext-tasks/unknown-keys-ignored",
    title: "A response to a request that is not open is ignored",
    clauses: &[should(V2026_07_28, SOURCE)],
    sends: "`tasks/update` with a made-up key, for a task that waits for input.",
    passes: "A result, after which the task still waits.",
    fix: "Take only the responses whose keys are open, since a client may send one twice.",
    run: run!(unknown_keys_ignored),
    ..OF_TASKS
};

async fn unknown_keys_ignored(cx: &Cx) -> Verdict {
    let mut course = Course::start(cx, &asking(cx).await?.probe).await?;
    course.poll_until(cx, |task| task["status"] == "input_required").await;
    if course.state()["status"] != "input_required" {
        return Err(Stop::untested("the second task asked for nothing"));
    }
    let stray = json!({"mcpgrill-absent": {"action": "decline"}});
    let reply = course.ask(cx, "tasks/update").edit(|it| it["params"]["inputResponses"] = stray).await;
    let later = course.ask(cx, "tasks/get").await;
    course.ask(cx, "tasks/cancel").await;
    reply.expect_result()?;
    let status = &later.precondition()?["status"];
    ensure(status == "input_required", "a task that still waits", status.to_string()).showing(&reply).showing(&later)
}
