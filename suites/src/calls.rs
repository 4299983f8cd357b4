//! One plain call to each of some tools, which gives the checks and monitors results to judge.

use std::rc::Rc;

use mcpgrill_protocol::surface::Tool;

use crate::prelude::*;

/// How many allowed tools are looked at for the reason why none was called.
const MOST_EXPLAINED: usize = 16;
/// Each costs a time-out.
const MOST_SILENCES: usize = 2;

pub(crate) const NO_CALL: &str = "no call to a tool succeeded: name one in probes.ok";

#[derive(Debug)]
pub(crate) struct Sample {
    pub call: Probe,
    pub reply: Reply,
}

/// The call of `probes.ok`, and one with made-up arguments to each harmless or allowed tool.
pub(crate) async fn sampled(cx: &Cx) -> Rc<[Sample]> {
    let call_each = async {
        let mut samples = Vec::new();
        for call in planned(cx) {
            let reply = cx.session().call_tool(&call).await;
            let is_silent = reply.is_silent();
            samples.push(Sample { call, reply });
            let silences = samples.iter().filter(|sample| sample.reply.is_silent()).count();
            if is_silent && !(silences <= MOST_SILENCES && may_only_lack_a_network(cx).await) {
                break;
            }
        }
        samples.into()
    };
    cx.once("a call to each tool", call_each).await
}

/// In the sandbox a tool may wait for its back end while the server goes on serving the others.
async fn may_only_lack_a_network(cx: &Cx) -> bool {
    cx.sandbox().is_some() && !cx.session().noop().await.is_silent()
}

/// The sampled calls that succeeded.
pub(crate) async fn succeeding(cx: &Cx) -> Vec<Probe> {
    sampled(cx).await.iter().filter(|sample| sample.reply.is_success()).map(|sample| sample.call.clone()).collect()
}

/// Makes the calls, and leaves the verdict to the check's monitor.
pub(crate) async fn provoke(cx: &Cx, unseen: &str) -> Verdict {
    sampled(cx).await;
    Err(lacking(cx, unseen))
}

/// Untested for want of a call. It adds to `hint` how to allow tools, or why one that is allowed was passed over.
pub(crate) fn lacking(cx: &Cx, hint: &str) -> Stop {
    if let Some(tool) = cx.session().read(unanswered_tool) {
        return Stop::untested(format!("a call to {tool} was not answered in time (--timeout raises the limit)"));
    }
    let rules = &cx.target().tools;
    let allowed = cx.surface().tools.iter().filter(|tool| {
        rules.allow.matches(tool.name()) && cx.policy().may_pick(tool.name()) && !cx.is_fatal(tool.name())
    });
    Stop::untested(match allowed.take(MOST_EXPLAINED).find_map(|tool| Some((tool.name(), obstacle(tool)?))) {
        Some((name, obstacle)) => format!("{hint} ({name} is allowed, but {obstacle})"),
        None if rules.allow.is_empty() => format!("{hint}, or pass --allow-tool"),
        None => hint.to_owned(),
    })
}

fn unanswered_tool(transcript: &Transcript) -> Option<String> {
    let call = transcript.overdue.iter().find(|sent| !sent.broken && sent.json["method"] == "tools/call")?;
    call.json["params"]["name"].as_str().map(str::to_owned)
}

fn obstacle(tool: &Tool) -> Option<&'static str> {
    if tool.runs_only_as_task() {
        Some("runs only as a task")
    } else if tool.seems_slow_by_default() {
        Some("looks slow")
    } else {
        Probe::sample(tool).is_none().then_some("no arguments could be made up for it")
    }
}

fn planned(cx: &Cx) -> Vec<Probe> {
    // What a probe names may be slow or change the lists, unless it also says that it is harmless.
    let is_probed = |tool: &Tool| cx.target().probes.values().any(|probe| probe.tool.as_deref() == Some(tool.name()));
    let named = cx.probe("ok").ok();
    let is_named = |tool: &Tool, probe| cx.probe(probe).is_ok_and(|probe| probe.tool.as_deref() == Some(tool.name()));
    let is_due =
        |tool: &&Tool| (tool.is_harmless() || !is_probed(tool)) && !is_named(tool, "ok") && !is_named(tool, "slow");
    let mut tools: Vec<_> = cx.callable_tools().filter(is_due).collect();
    // Writes go first, so that reads have something to return. An output schema gives more to check.
    tools.sort_by_key(|tool| (tool.get("outputSchema").is_none(), tool.is_harmless(), tool.name()));
    named.cloned().into_iter().chain(tools.into_iter().filter_map(Probe::sample)).collect()
}
