//! The tasks of 2025-11-25: calls that return at once, and whose result is fetched later.

mod access;
mod creation;
mod methods;
mod negotiation;
mod outcome;
mod setup;
mod status;

pub(crate) use self::access::FEWEST_VARYING;
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    // First, so that its wait overlaps that for the task which is followed.
    methods::CANCEL_SETS_STATUS,
    negotiation::CAPABILITY_DECLARED,
    negotiation::IGNORED_WHEN_UNDECLARED,
    negotiation::CLIENT_CAPABILITY_RESPECTED,
    negotiation::SERVER_CANCELS_BY_METHOD,
    negotiation::FORBIDDEN_TOOL_ERROR,
    negotiation::REQUIRED_TOOL_ERROR,
    methods::UNKNOWN_ID_ERROR,
    methods::LIST_BAD_CURSOR,
    methods::LIST_COMPLETE,
    methods::ID_PARAMETER_WINS,
    methods::CANCEL_TERMINAL_ERROR,
    methods::GET_NOT_STREAMED,
    access::ISOLATED_BY_CALLER,
    access::IDS_UNGUESSABLE,
    access::NO_LIST_WHEN_ANONYMOUS,
    creation::CREATE_RESULT,
    creation::CREATE_IS_PROMPT,
    creation::IDS_UNIQUE_STRINGS,
    creation::STARTS_WORKING,
    status::TERMINAL_IS_FINAL,
    status::TIMESTAMPS_AND_TTL,
    status::INPUT_REQUIRED_STATUS,
    status::PROGRESS_TOKEN_KEPT,
    outcome::RESULT_BLOCKS,
    outcome::RESULT_IS_ORIGINAL,
    outcome::FAILURE_REPORTED,
    outcome::RELATED_TASK_META,
    outcome::NO_REDUNDANT_META,
];

const TOOL_TASKS: &str = "tasks.requests.tools.call";
const TOO_QUICK: &str = "the task ended at once: let probes.task name a call that takes a second or two";
const TASKS: Listing = Listing { method: "tasks/list", member: "tasks", capability: "tasks.list", key: "taskId" };

/// What most of these checks share: one task, followed from its creation to its end.
const FOLLOWED: Check = Check {
    needs: &[Need::Capability(TOOL_TASKS)],
    sends: "`probes.task`, or a harmless tool that supports tasks, followed with `tasks/get` and `tasks/result`.",
    run: run!(setup::follow_for_monitors),
    ..CHECK
};

/// The clauses of a rule that only 2025-11-25 has, since tasks then became an extension.
const fn must_hold(source: &'static str) -> [Clause; 2] {
    [must(V2025_11_25, source), dropped(V2026_07_28)]
}

const fn should_hold(source: &'static str) -> [Clause; 2] {
    [should(V2025_11_25, source), dropped(V2026_07_28)]
}

fn has_ended(task: &Value) -> bool {
    matches!(task["status"].as_str(), Some("completed" | "failed" | "cancelled"))
}

/// Each task that the server made, with the response that announced it.
fn created(transcript: &Transcript) -> impl Iterator<Item = (&Message, &Value)> {
    let answers = transcript.results_of("tools/call").map(|(message, result)| (message, &result["task"]));
    answers.filter(|(message, task)| task.is_object() && message.request.as_ref().is_some_and(|r| is_task_request(r)))
}

fn is_task_request(request: &Value) -> bool {
    !request["params"]["task"].is_null()
}

/// Each description of a task, wherever the server gave it.
fn described(transcript: &Transcript) -> impl Iterator<Item = (&Message, &Value)> {
    let lists = transcript.results_of(TASKS.method);
    let listed = lists.flat_map(|(list, page)| page["tasks"].as_array().into_iter().flatten().map(move |t| (list, t)));
    let notices = transcript.calls_of("notifications/tasks/status").map(|notice| (notice, &notice["params"]));
    let named = transcript.results_of("tasks/get").chain(transcript.results_of("tasks/cancel"));
    created(transcript).chain(named).chain(listed).chain(notices)
}
