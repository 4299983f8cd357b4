//! The few tasks that a revision's checks start, and share.

use std::time::Instant;

use futures_util::future::{join, try_join_all};
use mcpgrill_protocol::client::{accepting, declining, silent};
use mcpgrill_protocol::tool_policy::Access;

use crate::asking::{ELICITATION, ScriptedClient};
use crate::prelude::*;

/// Long enough for any check, and short enough to leave little behind.
const TTL_MS: u64 = 60_000;
/// Enough to tell counters from random ids.
const SPARE_TASKS: usize = 3;

/// A task that the server has accepted.
#[derive(Debug, Clone)]
pub(super) struct Task {
    pub id: String,
    pub creation: Reply,
}

/// One task, from its creation to its end.
#[derive(Debug, Clone)]
pub(super) struct Followed {
    pub task: Task,
    /// `tasks/get`, straight after the creation.
    pub early: Reply,
    pub result: Reply,
    /// `tasks/get`, after the result.
    pub late: Reply,
}

/// A task that asked the user for something.
#[derive(Debug, Clone)]
pub(super) struct Asking {
    pub task: Task,
    pub question: Message,
    /// `tasks/get`, while the question was open.
    pub waiting: Reply,
    /// `tasks/get`, after the result.
    pub late: Reply,
}

impl Task {
    pub async fn start(call: Call) -> Result<Self, Stop> {
        Self::announced_by(as_task(call).await)
    }

    fn announced_by(creation: Reply) -> Result<Self, Stop> {
        let id = creation.precondition()?["task"]["taskId"].as_str().map(str::to_owned);
        Ok(Self { id: id.ok_or_else(|| Stop::untested("the call made no task with a usable id"))?, creation })
    }

    pub fn ask(&self, session: &Session, method: &str) -> Call {
        session.request(method, json!({"taskId": self.id}))
    }

    pub async fn follow(self, session: &Session) -> Result<Followed, Stop> {
        let (early, result) = (self.ask(session, "tasks/get"), self.ask(session, "tasks/result"));
        let (early, result) = join(early.into_future(), result.into_future()).await;
        if result.is_silent() {
            return Err(Stop::untested(format!("tasks/result got {result}: name a quicker task, or raise --timeout")));
        }
        let late = self.ask(session, "tasks/get").await;
        Ok(Followed { task: self, early, result, late })
    }

    /// Whether `holder` names this task in its `_meta`.
    pub fn is_named_by(&self, holder: &Value) -> bool {
        holder["_meta"][meta::RELATED_TASK]["taskId"] == self.id
    }

    /// How long after the call `reply` came.
    pub fn time_to(&self, reply: &Reply) -> Duration {
        let came = reply.message.as_ref().map_or_else(Instant::now, |message| message.frame.at);
        came.saturating_duration_since(self.creation.exchange.at)
    }
}

pub(super) fn as_task(call: Call) -> Call {
    call.edit(|message| message["params"]["task"] = json!({"ttl": TTL_MS}))
}

pub(super) fn task_support<'a>(cx: &'a Cx, probe: &Probe) -> &'a str {
    let tool = cx.surface().tool(probe.tool.as_deref().unwrap_or_default());
    tool.and_then(|tool| tool["execution"]["taskSupport"].as_str()).unwrap_or("forbidden")
}

/// `probes.task`, or else a call derived from a harmless tool, whose `taskSupport` is one of `supports`.
pub(super) fn task_call(cx: &Cx, supports: &[&str]) -> Result<Probe, Stop> {
    let is_harmless = |name| cx.policy().access(name) == Access::Harmless && !cx.is_fatal(name);
    let harmless = cx.surface().tools.iter().filter(|tool| is_harmless(tool.name()));
    let mut tools: Vec<_> =
        harmless.filter(|tool| supports.iter().any(|s| tool["execution"]["taskSupport"] == *s)).collect();
    tools.sort_by_key(|tool| (!tool.runs_only_as_task(), tool.seems_slow()));
    let named = cx.probe("task").ok().filter(|probe| supports.contains(&task_support(cx, probe))).cloned();
    named.or_else(|| tools.into_iter().find_map(Probe::sample)).ok_or_else(|| {
        let unfit = format!("probes.task must name a tool whose taskSupport is {}", supports.join(" or "));
        cx.probe("task").err().unwrap_or_else(|| Stop::untested(unfit))
    })
}

pub(super) fn any_task_call(cx: &Cx) -> Result<Call, Stop> {
    Ok(cx.session().call_tool(&task_call(cx, &["required", "optional"])?))
}

/// The answer to the first call as a task, and the task's course if it made one.
async fn first_task(cx: &Cx) -> Result<(Reply, Result<Followed, Stop>), Stop> {
    let play = async {
        let creation = as_task(any_task_call(cx)?.with_progress()).await;
        let followed = async { Task::announced_by(creation.clone())?.follow(cx.session()).await }.await;
        Ok((creation, followed))
    };
    cx.once("first task", play).await
}

pub(super) async fn creation(cx: &Cx) -> Result<Reply, Stop> {
    Ok(first_task(cx).await?.0)
}

pub(super) async fn followed(cx: &Cx) -> Result<Followed, Stop> {
    first_task(cx).await?.1
}

/// Makes the traffic, and leaves the verdict to a monitor.
pub(super) async fn follow_for_monitors(cx: &Cx) -> Verdict {
    followed(cx).await?.task.ask(cx.session(), "tasks/get").await;
    Err(Stop::untested("the task got nothing that this rule covers"))
}

/// Tasks that nobody waits for.
pub(super) async fn spare(cx: &Cx) -> Result<Vec<Task>, Stop> {
    let start = |_| async { Task::start(any_task_call(cx)?).await };
    cx.once("spare tasks", try_join_all((0..SPARE_TASKS).map(start))).await
}

/// `probes.eliciting_task`, or else `probes.elicits` where its tool supports tasks, with its question held open.
pub(super) async fn asking(cx: &Cx) -> Result<Asking, Stop> {
    let elicits = cx.probe("elicits").ok().filter(|probe| task_support(cx, probe) != "forbidden");
    let probe = cx.probe("eliciting_task").or_else(|hint| elicits.ok_or(hint))?;
    let play = async {
        let scripted = ScriptedClient::capable(cx).await?;
        let _turn = scripted.take_turn(silent).await;
        let asking = hold_question(&scripted.session, probe).await;
        scripted.session.answer_with(declining);
        asking
    };
    cx.once("asking task", play).await
}

async fn hold_question(session: &Session, probe: &Probe) -> Result<Asking, Stop> {
    let mark = session.mark();
    let task = Task::start(session.call_tool(probe)).await?;
    let result = task.ask(session, "tasks/result").send();
    let is_question = |message: &Message| message.is_request() && message.method() == Some(ELICITATION);
    let is_next = |message: &Message| is_question(message) || (message.is_response() && message["id"] == *result.id());
    let question = session.message_after(mark, session.target().limits.timeout, is_next).await.filter(is_question);
    let question = question.ok_or_else(|| Stop::untested("the task did not ask the user for anything"))?;
    let mut waiting = task.ask(session, "tasks/get").await;
    if waiting.result()["status"] == "working" {
        // The status may be stored just after the question is sent.
        session.settle().await;
        waiting = task.ask(session, "tasks/get").await;
    }
    session.answer_with(accepting);
    session.respond(&question);
    result.reply().await;
    Ok(Asking { late: task.ask(session, "tasks/get").await, task, question, waiting })
}
