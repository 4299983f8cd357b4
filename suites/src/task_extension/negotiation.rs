//! What a client that does not declare the extension gets.

use super::course::{about, is_task, usual};
use super::{EXTENSION, METHODS, OF_TASKS};
use crate::prelude::*;

/// The answer to the call that made a task, now without the extension.
async fn undeclared_call(cx: &Cx) -> Result<Reply, Stop> {
    let probe = usual(cx).await?.probe;
    let call = cx.session().call_tool(&probe).meta(meta::CLIENT_CAPABILITIES, json!({"elicitation": {"form": {}}}));
    let reply = cx.once("undeclared task call", call.into_future()).await;
    if reply.message.is_some() { Ok(reply) } else { Err(Stop::untested(format!("the plain call got {reply}"))) }
}

pub(super) const ONLY_WHEN_DECLARED: Check = Check {
    id: "ext-tasks/only-when-declared",
    title: "A request that does not declare the extension gets no task",
    sends: "A call that made a task, again without the extension.",
    passes: "The tool's own result, or an error.",
    fix: "Read the extension from each request's own capabilities, and remember nothing from earlier ones.",
    run: run!(only_when_declared),
    ..OF_TASKS
};

async fn only_when_declared(cx: &Cx) -> Verdict {
    let reply = undeclared_call(cx).await?;
    ensure(!is_task(reply.result()), "the tool's own result, or error -32021", "a task").showing(&reply)
}

pub(super) const REQUIRED_ERROR: Check = Check {
    id: "ext-tasks/required-error",
    title: "A tool that runs only as a task tells other clients which extension it needs",
    sends: "A call whose task completed, again without the extension.",
    passes: "Error -32021 with the extension in `data.requiredCapabilities`. It does not apply where there is a result.",
    fix: "Answer -32021, with `{\"extensions\": {\"io.modelcontextprotocol/tasks\": {}}}` as the required capabilities.",
    run: run!(required_error),
    ..OF_TASKS
};

async fn required_error(cx: &Cx) -> Verdict {
    let reply = undeclared_call(cx).await?;
    if !reply.is_error() {
        return Err(Stop::not_applicable("the tool also runs without the extension"));
    }
    if reply.error_code() != Some(MISSING_CAPABILITY) && usual(cx).await?.end()?.result()["status"] != "completed" {
        return Err(Stop::untested("the call fails as a task too: let probes.task name one that succeeds"));
    }
    reply.expect_error(MISSING_CAPABILITY)?;
    let is_named = reply.error()["data"]["requiredCapabilities"]["extensions"].get(EXTENSION).is_some();
    ensure(is_named, "the extension in data.requiredCapabilities", "an error without it").showing(&reply)
}

pub(super) const METHODS_NEED_CAPABILITY: Check = Check {
    id: "ext-tasks/methods-need-capability",
    title: "The `tasks/` methods refuse a client that does not declare the extension",
    sends: "`tasks/get`, `tasks/update` and `tasks/cancel` for a task, without the extension.",
    passes: "Error -32021 for each.",
    fix: "Look for the extension in the request's capabilities before looking for the task.",
    run: run!(methods_need_capability),
    ..OF_TASKS
};

async fn methods_need_capability(cx: &Cx) -> Verdict {
    let id = usual(cx).await?.id;
    for method in METHODS {
        let reply = about(cx.session(), method, &id).broken().await;
        reply.expect(reply.error_code() == Some(MISSING_CAPABILITY), format!("error -32021 for {method}"))?;
    }
    Ok(())
}

pub(super) const LISTEN_NEEDS_CAPABILITY: Check = Check {
    id: "ext-tasks/listen-needs-capability",
    title: "Listening to a task needs the extension",
    sends: "`subscriptions/listen` with `taskIds`, without the extension.",
    passes: "Error -32021. It does not apply to a server that lacks the method.",
    fix: "Refuse a filter with `taskIds` unless the request declares the extension.",
    run: run!(listen_needs_capability),
    ..OF_TASKS
};

async fn listen_needs_capability(cx: &Cx) -> Verdict {
    let session = cx.fresh_session().await?;
    let mark = session.mark();
    let filter = json!({"notifications": {"taskIds": ["mcpgrill-absent"]}});
    let _listening = session.request("subscriptions/listen", filter).broken().send();
    let is_answer = |it: &Message| it.is_response() || it.method() == Some("notifications/subscriptions/acknowledged");
    let first = session.message_after(mark, cx.target().limits.timeout, is_answer).await;
    let first = first.ok_or_else(|| Stop::untested("subscriptions/listen got no answer"))?;
    match first.error_code() {
        Some(MISSING_CAPABILITY) => Ok(()),
        Some(METHOD_NOT_FOUND) => Err(Stop::not_applicable("the server has no subscriptions/listen")),
        code => {
            let found = code.map_or_else(|| "a subscription".to_owned(), |code| format!("error {code}"));
            Err(Stop::fail("error -32021", found).showing(&first))
        }
    }
}
