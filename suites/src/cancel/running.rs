//! What becomes of a call that is cancelled while it runs.

use mcpgrill_protocol::meta::PROGRESS_TOKEN;

use super::{BEHAVIOUR, cancels_by_notification};
use crate::prelude::*;

const TOO_QUICK: &str = "probes.slow ended too soon to be interrupted: name a call that takes longer";
/// On a busy machine even a slow call may end before it can be cancelled.
const TRIES: usize = 3;

pub(super) const NO_FURTHER_MESSAGES: Check = Check {
    id: "cancel/no-further-messages",
    title: "Nothing more is sent for a request once it is cancelled",
    clauses: &[must(V2026_07_28, "basic/transports/stdio#cancellation")],
    transports: STDIO,
    needs: &[Need::Alone],
    sends: "The slow probe, a cancellation while it runs, and the same call again to outlast it.",
    passes: "No progress and no response follow, other than what was already on its way.",
    fix: "Drop whatever a handler sends after its request was cancelled, including an error that says so.",
    run: run!(no_further_messages),
    ..CHECK
};

async fn no_further_messages(cx: &Cx) -> Verdict {
    cancellable(cx)?;
    let Cancelled { reply, later, .. } = cancel_slow_call(cx).await?;
    // An error where the same call otherwise succeeds was caused by the cancellation, so it was not yet on its way.
    let further = later.as_ref().or(reply.message.as_ref().filter(|_| reply.is_error()));
    let Some(message) = further else { return Ok(()) };
    let found = message.method().unwrap_or("a response");
    Err(Stop::fail("nothing more for the cancelled request", found).showing(&reply.exchange).showing(&message.frame))
}

pub(super) const STOPS_AND_STAYS_SILENT: Check = Check {
    id: "cancel/stops-and-stays-silent",
    title: "A cancelled request is left unanswered",
    clauses: &[should(V2024_11_05, BEHAVIOUR)],
    needs: &[Need::Alone, Need::Passed(NO_FURTHER_MESSAGES.id)],
    sends: "The slow probe, a cancellation while it runs, and the same call again to outlast it.",
    passes: "No response. The call's usual result passes too, unless the probe says `cancellable = true`.",
    fix: "Stop the handler and send nothing for it, not even an error that says it was cancelled.",
    run: run!(stops_and_stays_silent),
    ..CHECK
};

async fn stops_and_stays_silent(cx: &Cx) -> Verdict {
    cancels_by_notification(cx)?;
    let Cancelled { reply, .. } = cancel_slow_call(cx).await?;
    let could_not_be_stopped = reply.is_success() && !cx.probe("slow")?.cancellable;
    reply.expect(reply.message.is_none() || could_not_be_stopped, "no response to a cancelled request")
}

pub(super) const DISCONNECT_CANCELS: Check = Check {
    id: "cancel/disconnect-cancels",
    title: "Closing a request's stream cancels it",
    clauses: &[must(V2026_07_28, "basic/transports/streamable-http#cancellation")],
    needs: &[Need::Alone],
    sends: "The slow probe, whose connection it drops, then the same call to its end, then the `finished` probe.",
    passes: "Only the second call is among those that finished.",
    fix: "Tie the handler's cancellation signal to the HTTP connection.",
    run: run!(disconnect_cancels),
    ..STREAMABLE
};

async fn disconnect_cancels(cx: &Cx) -> Verdict {
    let (finished, slow) = (cx.probe("finished")?, cancellable(cx)?);
    match has_stopped(cx, finished, cancel_slow_call(cx).await?).await {
        // A server that is short of CPU may notice a closed connection too late, but hardly twice.
        Err(Stop::Fail(_)) => has_stopped(cx, finished, try_to_cancel(cx.session(), slow).await?).await,
        verdict => verdict,
    }
}

async fn has_stopped(cx: &Cx, finished: &Probe, cancelled: Cancelled) -> Verdict {
    let Cancelled { reply, markers: [dropped, completed], .. } = cancelled;
    let record = cx.session().call_tool(finished).await;
    record.precondition()?;
    if !record.mentions(&completed) {
        return Err(Stop::untested("probes.finished does not show the {unique} marker of a slow call that finished"));
    }
    ensure(!record.mentions(&dropped), "the call stops", "it ran to its end").showing(&reply.exchange).showing(&record)
}

/// Fails if a call that stops when it is cancelled under an ordinary id runs to its end under one of `ids`.
pub(crate) async fn stops_under(cx: &Cx, ids: &[Value]) -> Verdict {
    let Ok(slow) = cancellable(cx) else { return Ok(()) };
    if !cancel_slow_call(cx).await.is_ok_and(|ordinary| !ordinary.reply.is_success()) {
        return Ok(());
    }
    for id in ids {
        let call = |marker: &str| cx.session().request("tools/call", slow.params_marked(marker)).broken();
        let ran_on = async || {
            let cancelled = cancel_and_outlast(cx.session(), |marker| call(marker).id(id.clone()), call).await;
            cancelled.ok().map(|cancelled| cancelled.reply).filter(Reply::is_success)
        };
        // A server that is short of CPU may read a cancellation too late, but hardly twice.
        if ran_on().await.is_some()
            && let Some(reply) = ran_on().await
        {
            return Err(reply.fail_finding("the call stops", format!("under the id {id} it ran to its end")));
        }
    }
    Ok(())
}

fn cancellable(cx: &Cx) -> Result<&Probe, Stop> {
    let hint = "if the slow call can be stopped, say so: probes.slow.cancellable = true";
    Some(cx.probe("slow")?).filter(|probe| probe.cancellable).ok_or_else(|| Stop::untested(hint))
}

/// A cancelled call, after the time that it would have taken.
#[derive(Clone)]
struct Cancelled {
    reply: Reply,
    /// The first message for it that came too late to have been on its way.
    later: Option<Message>,
    /// Its marker, and that of the call which was left to finish.
    markers: [String; 2],
}

async fn cancel_slow_call(cx: &Cx) -> Result<Cancelled, Stop> {
    let probe = cx.probe("slow")?;
    let setup = async {
        for _ in 1..TRIES {
            match try_to_cancel(cx.session(), probe).await {
                Err(Stop::Untested(reason)) if reason == TOO_QUICK => {}
                outcome => return outcome,
            }
        }
        try_to_cancel(cx.session(), probe).await
    };
    cx.once("cancelled slow call", setup).await
}

async fn try_to_cancel(session: &Session, probe: &Probe) -> Result<Cancelled, Stop> {
    let call = |marker: &str| session.request("tools/call", probe.params_marked(marker));
    cancel_and_outlast(session, call, call).await
}

/// Cancels the `first` call and waits for the `second`. Each is made from its marker.
async fn cancel_and_outlast(
    session: &Session,
    first: impl Fn(&str) -> Call,
    second: impl Fn(&str) -> Call,
) -> Result<Cancelled, Stop> {
    let markers = [marker::new(), marker::new()];
    let (first, second) = (first(&markers[0]), second(&markers[1]));
    let call = start(session, first).await?;
    call.cancel().await;
    session.noop().await;
    let cancelled_after = call.exchange.at.elapsed();
    if call.reply_within(Duration::ZERO).await.is_success() {
        return Err(Stop::untested(TOO_QUICK));
    }
    let outlasting = second.send();
    session.settle().await;
    let mark = session.mark();
    let completed = outlasting.reply().await;
    completed.precondition()?;
    // A cancellation that came late in the call may have lost the race.
    if completed.message.is_some_and(|answer| answer.frame.at - outlasting.exchange.at < cancelled_after * 3 / 2) {
        return Err(Stop::untested(TOO_QUICK));
    }
    session.settle().await;
    let later = session.message_after(mark, Duration::ZERO, |message| concerns(message, &call)).await;
    Ok(Cancelled { reply: call.reply_within(Duration::ZERO).await, later, markers })
}

/// Sends a slow call, and returns once the server is at work on it.
pub(crate) async fn start(session: &Session, call: Call) -> Result<Pending, Stop> {
    let call = call.with_progress().send();
    session.message_after(call.exchange.seq, session.target().limits.grace, |message| concerns(message, &call)).await;
    session.noop().await;
    match call.reply_within(Duration::ZERO).await {
        reply if reply.is_silent() => Ok(call),
        reply => Err(reply.precondition().err().unwrap_or_else(|| Stop::untested(TOO_QUICK))),
    }
}

fn concerns(message: &Message, call: &Pending) -> bool {
    let token = &call.exchange.json["params"]["_meta"][PROGRESS_TOKEN];
    (message.is_response() && message["id"] == *call.id()) || message["params"][PROGRESS_TOKEN] == *token
}
