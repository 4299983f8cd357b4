//! Who may ask for a task, and of whom.

use mcpgrill_protocol::client::{Client, declining};
use mcpgrill_protocol::surface::declares;

use super::setup::{as_task, creation, task_call, task_support};
use super::{TOOL_TASKS, created, is_task_request, must_hold, should_hold};
use crate::asking::{ROOTS, asks, provoke};
use crate::flawed_request::plain_request;
use crate::prelude::*;

pub(super) const CAPABILITY_DECLARED: Check = Check {
    id: "tasks/capability-declared",
    title: "A server that makes tasks declares so",
    clauses: &must_hold("basic/utilities/tasks#capabilities"),
    sends: "A tool that is listed as supporting tasks, called as a task.",
    passes: "A task only from a server that declares `tasks.requests.tools.call`.",
    fix: "Add `\"tasks\": { \"requests\": { \"tools\": { \"call\": {} } } }` to the capabilities.",
    run: run!(ask_for_a_task),
    watch: Some(capability_declared),
    ..CHECK
};

async fn ask_for_a_task(cx: &Cx) -> Verdict {
    let creation = creation(cx).await;
    if !cx.surface().declares(TOOL_TASKS) {
        return Err(Stop::not_applicable("the server neither declares nor makes tasks"));
    }
    Err(Stop::untested(format!("a call as a task got {}, and no task", creation?)))
}

fn capability_declared(transcript: &Transcript, tally: &mut Tally) {
    for (message, _) in created(transcript) {
        let is_declared = declares(&transcript.server_capabilities, TOOL_TASKS);
        tally.expect(message, is_declared, "the capability tasks.requests.tools.call", || {
            "a task without it".to_owned()
        });
    }
}

pub(super) const IGNORED_WHEN_UNDECLARED: Check = Check {
    id: "tasks/ignored-when-undeclared",
    title: "`task` is ignored on a kind of request that does not support tasks",
    clauses: &must_hold("basic/utilities/tasks#task-support-and-handling"),
    sends: "A list request, or ping, with a `task` member.",
    passes: "The usual result.",
    fix: "Look at `task` only in the requests that `tasks.requests` declares, and allow unknown members elsewhere.",
    run: run!(ignored_when_undeclared),
    ..CHECK
};

async fn ignored_when_undeclared(cx: &Cx) -> Verdict {
    let request = || plain_request(cx, cx.session());
    request().await.precondition()?;
    let reply = as_task(request()).await;
    ensure(reply.expect_result()?["task"].is_null(), "the usual result", "a task").showing(&reply)
}

pub(super) const CLIENT_CAPABILITY_RESPECTED: Check = Check {
    id: "tasks/client-capability-respected",
    title: "Only a client that declares tasks is asked to run one",
    clauses: &should_hold("basic/utilities/tasks#capability-negotiation"),
    sends: "Each call that samples or elicits, from a client that does not declare tasks.",
    passes: "Requests with no `task` member.",
    fix: "Look for the request's kind under the client's `tasks.requests`, and send a plain request where it is absent.",
    run: run!(provoke, "samples"),
    watch: Some(client_capability_respected),
    ..CHECK
};

fn client_capability_respected(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks(transcript).filter(|ask| ask.method != ROOTS && ask.message.is_request()) {
        let capability = format!("tasks.requests.{}", ask.method.replace('/', "."));
        let holds = !is_task_request(ask.message) || ask.client_declares(transcript, &capability);
        tally.expect(ask.message, holds, "a plain request", || format!("a task, though {capability} was not declared"));
    }
}

pub(super) const SERVER_CANCELS_BY_METHOD: Check = Check {
    id: "tasks/server-cancels-by-method",
    title: "A server stops a task on the client with `tasks/cancel`",
    clauses: &must_hold("basic/utilities/cancellation#behavior-requirements"),
    sends: "`probes.samples`, if it has `input_timeout`, from a client that runs sampling as a task which never ends.",
    passes: "`tasks/cancel`, and no `notifications/cancelled` for the request that made the task.",
    fix: "Keep the task's id from the client's answer, and cancel by that.",
    run: run!(outlast_the_server),
    watch: Some(server_cancels_by_method),
    ..CHECK
};

async fn outlast_the_server(cx: &Cx) -> Verdict {
    let probe = cx.probe("samples")?;
    let hint = "give probes.samples an `input_timeout`: how long the server waits for the client";
    let timeout = probe.input_timeout.ok_or_else(|| Stop::untested(hint))?;
    let tasks = json!({"cancel": {}, "requests": {"sampling": {"createMessage": {}}}});
    let client =
        Client { capabilities: json!({"sampling": {}, "tasks": tasks}), answer: never_finishing, ..Client::default() };
    let session = cx.open(&cx.options().client(client).listening()).await?;
    session.call_tool(probe).within(timeout.saturating_add(cx.target().limits.timeout)).await;
    session.settle().await;
    Err(Stop::untested("the server cancelled no task on the client"))
}

fn never_finishing(request: &Value) -> Option<Value> {
    let task = |status| {
        let now = jiff::Timestamp::now().to_string();
        json!({"taskId": "mcpgrill-task", "status": status, "createdAt": now, "lastUpdatedAt": now, "ttl": null})
    };
    match request["method"].as_str()? {
        "tasks/result" => None,
        "tasks/get" => Some(task("working")),
        "tasks/cancel" => Some(task("cancelled")),
        _ if is_task_request(request) => Some(json!({"task": task("working")})),
        _ => declining(request),
    }
}

fn server_cancels_by_method(transcript: &Transcript, tally: &mut Tally) {
    transcript.calls_of("tasks/cancel").for_each(|_| tally.record(Ok(())));
    for notice in transcript.calls_of("notifications/cancelled") {
        let is_named = |request: &&Message| request.is_request() && request["id"] == notice["params"]["requestId"];
        if transcript.messages.iter().filter(is_named).any(|request| is_task_request(request)) {
            tally.record(Err(Stop::fail("tasks/cancel", "notifications/cancelled for a task").showing(notice)));
        }
    }
}

pub(super) const FORBIDDEN_TOOL_ERROR: Check = Check {
    id: "tasks/forbidden-tool-error",
    title: "Calling a tool as a task, when it does not support that, gets -32601",
    clauses: &should_hold("basic/utilities/tasks#tool-level-negotiation"),
    needs: &[Need::Capability(TOOL_TASKS)],
    sends: "`probes.ok` or a harmless tool, whose `taskSupport` is absent or forbidden, with a `task` member.",
    passes: "Error -32601.",
    fix: "Compare `task` with the tool's `taskSupport` before running it, and raise a protocol error.",
    run: run!(forbidden_tool_error),
    ..CHECK
};

async fn forbidden_tool_error(cx: &Cx) -> Verdict {
    let probe = cx.ok_call().await?;
    if task_support(cx, &probe) != "forbidden" {
        return Err(Stop::untested("let probes.ok name a tool that does not support tasks"));
    }
    as_task(cx.session().call_tool(&probe)).broken().await.expect_error(METHOD_NOT_FOUND)
}

pub(super) const REQUIRED_TOOL_ERROR: Check = Check {
    id: "tasks/required-tool-error",
    title: "Calling a tool plainly, when it runs only as a task, gets -32601",
    clauses: &must_hold("basic/utilities/tasks#tool-level-negotiation"),
    needs: &[Need::Capability(TOOL_TASKS)],
    sends: "`probes.task` or a harmless tool, whose `taskSupport` is required, with no `task` member.",
    passes: "Error -32601, or -32600, which the same page allows.",
    fix: "Raise it as a protocol error, so that the tool wrapper does not turn it into `isError`.",
    run: run!(required_tool_error),
    ..CHECK
};

async fn required_tool_error(cx: &Cx) -> Verdict {
    if !cx.surface().tools.iter().any(|tool| tool.runs_only_as_task()) {
        return Err(Stop::not_applicable("no tool runs only as a task"));
    }
    let reply = cx.session().call_tool(&task_call(cx, &["required"])?).broken().await;
    reply.expect(matches!(reply.error_code(), Some(METHOD_NOT_FOUND | INVALID_REQUEST)), "error -32601")
}
