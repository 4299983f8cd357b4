//! The few tasks that these checks start, and share.

use std::time::Instant;

use mcpgrill_protocol::client::accepting;
use mcpgrill_protocol::tool_policy::Access;

use super::EXTENSION;
use crate::prelude::*;

/// Nothing in a tool's definition says that it makes a task, so this many are tried.
const TOOLS_TRIED: usize = 5;
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

/// One task, from its creation for as long as it was followed.
#[derive(Debug, Clone)]
pub(super) struct Course {
    pub probe: Probe,
    pub id: String,
    pub creation: Reply,
    /// Each `tasks/get`. The first came straight after the creation.
    pub polls: Vec<Reply>,
    pub updates: Vec<Reply>,
}

/// From a client that declares the extension, and can fill in forms.
pub(super) fn declaring(call: Call) -> Call {
    call.meta(meta::CLIENT_CAPABILITIES, json!({"elicitation": {"form": {}}, "extensions": {EXTENSION: {}}}))
}

pub(super) fn about(session: &Session, method: &str, id: &str) -> Call {
    let mut params = json!({"taskId": id});
    if method == "tasks/update" {
        params["inputResponses"] = json!({});
    }
    session.request(method, params)
}

pub(super) fn has_ended(task: &Value) -> bool {
    matches!(task["status"].as_str(), Some("completed" | "failed" | "cancelled"))
}

pub(super) fn is_task(result: &Value) -> bool {
    result["resultType"] == "task" || (result["taskId"].is_string() && result.get("content").is_none())
}

impl Course {
    pub async fn start(cx: &Cx, probe: &Probe) -> Result<Self, Stop> {
        let creation = declaring(cx.session().call_tool(probe)).await;
        let id = creation.result()["taskId"].as_str().filter(|_| is_task(creation.result())).map(str::to_owned);
        let tool = probe.tool.as_deref().unwrap_or_default();
        let id = id.ok_or_else(|| Stop::untested(format!("the call to {tool} made no task with a usable id")))?;
        Ok(Self { probe: probe.clone(), id, creation, polls: Vec::new(), updates: Vec::new() })
    }

    pub fn ask(&self, cx: &Cx, method: &str) -> Call {
        declaring(about(cx.session(), method, &self.id))
    }

    /// The task as it was last seen.
    pub fn state(&self) -> &Value {
        self.polls.last().unwrap_or(&self.creation).result()
    }

    /// The poll that showed its end.
    pub fn end(&self) -> Result<&Reply, Stop> {
        let end = self.polls.last().filter(|poll| has_ended(poll.result()));
        end.ok_or_else(|| Stop::untested("the task was not seen to end: name a quicker one, or raise --timeout"))
    }

    /// Polls as often as the server suggests, until the task is `wanted`, has ended, or the time-out is over.
    pub async fn poll_until(&mut self, cx: &Cx, wanted: impl Fn(&Value) -> bool) {
        let started = Instant::now();
        loop {
            self.polls.push(self.ask(cx, "tasks/get").await);
            let task = self.state();
            let pause = Duration::from_millis(task["pollIntervalMs"].as_u64().unwrap_or(0)).max(SHORTEST_PAUSE);
            let is_late = started.elapsed().saturating_add(pause) > cx.target().limits.timeout;
            if wanted(task) || has_ended(task) || !task["status"].is_string() || is_late {
                return;
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Gives the task each input that it asks for, until it ends.
    async fn followed(mut self, cx: &Cx) -> Self {
        let mut answered = serde_json::Map::new();
        for _ in 0..mcpgrill_protocol::client::MAX_ROUNDS {
            let open = |task: &Value| -> serde_json::Map<String, Value> {
                let requests = task["inputRequests"].as_object().into_iter().flatten();
                let unanswered = requests.filter(|(key, _)| !answered.contains_key(*key));
                unanswered.filter_map(|(key, request)| Some((key.clone(), accepting(request)?))).collect()
            };
            self.poll_until(cx, |task| !open(task).is_empty()).await;
            let responses = open(self.state());
            if responses.is_empty() || has_ended(self.state()) {
                break;
            }
            // A second look shows whether the open requests keep their keys.
            self.polls.push(self.ask(cx, "tasks/get").await);
            let update = self.ask(cx, "tasks/update").edit(|it| it["params"]["inputResponses"] = json!(responses));
            self.updates.push(update.await);
            answered.extend(responses);
        }
        if !has_ended(self.state()) {
            self.ask(cx, "tasks/cancel").await;
        }
        self
    }
}

/// The task of `probes.task`, or else of the first harmless tool that makes one.
pub(super) async fn usual(cx: &Cx) -> Result<Course, Stop> {
    let play = async {
        let hint = match cx.probe("task") {
            Ok(probe) => return Ok(Course::start(cx, probe).await?.followed(cx).await),
            Err(hint) => hint,
        };
        let is_harmless = |name| cx.policy().access(name) == Access::Harmless && !cx.is_fatal(name);
        let mut tools: Vec<_> = cx.surface().tools.iter().filter(|tool| is_harmless(tool.name())).collect();
        tools.sort_by_key(|tool| !tool.seems_slow());
        for probe in tools.into_iter().filter_map(Probe::sample).take(TOOLS_TRIED) {
            if let Ok(course) = Course::start(cx, &probe).await {
                return Ok(course.followed(cx).await);
            }
        }
        Err(hint)
    };
    cx.once("extension task", play).await
}

/// The task of the first of these probes that the target file has.
pub(super) async fn of_probe(cx: &Cx, names: &[&str]) -> Result<Course, Stop> {
    let probe = names.iter().find_map(|name| cx.probe(name).ok()).map_or_else(|| cx.probe(names[0]), Ok)?;
    let play = async { Ok(Course::start(cx, probe).await?.followed(cx).await) };
    cx.once(&format!("extension {}", names[0]), play).await
}

pub(super) async fn failing(cx: &Cx) -> Result<Course, Stop> {
    of_probe(cx, &["failing_task"]).await
}

/// A task that asked for input, and was given it.
pub(super) async fn asking(cx: &Cx) -> Result<Course, Stop> {
    let course = of_probe(cx, &["eliciting_task", "elicits"]).await?;
    if course.updates.is_empty() {
        Err(Stop::untested("let probes.eliciting_task name a task that asks for input"))
    } else {
        Ok(course)
    }
}

/// Each of these that could be made.
pub(super) async fn all(cx: &Cx) -> Result<Vec<Course>, Stop> {
    let courses = [usual(cx).await, failing(cx).await, of_probe(cx, &["eliciting_task", "elicits"]).await];
    let made: Vec<_> = courses.iter().flatten().cloned().collect();
    if made.is_empty() { courses.into_iter().collect() } else { Ok(made) }
}

/// A further task like the usual one, which has not been polled.
pub(super) async fn another(cx: &Cx) -> Result<Course, Stop> {
    Course::start(cx, &usual(cx).await?.probe).await
}
