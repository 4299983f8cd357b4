//! One pass through a scenario's steps.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use mcpgrill_core::check::Evidence;
use mcpgrill_core::session::{NotOpened, Reply, Session};
use mcpgrill_protocol::client::Answers;
use mcpgrill_protocol::scenario::{Answer, Mismatch, Operation, Outcome, Scenario, Step, Values};
use mcpgrill_protocol::{argument, marker, text};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::callers::Callers;
use crate::snapshots::Snapshots;

/// A failure shows its own exchange and the latest ones before it.
const SHOWN_EXCHANGES: usize = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// Showing traffic to the monitors and forgetting it this often keeps memory flat.
const CALLS_KEPT: usize = 256;
/// Callers who should be let in. Turning one of them away says nothing about what they may see.
const RIGHTFUL_CALLERS: [&str; 3] = ["valid", "other_user", "other_tenant"];

pub(crate) enum Halt {
    Failed { step: String, mismatch: Mismatch, evidence: Vec<Evidence> },
    Untested(String),
    Interrupted,
}

pub(crate) struct Runner<'a> {
    pub scenario: &'a Scenario,
    callers: Callers<'a>,
    snapshots: &'a mut Snapshots,
    interrupt: &'a CancellationToken,
    /// The line of the data that this pass uses.
    row: Option<usize>,
    values: Values,
    conversation: VecDeque<Evidence>,
    calls: usize,
}

/// What one call of a step got.
struct Got {
    reply: Reply,
    /// For a list, the items of all its pages as one result.
    pages: Option<Value>,
    elapsed: Duration,
    values: Values,
}

impl<'a> Runner<'a> {
    pub fn new(
        scenario: &'a Scenario,
        callers: Callers<'a>,
        snapshots: &'a mut Snapshots,
        interrupt: &'a CancellationToken,
    ) -> Self {
        let (values, conversation) = Default::default();
        Self { scenario, callers, snapshots, interrupt, row: None, values, conversation, calls: 0 }
    }

    /// Why the scenario cannot run to its end, in which case it must not begin.
    pub async fn obstacle(&self) -> Option<String> {
        for caller in self.scenario.all_steps().filter_map(|step| step.caller.as_deref()) {
            if let Err(missing) = self.callers.token(caller).await {
                return Some(missing.0);
            }
        }
        self.scenario.forbidden_tool(&self.callers.supervisor.policy)
    }

    /// The clean-up steps run even after an interruption, within their time-outs.
    pub async fn pass(&mut self, number: usize, row: Option<usize>) -> Result<(), Halt> {
        let (scenario, interrupt) = (self.scenario, self.interrupt);
        (self.values, self.row) = (scenario.begin(number), row);
        self.conversation.clear();
        if let Some(process) = self.callers.supervisor.process() {
            self.values.set_scratch(&process.scratch().to_string_lossy());
        }
        let steps = async {
            for step in &scenario.steps {
                self.step(step).await?;
            }
            Ok(())
        };
        let mut outcome = interrupt.run_until_cancelled(steps).await.unwrap_or(Err(Halt::Interrupted));
        for step in &scenario.cleanup {
            // What a step never got to make needs no cleaning up.
            if outcome.is_err() && !step.params.is_ready(&marked(step, self.values.clone())) {
                continue;
            }
            let cleaned = self.step(step).await;
            outcome = outcome.and(cleaned);
        }
        outcome
    }

    pub fn drop_stale_snapshots(&mut self) {
        self.snapshots.drop_unused(self.scenario);
    }

    /// Tells how many calls it made.
    pub async fn finish(self) -> usize {
        self.callers.close().await;
        self.calls
    }

    async fn step(&mut self, step: &Step) -> Result<(), Halt> {
        let deadline = Instant::now() + step.retry.unwrap_or_default();
        loop {
            match self.attempt(step).await {
                Err(Halt::Failed { .. }) if Instant::now() + RETRY_PAUSE < deadline => {
                    self.conversation.pop_back();
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                Err(Halt::Failed { step: name, mut mismatch, evidence }) if let Some(time) = step.retry => {
                    mismatch.expected += &format!(", after retrying for {time:?}");
                    return Err(Halt::Failed { step: name, mismatch, evidence });
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(&mut self, step: &Step) -> Result<(), Halt> {
        let each = std::iter::repeat_n(&self.values, step.parallel).map(|values| marked(step, values.clone()));
        let each: Vec<_> = each.collect();
        if !each.iter().all(|values| step.params.is_ready(values)) {
            let place = format!("{}:{}", self.scenario.file, step.line);
            return Err(Halt::Untested(format!("{place} uses {{scratch}}, which only a launched server has")));
        }
        let all = match self.callers.session(step.caller.as_deref()).await {
            Ok(session) => {
                let answers = step.answers.as_ref().or(self.scenario.answers.as_ref());
                session.script(Answers(answers.map(|answers| answers.fill(&self.values)).unwrap_or_default()));
                join_all(each.into_iter().map(|values| call(&session, step, values))).await
            }
            Err(NotOpened::Refused(reply))
                if !RIGHTFUL_CALLERS.contains(&step.caller.as_deref().unwrap_or_default()) =>
            {
                vec![Got { reply: *reply, pages: None, elapsed: Duration::ZERO, values: self.values.clone() }]
            }
            Err(cause) => {
                let caller = step.caller.as_deref().unwrap_or_default();
                return Err(Halt::Untested(format!("no session opened as {caller}: {cause}")));
            }
        };
        let outcome = self.judge_all(step, all).await;
        if self.calls % CALLS_KEPT + step.parallel >= CALLS_KEPT {
            self.callers.show_monitors();
        }
        self.calls += step.parallel;
        outcome
    }

    /// The captures are those of the first call that failed, or else of the last.
    async fn judge_all(&mut self, step: &Step, all: Vec<Got>) -> Result<(), Halt> {
        let mut judged = Vec::new();
        for mut got in all {
            if let Some(reason) = proves_nothing(step, &got) {
                return Err(Halt::Untested(reason));
            }
            judged.push((self.judge(step, &mut got).err(), got));
        }
        let failures = judged.iter().filter(|(mismatch, _)| mismatch.is_some()).count();
        let telling = judged.into_iter().reduce(|kept, next| if kept.0.is_some() { kept } else { next });
        let Some((mismatch, Got { reply, values, .. })) = telling else { return Ok(()) };
        self.values = values;
        self.conversation.push_back(Evidence::from(&reply));
        self.conversation.drain(..self.conversation.len().saturating_sub(SHOWN_EXCHANGES));

        let Some(mut mismatch) = mismatch else { return Ok(()) };
        if step.parallel > 1 {
            mismatch.found += &format!(" ({failures} of {} calls failed)", step.parallel);
        }
        if let Some(process) = self.callers.supervisor.process().filter(|_| reply.is_silent())
            && let Some(status) = process.death().await
        {
            self.callers.supervisor.session.mark_server_lost();
            mismatch.found = process.explain(&format!("the server died ({status})"));
        }
        Err(Halt::Failed { step: step.name.clone(), mismatch, evidence: self.conversation.iter().cloned().collect() })
    }

    fn judge(&mut self, step: &Step, Got { reply, pages, elapsed, values }: &mut Got) -> Result<(), Mismatch> {
        let answer = match reply.status() {
            _ if reply.is_error() => Answer::Error(reply.error()),
            _ if reply.is_result() => Answer::Result(pages.as_ref().unwrap_or(reply.result())),
            Some(status @ 400..) => Answer::Status(status),
            _ => return Err(step.unanswered(reply.to_string())),
        };
        let judged = step.judge(answer, *elapsed, values);
        if let Some(remark) = self.unlisted(step, reply) {
            // Any misspelt name would draw an error.
            let judged =
                if takes_any_error(step) { judged.and(Err(step.unanswered(reply.to_string()))) } else { judged };
            judged.map_err(|mismatch| Mismatch { found: format!("{}, but {remark}", mismatch.found), ..mismatch })?;
        } else {
            judged?;
        }
        let scrubber = &self.callers.supervisor.server.target().scrubber;
        self.snapshots.compare(self.scenario, self.row, step, answer, values, scrubber)
    }

    /// The tool or argument of the call that the server does not list.
    fn unlisted(&self, step: &Step, reply: &Reply) -> Option<String> {
        let surface = &self.callers.supervisor.surface;
        let tool = step.operation.tool().filter(|_| step.caller.is_none() && reply.is_refusal())?;
        if let Some(listed) = surface.tool(tool) {
            let sent = reply.exchange.json["params"]["arguments"].as_object()?;
            return sent.keys().find_map(|name| argument::unknown(name, &listed["inputSchema"]));
        }
        let near = text::nearest(tool, surface.tools.iter().map(|tool| tool.name()));
        Some(format!(
            "the server lists no {tool}{}",
            near.map(|it| format!("; did you mean {it}?")).unwrap_or_default()
        ))
    }
}

fn marked(step: &Step, mut values: Values) -> Values {
    if step.is_marked() {
        values.set_marker(&marker::new());
    }
    values
}

fn takes_any_error(step: &Step) -> bool {
    let names_one = step.texts.iter().any(|text| text.is_wanted) || !step.expectations.is_empty();
    matches!(step.outcome, Outcome::Refusal | Outcome::ToolError) && !names_one
}

async fn call(session: &Session, step: &Step, values: Values) -> Got {
    let started = Instant::now();
    if let Operation::List(listing) = step.operation {
        let pages = session.list(listing).await;
        let whole = (!pages.unfinished).then(|| json!({listing.member: Value::from_iter(pages.items().cloned())}));
        let reply = pages.replies[pages.replies.len() - 1].clone();
        return Got { reply, pages: whole, elapsed: started.elapsed(), values };
    }
    let mut call = session.request(step.operation.method(), step.params.fill(&values));
    if step.outcome != Outcome::Success && !takes_any_error(step) {
        // The error that it names may be a rate limit's.
        call = call.without_backoff();
    }
    if let Some(allowed) = step.within.filter(|allowed| *allowed > session.target().limits.timeout) {
        call = call.within(allowed);
    }
    let reply = call.await;
    let answered = reply.message.as_ref().map_or_else(Instant::now, |message| message.frame.at);
    Got { elapsed: answered.saturating_duration_since(reply.exchange.at), reply, pages: None, values }
}

/// Why what a call got says nothing about its step.
fn proves_nothing(step: &Step, Got { reply, pages, .. }: &Got) -> Option<String> {
    match step.operation {
        Operation::List(listing) if pages.is_none() => Some(listing.cut_short()),
        _ if takes_any_error(step) && reply.is_throttled() => {
            Some(format!("a rate limit refused {}; to expect just that, add `contains` or a code", step.name))
        }
        _ => reply.over_limit().map(str::to_owned),
    }
}
