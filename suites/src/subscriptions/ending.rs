//! How a server ends a subscription.

use mcpgrill_protocol::meta::SUBSCRIPTION_ID;

use super::subscribe;
use super::subscription::Subscription;
use crate::cancel::CANCELLED;
use crate::prelude::*;

const ENDING: Check = Check {
    clauses: &[must(V2026_07_28, "basic/patterns/subscriptions#graceful-closure")],
    sends: "A subscription to nothing, which a server may end at once. It watches all others too.",
    run: run!(allow_an_ending),
    ..CHECK
};

async fn allow_an_ending(cx: &Cx) -> Verdict {
    subscribe(cx).await?;
    cx.once("subscriptions settled", cx.session().settle()).await;
    Err(Stop::untested("the server ended no subscription"))
}

pub(super) const GRACEFUL_RESULT: Check = Check {
    id: "subscriptions/graceful-result",
    title: "A server that ends a subscription answers its request",
    clauses: &[should(V2026_07_28, "basic/patterns/subscriptions#graceful-closure")],
    passes: "A result before the end, by which the client tells it from a lost connection.",
    fix: "Return an empty result from the listen handler, and close the stream after it.",
    watch: Some(graceful_result),
    ..ENDING
};

fn graceful_result(transcript: &Transcript, tally: &mut Tally) {
    for subscription in Subscription::ended(transcript) {
        let failure = |found| Stop::fail("a result that ends the subscription", found);
        tally.record(match subscription.response() {
            Some(response) if response.get("result").is_some() => Ok(()),
            Some(response) => Err(failure("an error").showing(response)),
            None => Err(failure("an end without a response").showing(&subscription.request.exchange)),
        });
    }
}

pub(super) const RESULT_TAGGED: Check = Check {
    id: "subscriptions/result-tagged",
    title: "The result that ends a subscription names it in `_meta`",
    passes: "`io.modelcontextprotocol/subscriptionId` is the listen request's id.",
    fix: "Tag the result as you tag the notifications.",
    watch: Some(result_tagged),
    ..ENDING
};

fn result_tagged(transcript: &Transcript, tally: &mut Tally) {
    for (response, result) in transcript.results_of(super::LISTEN) {
        let tag = &result["_meta"][SUBSCRIPTION_ID];
        let found = || if tag.is_null() { "no subscriptionId" } else { "another value or type" }.to_owned();
        tally.expect(response, *tag == response["id"], "the listen request's id as subscriptionId", found);
    }
}

pub(super) const TEARDOWN_CANCEL: Check = Check {
    id: "subscriptions/teardown-cancel",
    title: "On stdio, a server that ends a subscription says so with a cancellation",
    clauses: &[must(V2026_07_28, "basic/patterns/cancellation")],
    transports: STDIO,
    passes: "notifications/cancelled with the listen request's id. A result alone passes too: the pages disagree.",
    fix: "Send the cancellation and then a result, never an error.",
    watch: Some(teardown_cancel),
    ..ENDING
};

fn teardown_cancel(transcript: &Transcript, tally: &mut Tally) {
    for subscription in Subscription::ended(transcript) {
        let error = subscription.response().filter(|response| response.get("result").is_none());
        tally.record(match error.filter(|_| subscription.find(CANCELLED).is_none()) {
            Some(error) => Err(Stop::fail("a cancellation or a result", "only an error").showing(error)),
            None => Ok(()),
        });
    }
}
