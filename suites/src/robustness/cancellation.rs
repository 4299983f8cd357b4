//! Cancellations at each stage of a call, and of each kind of id.

use super::handshake::{REPEATED_HANDSHAKE, UNOWED_TIMEOUT, follow_replacement};
use super::offer::{deliver, offer, outlast, quick_call, still_served};
use super::{OUTLIVED, WITH_A_HANDSHAKE};
use crate::cancel::{CANCELLED, cancels_by_notification, start, stops_under};
use crate::prelude::*;

const IGNORE_UNMATCHED: &str = "Ignore a cancellation whose id is not among the running requests.";
const CONTAIN_IT: &str = "Catch the cancellation where the handler was started, so that it ends that request alone.";
/// A server that dies of any cancellation, or of any cancelled call, dies of these too, which would say nothing new.
const IF_A_PLAIN_ONE_IS_OUTLIVED: Check =
    Check { needs: &[Need::Expendable, Need::Passed(UNKNOWN_ID.id), Need::Passed(WHILE_RUNNING.id)], ..OUTLIVED };

pub(super) const UNKNOWN_ID: Check = Check {
    id: "robustness/cancel-unknown-id",
    title: "The server outlives the cancellation of an id that was never used",
    sends: "Cancellations of a positive integer, a negative one and a string.",
    fix: IGNORE_UNMATCHED,
    run: run!(cancel_each, &["987654321", "-987654321", "\"never used\""]),
    ..OUTLIVED
};

pub(super) const MALFORMED_ID: Check = Check {
    id: "robustness/cancel-malformed-id",
    title: "The server outlives a cancellation whose id is of no usable type",
    sends: "Cancellations of null, a fraction, a boolean, an array and an object.",
    fix: "Validate a cancellation before looking its id up, and drop one that fails.",
    run: run!(cancel_each, &["null", "0.5", "false", "[1]", "{}"]),
    ..OUTLIVED
};

async fn cancel_each(cx: &Cx, ids: &[&str]) -> Verdict {
    cancels_by_notification(cx)?;
    for id in ids {
        offer(cx, cancellation(cx, &serde_json::from_str(id).unwrap_or_default())).await?;
    }
    Ok(())
}

pub(super) const BEFORE_REQUEST: Check = Check {
    id: "robustness/cancel-before-request",
    title: "The server outlives a cancellation that overtakes its request",
    needs: &[Need::Expendable, Need::Passed(UNKNOWN_ID.id)],
    sends: "A cancellation, and then the request that it names.",
    fix: IGNORE_UNMATCHED,
    run: run!(before_request),
    ..OUTLIVED
};

async fn before_request(cx: &Cx) -> Verdict {
    cancels_by_notification(cx)?;
    let request = quick_call(cx).await;
    let early = deliver(cancellation(cx, &request.to_json()["id"])).await?;
    // The server may hold the cancellation against the request, so no answer is waited for.
    let request = request.broken().unanswered_is_fine().send();
    request.reply_within(cx.target().limits.grace).await;
    still_served(cx, cx.session()).await.showing(&early).showing(&request.exchange)
}

pub(super) const AFTER_RESPONSE: Check = Check {
    id: "robustness/cancel-after-response",
    title: "The server outlives the cancellation of a call that it has answered",
    needs: &[Need::Expendable, Need::Passed("cancel/race-tolerated")],
    sends: "A quick tool call, and its cancellation once the result has come.",
    fix: IGNORE_UNMATCHED,
    run: run!(after_response),
    ..OUTLIVED
};

async fn after_response(cx: &Cx) -> Verdict {
    cancels_by_notification(cx)?;
    let answered = quick_call(cx).await.await;
    answered.precondition()?;
    offer(cx, cancellation(cx, &answered.exchange.json["id"])).await
}

pub(super) const INITIALIZE: Check = Check {
    id: "robustness/cancel-initialize",
    title: "The server outlives the cancellation of `initialize`",
    clauses: WITH_A_HANDSHAKE,
    needs: &[Need::Expendable, Need::Passed(UNKNOWN_ID.id), Need::Passed(REPEATED_HANDSHAKE.id)],
    sends: "A second `initialize` with its cancellation right behind it, and then `initialized`.",
    fix: "Ignore a cancellation of `initialize`, which clients may not send.",
    run: run!(initialize),
    ..OUTLIVED
};

async fn initialize(cx: &Cx) -> Verdict {
    let request = cx.session().initialize(cx.revision.as_str()).broken().unanswered_is_fine().send();
    let cancelled = deliver(cancellation(cx, request.id())).await?;
    follow_replacement(cx.session(), &request.head_within(UNOWED_TIMEOUT).await).await;
    cx.session().confirm().await;
    still_served(cx, cx.session()).await.showing(&request.exchange).showing(&cancelled)
}

pub(super) const WHILE_RUNNING: Check = Check {
    id: "robustness/cancel-while-running",
    title: "The server outlives the cancellation of a running call",
    sends: "The slow probe, a cancellation while it runs, and the same call again to outlast it.",
    passes: "The second call is answered, and the same client and a new one are still served.",
    fix: CONTAIN_IT,
    run: run!(while_running),
    ..OUTLIVED
};

async fn while_running(cx: &Cx) -> Verdict {
    let call = start(cx.session(), cx.session().call_tool(cx.probe("slow")?).broken()).await?;
    call.cancel().await;
    outlast(cx).await.showing(&call.exchange)
}

pub(super) const AT_ONCE: Check = Check {
    id: "robustness/cancel-at-once",
    title: "The server outlives a cancellation that comes right behind its request",
    sends: "The slow probe, or else a quick call, and its cancellation without a pause.",
    fix: "Make a request cancellable before its handler is scheduled, or ignore the cancellation until it is.",
    run: run!(at_once),
    ..IF_A_PLAIN_ONE_IS_OUTLIVED
};

async fn at_once(cx: &Cx) -> Verdict {
    cancels_by_notification(cx)?;
    let call = slowest_call(cx).await.broken().send();
    let cancelled = deliver(cancellation(cx, call.id())).await?;
    cx.session().settle().await;
    still_served(cx, cx.session()).await.showing(&call.exchange).showing(&cancelled)
}

pub(super) const TWICE: Check = Check {
    id: "robustness/cancel-twice",
    title: "The server outlives a call that is cancelled twice",
    sends: "The slow probe, or else a quick call, and two cancellations of it.",
    fix: "Make cancelling a request that is already cancelled do nothing.",
    run: run!(cancel_running, |id| (id.clone(), vec![id.clone(), id])),
    ..IF_A_PLAIN_ONE_IS_OUTLIVED
};

/// A check that a call is cancelled under an unusual id as it is under an ordinary one.
const UNDER_ANY_ID: Check = Check {
    passes: "The same client and a new one are still served. A `cancellable` probe that stops under an ordinary id \
             stops under these too.",
    ..IF_A_PLAIN_ONE_IS_OUTLIVED
};

pub(super) const STRING_ID: Check = Check {
    id: "robustness/cancel-string-id",
    title: "A call whose id is a string can be cancelled",
    sends: "The slow probe, or else a quick call, under a string id, and its cancellation. A `cancellable` probe also \
            under a string of digits and an empty one.",
    fix: "Accept the same types for `requestId` as for a request's id, and keep the id as the JSON value that arrived.",
    run: run!(cancel_under, [json!("a slow call"), json!("4711"), json!("")], |_| {
        (json!("a call"), vec![json!("a call")])
    }),
    ..UNDER_ANY_ID
};

pub(super) const ZERO_ID: Check = Check {
    id: "robustness/cancel-zero-id",
    title: "A call whose id is 0 can be cancelled",
    sends: "The slow probe, or else a quick call, under the id 0, and its cancellation. A `cancellable` probe also \
            under a negative id and one of 53 bits.",
    fix: "Test for `requestId` by its presence, not by its truth or sign.",
    run: run!(cancel_under, [json!(0), json!(-4711), json!((1_i64 << 53) - 2)], |_| (json!(0), vec![json!(0)])),
    ..UNDER_ANY_ID
};

async fn cancel_under(cx: &Cx, stoppable: [Value; 3], ids: Ids) -> Verdict {
    cancels_by_notification(cx)?;
    stops_under(cx, &stoppable).await?;
    cancel_running(cx, ids).await
}

pub(super) const RETYPED_ID: Check = Check {
    id: "robustness/cancel-retyped-id",
    title: "The server outlives a cancellation that spells an integer id as a string",
    sends: "The slow probe, or else a quick call, a cancellation of its id in quotes, and then a proper one.",
    fix: "Use one and the same key to test for a running request and to take it out.",
    run: run!(cancel_running, |id| (id.clone(), vec![json!(id.to_string()), id])),
    ..IF_A_PLAIN_ONE_IS_OUTLIVED
};

/// From an ordinary id, makes that of a call and those that its cancellations name.
type Ids = fn(Value) -> (Value, Vec<Value>);

async fn cancel_running(cx: &Cx, ids: Ids) -> Verdict {
    cancels_by_notification(cx)?;
    let (id, named) = ids(cx.session().next_id());
    let call = slowest_call(cx).await.id(id).broken().send();
    still_served(cx, cx.session()).await.showing(&call.exchange)?;
    for id in named {
        offer(cx, cancellation(cx, &id)).await?;
    }
    still_served(cx, cx.session()).await.showing(&call.exchange)
}

fn cancellation(cx: &Cx, id: &Value) -> Call {
    cx.session().notify(CANCELLED, json!({"requestId": id, "reason": "cancelled by mcpgrill"}))
}

async fn slowest_call(cx: &Cx) -> Call {
    match cx.probe("slow") {
        Ok(slow) => cx.session().call_tool(slow),
        Err(_) => quick_call(cx).await,
    }
}
