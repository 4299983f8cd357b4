//! Subscriptions to single resources.

use super::listed_uris;
use crate::content::ABSENT;
use crate::lists::admitted;
use crate::lists::changes::{UPDATED, Watched, announced, can_be_told};
use crate::prelude::*;

const OFFERED: Need = Need::Capability("resources.subscribe");
const BOTH_METHODS: [&str; 2] = ["resources/subscribe", "resources/unsubscribe"];

pub(super) const SERVED: Check = Check {
    id: "resources/subscribe-served",
    title: "A server that declares `subscribe` has both of its methods",
    clauses: &[must(V2024_11_05, "server/resources#subscriptions"), dropped(V2026_07_28)],
    needs: &[OFFERED],
    sends: "resources/subscribe and resources/unsubscribe for a listed resource.",
    passes: "A result, or any error but -32601.",
    fix: "Handle both methods, or do not declare `subscribe`.",
    run: run!(served),
    ..CHECK
};

async fn served(cx: &Cx) -> Verdict {
    let uri = listed_uris(cx).next().map_or_else(|| format!("mcpgrill://{ABSENT}"), str::to_owned);
    for method in BOTH_METHODS {
        let reply = admitted(cx.session().request(method, json!({"uri": uri})).await)?;
        let is_served = reply.is_result() || (reply.is_error() && reply.error_code() != Some(METHOD_NOT_FOUND));
        reply.expect(is_served, format!("a result of {method}"))?;
    }
    Ok(())
}

pub(super) const UPDATES_DELIVERED: Check = Check {
    id: "resources/updates-delivered",
    title: "A change to a resource reaches its subscriber",
    clauses: &[should(V2024_11_05, "server/resources#subscriptions")],
    needs: &[OFFERED, Need::Alone],
    sends: "A subscription to the resource of `probes.updates_resource`, and then that probe's call.",
    passes: "notifications/resources/updated comes for the resource, or for a part of it.",
    fix: "Notify the subscribers wherever the resource is written.",
    run: run!(updates_delivered),
    ..CHECK
};

async fn updates_delivered(cx: &Cx) -> Verdict {
    let (probe, uri) = updating(cx)?;
    announced(cx, Watched::Resource(uri), probe).await
}

fn updating(cx: &Cx) -> Result<(&Probe, &str), Stop> {
    let probe = cx.probe("updates_resource")?;
    Ok((probe, probe.resource.as_deref().unwrap_or_default()))
}

pub(super) const UPDATES_ONLY_IF_SUBSCRIBED: Check = Check {
    id: "resources/updates-only-if-subscribed",
    title: "Only a subscriber is told that a resource has changed",
    clauses: &[should(V2024_11_05, "schema#resourceupdatednotification"), dropped(V2026_07_28)],
    needs: &[Need::Capability("resources"), Need::Alone],
    sends: "The call of `probes.updates_resource` after unsubscribing. It watches every update notice too.",
    passes: "No notice comes before a subscription, or for a change made after it has ended.",
    fix: "Keep the subscribed URIs for each session, and take one out on resources/unsubscribe.",
    run: run!(silent_after_unsubscribing),
    watch: Some(silent_before_subscribing),
    ..CHECK
};

async fn silent_after_unsubscribing(cx: &Cx) -> Verdict {
    let (probe, uri) = updating(cx)?;
    let watched = Watched::Resource(uri);
    can_be_told(cx)?;
    for method in BOTH_METHODS.into_iter().filter(|_| cx.surface().declares("resources.subscribe")) {
        cx.session().request(method, json!({"uri": uri})).await.precondition()?;
    }
    // The first notice may have been under way already, so it takes two.
    let mut failure = Ok(());
    for _ in 0..2 {
        let change = watched.change(cx, probe).await?;
        cx.session().settle().await;
        match cx.session().message_after(change.mark, Duration::ZERO, |sent| watched.is_told_by(sent)).await {
            Some(notice) => {
                failure = Err(Stop::fail("no notice", "one came with no subscription in force").showing(&notice))
            }
            None => return watched.confirm(cx, &change).await,
        }
    }
    failure
}

/// Only the server knows what counts as a part of a resource, so any subscription may account for a notice.
fn silent_before_subscribing(transcript: &Transcript, tally: &mut Tally) {
    let first = transcript.requests().find(|request| request.method() == Some(BOTH_METHODS[0]));
    for notice in transcript.calls_of(UPDATED) {
        let is_asked_for = first.as_ref().is_some_and(|first| first.exchange.seq < notice.frame.seq);
        tally.expect(notice, is_asked_for, "no notice", || "one came with no subscription in force".to_owned());
    }
}
