//! A task's status, times and progress as it goes along.

use std::collections::HashMap;

use mcpgrill_protocol::meta::{PROGRESS_TOKEN, RELATED_TASK};

use super::setup::{Asking, asking};
use super::{FOLLOWED, created, described, has_ended, must_hold, should_hold};
use crate::prelude::*;
use crate::progress::stream_of;

pub(super) const TERMINAL_IS_FINAL: Check = Check {
    id: "tasks/terminal-is-final",
    title: "A task that has ended keeps its status",
    clauses: &must_hold("basic/utilities/tasks#task-status-lifecycle"),
    passes: "After completed, failed or cancelled, each later `tasks/get` gives the same status, or an error.",
    fix: "Change the status through one function that refuses to leave a terminal one.",
    watch: Some(terminal_is_final),
    ..FOLLOWED
};

fn terminal_is_final(transcript: &Transcript, tally: &mut Tally) {
    let mut endings: HashMap<&str, (&Message, &Value)> = HashMap::new();
    for (message, task) in transcript.results_of("tasks/get") {
        let (Some(id), Some(request)) = (task["taskId"].as_str(), &message.request) else { continue };
        match endings.get(id) {
            // Answers may overtake each other, so only a request that was sent after the news counts.
            Some((news, status)) if request.exchange.seq > news.frame.seq => {
                tally.expect(message, task["status"] == **status, &format!("still {status}"), || {
                    task["status"].to_string()
                });
            }
            None if has_ended(task) => drop(endings.insert(id, (message, &task["status"]))),
            _ => {}
        }
    }
}

pub(super) const TIMESTAMPS_AND_TTL: Check = Check {
    id: "tasks/timestamps-and-ttl",
    title: "A task has `createdAt`, `lastUpdatedAt` and `ttl`",
    clauses: &must_hold("basic/utilities/tasks#ttl-and-resource-management"),
    passes: "Two ISO 8601 timestamps, and a `ttl` that is a number or null.",
    fix: "Write the times as text such as 2025-11-25T10:30:00Z, and keep a null `ttl` when dropping empty members.",
    watch: Some(timestamps_and_ttl),
    ..FOLLOWED
};

fn timestamps_and_ttl(transcript: &Transcript, tally: &mut Tally) {
    let is_time = |text: &str| text.parse::<jiff::Timestamp>().is_ok() || text.parse::<jiff::civil::DateTime>().is_ok();
    for (message, task) in described(transcript) {
        let found = |member| if task.get(member).is_some() { "something else" } else { "none" }.to_owned();
        for member in ["createdAt", "lastUpdatedAt"] {
            let expected = format!("an ISO 8601 timestamp in {member}");
            tally.expect(message, task[member].as_str().is_some_and(is_time), &expected, || found(member));
        }
        let has_ttl = task.get("ttl").is_some_and(|ttl| ttl.is_null() || ttl.is_number());
        tally.expect(message, has_ttl, "a number or null in ttl", || found("ttl"));
    }
}

pub(super) const INPUT_REQUIRED_STATUS: Check = Check {
    id: "tasks/input-required-status",
    title: "A task shows `input_required` while it waits for the client, and only then",
    clauses: &should_hold("basic/utilities/tasks#input-required-status"),
    sends: "`probes.eliciting_task`, with `tasks/get` before its question is answered and after its result.",
    passes: "`input_required` the first time, and another status the second.",
    fix: "Set the status before sending the question, and set it back when the answer comes.",
    run: run!(input_required_status),
    ..FOLLOWED
};

async fn input_required_status(cx: &Cx) -> Verdict {
    let Asking { waiting, late, .. } = asking(cx).await?;
    if has_ended(waiting.precondition()?) {
        return Err(Stop::untested("the task ended without waiting for its answer"));
    }
    let status = &waiting.result()["status"];
    ensure(status == "input_required", "input_required while the question is open", status.to_string())
        .showing(&waiting)?;
    ensure(late.result()["status"] != "input_required", "another status once it is answered", "input_required")
        .showing(&late)
}

pub(super) const PROGRESS_TOKEN_KEPT: Check = Check {
    id: "tasks/progress-token-kept",
    title: "A task's progress uses its request's token, and ends with the task",
    clauses: &must_hold("basic/utilities/progress#behavior-requirements"),
    passes: "Progress under the original token, until the same stream shows a terminal status. Progress is optional.",
    fix: "Keep the request's `progressToken` with the task, and stop reporting before storing its result.",
    watch: Some(progress_token_kept),
    ..FOLLOWED
};

fn progress_token_kept(transcript: &Transcript, tally: &mut Tally) {
    for (creation, task) in created(transcript) {
        let token = creation.request.as_ref().map_or(&Value::Null, |request| request.meta(PROGRESS_TOKEN));
        let is_its_end = |(_, told): &(&Message, &Value)| told["taskId"] == task["taskId"] && has_ended(told);
        let endings: Vec<_> = described(transcript).filter(is_its_end).map(|(message, _)| message).collect();
        for notice in transcript.calls_of("notifications/progress").filter(|_| !token.is_null()) {
            let params = &notice["params"];
            if params[PROGRESS_TOKEN] == *token {
                // Streams have no order among themselves.
                let is_late =
                    endings.iter().any(|end| stream_of(end) == stream_of(notice) && end.frame.seq < notice.frame.seq);
                tally.expect(notice, !is_late, "no progress once the task has ended", || "more progress".to_owned());
            } else if task["taskId"].is_string() && params["_meta"][RELATED_TASK]["taskId"] == task["taskId"] {
                tally.expect(notice, false, "the token of the task's request", || "another token".to_owned());
            }
        }
    }
}
