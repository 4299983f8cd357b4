//! One slow call keeps nobody else waiting.

use std::time::Instant;

use super::survey::{call, latency, survey};
use super::{OF_TOOLS, deadline, report};
use crate::prelude::*;

/// A quicker call holds nobody up for long enough to tell, and a shorter stall only warns.
const SLOW: Duration = Duration::from_millis(250);
const GRAVE: Duration = Duration::from_millis(400);
/// Lets the call reach its handler first.
const HEAD_START: Duration = Duration::from_millis(50);
const MOST_WATCHED: usize = 3;
const UNSEEN: &str = "no call took a quarter of a second: name one in probes.slow";

pub(super) const STALLS_NOBODY: Check = Check {
    id: "behaviour/slow-tool-stalls-nobody",
    title: "Other requests are answered while a slow tool works",
    sends: "probes.slow and the slowest tools, and meanwhile a no-op: from a second session, or on stdio from the same.",
    passes: "The no-op is answered before the call. It fails if it waits for the call each time, and is quick otherwise. \
             On stdio, or for a call of under 0.4 s, that only warns.",
    fix: "Do not block the event loop or hold a global lock: await an asynchronous client, or run the work on a thread.",
    run: run!(stalls_nobody),
    ..OF_TOOLS
};

async fn stalls_nobody(cx: &Cx) -> Verdict {
    report(cx, cx.once_per_run(UNSEEN, watch_the_slowest(cx)).await, UNSEEN)
}

async fn watch_the_slowest(cx: &Cx) -> Vec<(String, Verdict)> {
    let tools = survey(cx).await;
    let mut slow: Vec<_> = tools.iter().filter(|tool| tool.quickest() >= SLOW).collect();
    // Of the slow tools, the quickest are the cheapest to prove it with.
    slow.sort_by_key(|tool| (tool.quickest() < GRAVE, tool.quickest()));
    let calls = cx.probe("slow").into_iter().chain(slow.iter().map(|tool| &tool.base().variant.call));
    let (until, mut verdicts) = (deadline(cx, 4), Vec::new());
    for probe in calls.take(MOST_WATCHED).take_while(|_| Instant::now() < until) {
        verdicts.push((probe.tool.clone().unwrap_or_default(), lets_others_by(cx, probe).await));
    }
    verdicts
}

async fn lets_others_by(cx: &Cx, probe: &Probe) -> Verdict {
    let is_shared = cx.transport != Transport::Stdio;
    let other = if is_shared { cx.fresh_session().await? } else { cx.session().clone() };
    let Some((slow, noop, first)) = stall(cx, &other, probe).await? else { return Ok(()) };
    let mut shortest = first;
    // The longer a stall, the less it can be chance.
    for _ in 0..if first > 3 * GRAVE { 1 } else { 2 } {
        let Some((.., took)) = stall(cx, &other, probe).await? else { return Ok(()) };
        shortest = shortest.min(took);
    }
    let whose = if is_shared { "another session's" } else { "a" };
    let found = format!("{whose} {} waits until the call has ended", other.noop_method());
    let failure = Err(Stop::fail("other requests are answered meanwhile", found).showing(&slow).showing(&noop));
    if is_shared && shortest >= GRAVE { failure } else { failure.only_warns() }
}

/// The call, the no-op that waited for it, and the time that the call took.
async fn stall(cx: &Cx, other: &Session, probe: &Probe) -> Result<Option<(Reply, Reply, Duration)>, Stop> {
    let idle = other.noop().await;
    let meanwhile = async {
        tokio::time::sleep(HEAD_START).await;
        other.noop().await
    };
    let (slow, noop) = tokio::join!(call(cx.session(), probe.params()), meanwhile);
    let took = latency(&slow).filter(|took| *took >= SLOW);
    let (Some(usual), Some(took), Some(waited)) = (latency(&idle), took, latency(&noop)) else {
        return Err(Stop::untested(UNSEEN));
    };
    let has_waited = waited > (took - HEAD_START).mul_f32(0.75) && waited > 4 * usual;
    Ok(has_waited.then_some((slow, noop, took)))
}
