//! Valid calls to each tool, made once for the whole run and judged by several checks.

use std::rc::Rc;

use mcpgrill_protocol::error_text::{Complaint, ErrorKind, Lack};
use mcpgrill_protocol::generate::seen::Seen;
use mcpgrill_protocol::generate::{random, seen};
use mcpgrill_protocol::harmless::Role;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::{schema, words};

use super::variants;
use super::variants::{Change, Variant};
use crate::calls::{Sample, sampled};
use crate::prelude::*;

/// A server that mcpgrill did not launch may have a quota, and other users.
const MOST_CALLS: usize = 1000;
const MOST_CALLS_TO_A_RUNNING_SERVER: usize = 100;
/// A tool that has taken this part of the time-out, or sent this much, is called no more.
const PARTS_FOR_A_TOOL: u32 = 8;
const MOST_BYTES_FROM_A_TOOL: usize = 1 << 20;
const MOST_FOUND: usize = 3;
const PICKS: usize = 12;
const READING: &str = "get list read search find show count view fetch describe";

#[derive(Debug)]
pub(super) struct Trial {
    pub variant: Variant,
    pub reply: Reply,
    pub complaint: Option<Complaint>,
}

#[derive(Debug)]
pub(super) struct Surveyed {
    pub tool: Tool,
    /// The plain call comes first.
    pub trials: Vec<Trial>,
    /// The trial from which the variants were made: one that worked, if any did.
    base: usize,
}

impl Trial {
    fn new(tool: &Tool, variant: Variant, reply: Reply) -> Self {
        let mut made_up = reply.exchange.json["params"]["arguments"].clone();
        // A key that is missing for a value which the server itself gave is no made-up name's fault.
        if matches!(variant.change, Change::Offered | Change::Found) && variant.value().is_string() {
            made_up[&variant.argument] = json!("");
        }
        let complaint = Complaint::of(reply.refusal(), Some(tool), &made_up).filter(|_| !reply.is_throttled());
        Self { variant, reply, complaint }
    }

    pub async fn make(cx: &Cx, tool: &Tool, variant: Variant) -> Self {
        let reply = call(cx.session(), variant.params()).await;
        Self::new(tool, variant, reply)
    }

    pub fn worked(&self) -> bool {
        self.reply.is_success() && self.complaint.is_none()
    }

    pub fn kind(&self) -> Option<ErrorKind> {
        self.complaint.as_ref()?.kind
    }

    /// Empty unless it complains.
    pub fn words(&self) -> &str {
        self.complaint.as_ref().map_or("", |complaint| &complaint.words)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        crate::content::items(&self.reply.result()["content"]).filter_map(|block| block["text"].as_str())
    }
}

impl Surveyed {
    pub fn name(&self) -> &str {
        self.tool.name()
    }

    pub fn base(&self) -> &Trial {
        &self.trials[self.base]
    }

    pub fn working(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(|trial| trial.worked())
    }

    pub fn quickest(&self) -> Duration {
        self.trials.iter().filter_map(|trial| latency(&trial.reply)).min().unwrap_or_default()
    }

    /// Whether it says that it only reads, or has no annotation and a name that says so.
    pub fn reads(&self) -> bool {
        let is_silent = self.tool["annotations"]["readOnlyHint"].is_null();
        self.tool.is_read_only() || (is_silent && words::has_any(self.name(), READING))
    }

    /// The call of `trial` once more, if it then fails in the same way.
    pub async fn repeated(&self, cx: &Cx, trial: &Trial) -> Option<Trial> {
        let again = Trial::make(cx, &self.tool, trial.variant.clone()).await;
        let outcome = |trial: &Trial| (trial.worked(), trial.kind(), trial.reply.status(), trial.reply.is_silent());
        (outcome(&again) == outcome(trial)).then_some(again)
    }

    /// The first call shared the server with other checks, so its time does not count.
    fn is_spent(&self, cx: &Cx) -> bool {
        let time: Duration = self.trials.iter().skip(1).filter_map(|trial| latency(&trial.reply)).sum();
        let sizes = self.trials.iter().filter_map(|trial| Some(trial.reply.message.as_ref()?.frame.bytes.len()));
        time > cx.target().limits.timeout / PARTS_FOR_A_TOOL || sizes.sum::<usize>() > MOST_BYTES_FROM_A_TOOL
    }
}

pub(super) fn latency(reply: &Reply) -> Option<Duration> {
    Some(reply.message.as_ref()?.frame.at.saturating_duration_since(reply.exchange.at))
}

/// Waiting a little less than the time-out keeps a slow answer from being held against a rule of the protocol.
pub(super) async fn call(session: &Session, params: Value) -> Reply {
    session.request("tools/call", params).without_backoff().within(session.target().limits.timeout.mul_f32(0.9)).await
}

pub(super) async fn survey(cx: &Cx) -> Rc<[Surveyed]> {
    cx.once_per_run("valid calls to each tool", async { make_calls(cx).await.into() }).await
}

async fn make_calls(cx: &Cx) -> Vec<Surveyed> {
    let samples = sampled(cx).await;
    let mut tools: Vec<_> = samples.iter().filter_map(|sample| begin(cx, sample)).collect();
    let calls_left = if cx.target().is_launched() { MOST_CALLS } else { MOST_CALLS_TO_A_RUNNING_SERVER };
    let mut caller = Caller {
        cx,
        time_left: cx.target().limits.timeout / 2,
        calls_left,
        written: Seen::default(),
        read: Seen::default(),
    };
    // Writes give reads something to show, and lists give look-ups their ids. Slow tools must not starve the rest.
    let is_slow = |tool: &Surveyed| tool.quickest() > cx.target().limits.timeout / PARTS_FOR_A_TOOL;
    tools.sort_by_key(|tool| (is_slow(tool), tool.reads(), !tool.base().worked()));
    let quick = tools.partition_point(|tool| !is_slow(tool));
    let (quick, slow) = tools.split_at_mut(quick);
    for group in [quick, slow] {
        let mut plans = Vec::new();
        for tool in group.iter_mut() {
            if caller.is_done() {
                break;
            }
            caller.find_base(tool).await;
            plans.push(variants::of(&tool.tool, &tool.base().variant.call).into_iter());
        }
        while plans.iter().any(|plan| plan.len() > 0) {
            for (tool, plan) in group.iter_mut().zip(&mut plans) {
                if let Some(variant) = plan.next() {
                    caller.try_out(tool, variant).await;
                }
            }
        }
        // What the writes stored may be what a read trips over.
        if group.iter().any(|tool| !tool.reads() && tool.base().worked()) {
            caller.time_left = caller.time_left.max(cx.target().limits.timeout / PARTS_FOR_A_TOOL);
            for tool in group.iter_mut().filter(|tool| tool.reads() && tool.base().worked()) {
                caller.try_out(tool, Variant::plain(&tool.base().variant.call)).await;
            }
        }
    }
    tools
}

fn begin(cx: &Cx, Sample { call, reply, .. }: &Sample) -> Option<Surveyed> {
    let tool = cx.surface().tool(call.tool.as_ref()?).filter(|_| !reply.is_silent())?;
    Some(Surveyed { tool: tool.clone(), trials: vec![Trial::new(tool, Variant::plain(call), reply.clone())], base: 0 })
}

struct Caller<'a> {
    cx: &'a Cx,
    /// Only the server's time counts.
    time_left: Duration,
    calls_left: usize,
    /// What writes returned. A write is given no other ids, so that it changes only what this run made.
    written: Seen,
    read: Seen,
}

impl Caller<'_> {
    fn is_done(&self) -> bool {
        self.calls_left == 0 || self.time_left.is_zero()
    }

    /// Whether the call was made and worked. After a silence or a rate limit's refusal, no more are made.
    async fn try_out(&mut self, tool: &mut Surveyed, variant: Variant) -> bool {
        let policy = self.cx.policy();
        let may_vary = policy.may_pick(tool.name()) || (policy.may_fuzz(tool.name()) && tool.tool.is_read_only());
        if !may_vary || self.is_done() || tool.is_spent(self.cx) {
            return false;
        }
        let trial = Trial::make(self.cx, &tool.tool, variant).await;
        self.calls_left = if trial.reply.is_silent() || trial.reply.is_throttled() { 0 } else { self.calls_left - 1 };
        self.time_left = self.time_left.saturating_sub(latency(&trial.reply).unwrap_or_default());
        let worked = trial.worked();
        tool.trials.push(trial);
        worked
    }

    /// Looks for a call that gets past "not found".
    async fn find_base(&mut self, tool: &mut Surveyed) {
        if tool.base().kind() == Some(ErrorKind::Lacks(Lack::Connection)) {
            return;
        }
        let plain = variants::with_items(&tool.tool, &tool.base().variant.call);
        if self.try_out(tool, Variant::plain(&plain)).await {
            tool.base = tool.trials.len() - 1;
        }
        for variant in self.with_found_values(tool, &plain) {
            if self.try_out(tool, variant).await && !tool.base().worked() {
                tool.base = tool.trials.len() - 1;
            }
        }
        if tool.base().worked() {
            let data = seen::data(tool.base().reply.result());
            self.read.note(&data, None);
            if !tool.reads() {
                self.written.note(&data, None);
            }
        }
    }

    fn with_found_values(&self, tool: &Surveyed, plain: &Probe) -> Vec<Variant> {
        let is_lookup =
            |name: &&String| tool.reads() || (words::has_any(name, "id") && !variants::destroys(&tool.tool));
        let names: Vec<_> =
            plain.arguments.keys().filter(|name| Role::of(name) == Role::Other).filter(is_lookup).collect();
        let Some(Ok(schema)) = (!names.is_empty()).then(|| schema::compile(&tool.tool["inputSchema"])) else {
            return Vec::new();
        };
        let (seen, mut runner) =
            (if tool.tool.is_read_only() { &self.read } else { &self.written }, random::runner(0, ""));
        let mut found: Vec<Variant> = Vec::new();
        for name in names.into_iter().cycle().take(PICKS) {
            let Some((value, _)) = seen.pick(name, runner.rng()) else { continue };
            let variant = Variant::with(plain, Change::Found, name, value.clone());
            let is_harmless = value.as_str().is_none_or(|text| Role::Other.admits(text));
            let is_new = found.iter().all(|known| known.call.arguments != variant.call.arguments);
            if is_harmless && is_new && schema.violation(&variant.params()["arguments"]).is_none() {
                found.push(variant);
            }
        }
        found.truncate(MOST_FOUND);
        found
    }
}
