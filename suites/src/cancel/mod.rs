//! Cancellation, in both directions.

mod running;

pub(crate) use running::{start, stops_under};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    OWN_REQUESTS_ONLY,
    RACE_TOLERATED,
    INVALID_IGNORED,
    running::NO_FURTHER_MESSAGES,
    running::STOPS_AND_STAYS_SILENT,
    running::DISCONNECT_CANCELS,
];

pub(crate) const CANCELLED: &str = "notifications/cancelled";
const BEHAVIOUR: &str = "basic/patterns/cancellation#behavior-requirements";

const OWN_REQUESTS_ONLY: Check = Check {
    id: "cancel/own-requests-only",
    title: "The server cancels only what is its own to cancel",
    clauses: &[must(V2024_11_05, BEHAVIOUR), must(V2026_07_28, BEHAVIOUR)],
    sends: "Nothing: it watches the server's cancellations.",
    passes: "Each names a request that the server made. In 2026-07-28, each names a `subscriptions/listen` request.",
    fix: "To give up on a client's request, answer it with an error.",
    unseen: "the server cancelled nothing",
    watch: Some(own_requests_only),
    ..CHECK
};

fn own_requests_only(transcript: &Transcript, tally: &mut Tally) {
    for cancellation in transcript.calls_of(CANCELLED) {
        let id = &cancellation["params"]["requestId"];
        let (holds, expected) = if transcript.revision.is_stateless() {
            let mut listens = transcript.requests().filter(|request| request.method() == Some("subscriptions/listen"));
            (listens.any(|listen| listen["id"] == *id), "the id of a subscriptions/listen request")
        } else {
            let mut own = transcript.messages.iter().filter(|message| message.is_request());
            (own.any(|request| request["id"] == *id), "the id of a request that the server made")
        };
        tally.expect(cancellation, holds, expected, || "a cancellation of something else".to_owned());
    }
}

const RACE_TOLERATED: Check = Check {
    id: "cancel/race-tolerated",
    title: "A cancellation that comes after the response does no harm",
    clauses: &[must(V2024_11_05, "basic/patterns/cancellation#timing-considerations")],
    sends: "A request, a cancellation of it once it has been answered, and the same request under a new id.",
    passes: "The second request is served like the first.",
    fix: "Ignore a cancellation whose id is not among the running requests.",
    run: run!(race_tolerated),
    ..CHECK
};

async fn race_tolerated(cx: &Cx) -> Verdict {
    cancels_by_notification(cx)?;
    let first = cx.session().noop().await;
    first.precondition()?;
    let late = cx.session().notify(CANCELLED, json!({"requestId": first.exchange.json["id"]})).send().head().await;
    cx.session().noop().await.expect_result().map(drop).showing(&late)
}

const INVALID_IGNORED: Check = Check {
    id: "cancel/invalid-ignored",
    title: "A cancellation that is malformed, or of an unknown request, is ignored",
    clauses: &[should(V2024_11_05, "basic/patterns/cancellation#error-handling")],
    needs: &[Need::Alone, Need::Passed("jsonrpc/no-reply-to-notification")],
    sends: "A cancellation of an id that was never used and, to a server that may be killed, one with no id.",
    passes: "Silence. Over HTTP, 202 or a 4xx status.",
    fix: "Drop a cancellation that cannot be read or matched, and send no error for it.",
    run: run!(invalid_ignored),
    ..CHECK
};

async fn invalid_ignored(cx: &Cx) -> Verdict {
    cancels_by_notification(cx)?;
    let unknown = cx.session().notify(CANCELLED, json!({"requestId": cx.session().next_id()}));
    let malformed = cx.target().is_expendable().then(|| cx.session().notify(CANCELLED, json!({"reason": 7})));
    for cancellation in [unknown].into_iter().chain(malformed) {
        let reply = cancellation.broken().await;
        let is_quiet = reply.message.is_none() && reply.status().is_none_or(|status| status < 300);
        reply.expect(is_quiet || (reply.is_client_error() && !reply.is_throttled()), "no response")?;
    }
    Ok(())
}

pub(crate) fn cancels_by_notification(cx: &Cx) -> Verdict {
    if cx.revision.is_stateless() && cx.transport == Transport::Http {
        return Err(Stop::not_applicable("over HTTP this revision cancels by closing the stream"));
    }
    Ok(())
}
