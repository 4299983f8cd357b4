//! `subscriptions/listen`, the stream of change notifications in 2026-07-28.

mod ending;
mod subscription;

use subscription::{ACKNOWLEDGED, Listening, Subscription, listen, tag};
pub(crate) use subscription::{KINDS, Kind, LISTEN, is_change};

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    LISTEN_SERVED,
    ACK_FIRST,
    ACK_IS_SUBSET,
    TAGGED_WITH_ID,
    ONLY_REQUESTED_KINDS,
    NO_REQUEST_SCOPED_TRAFFIC,
    ending::GRACEFUL_RESULT,
    ending::RESULT_TAGGED,
    ending::TEARDOWN_CANCEL,
];

const OPENING: &str = "basic/patterns/subscriptions#opening-a-stream";
const ACKNOWLEDGMENT: &str = "basic/patterns/subscriptions#acknowledgment";
const REQUEST_SCOPED: [&str; 2] = ["notifications/progress", "notifications/message"];
const THREE_LISTENS: &str = "subscriptions/listen for every kind of change, for one kind, and for none.";

/// Opens the subscriptions. The check goes on only if the server takes them up.
async fn subscribe(cx: &Cx) -> Verdict {
    match listen(cx).await {
        Listening { is_taken_up: true, .. } => Ok(()),
        _ if !offers_changes(cx) => Err(Stop::not_applicable("the server declares no change notifications")),
        Listening { reply, .. } => Err(Stop::untested(format!("{LISTEN} got {reply}"))),
    }
}

/// Opens the subscriptions, and leaves the verdict to the check's monitor.
async fn provoke(cx: &Cx, unseen: &str) -> Verdict {
    subscribe(cx).await?;
    Err(Stop::untested(unseen))
}

fn offers_changes(cx: &Cx) -> bool {
    KINDS.iter().any(|kind| cx.surface().declares(kind.capability))
}

const LISTEN_SERVED: Check = Check {
    id: "subscriptions/listen-served",
    title: "A server that declares change notifications serves `subscriptions/listen`",
    clauses: &[must(V2026_07_28, OPENING)],
    sends: "subscriptions/listen for every kind of change.",
    passes: "An acknowledgment. A server that declares neither `listChanged` nor `subscribe` may refuse.",
    fix: "Serve the method, or stop declaring these capabilities: 2026-07-28 has no other way to deliver changes.",
    run: run!(listen_served),
    ..CHECK
};

async fn listen_served(cx: &Cx) -> Verdict {
    match listen(cx).await {
        Listening { is_taken_up: false, reply } if offers_changes(cx) => {
            let found = if reply.is_silent() { "nothing".to_owned() } else { reply.to_string() };
            Err(reply.fail_finding("an acknowledgment", found))
        }
        _ => subscribe(cx).await,
    }
}

const ACK_FIRST: Check = Check {
    id: "subscriptions/ack-first",
    title: "A subscription begins with its acknowledgment",
    clauses: &[must(V2026_07_28, ACKNOWLEDGMENT)],
    sends: THREE_LISTENS,
    passes: "Each one's first message is the acknowledgment. Other subscriptions' messages may come earlier.",
    fix: "Send the acknowledgment before you register the listener.",
    run: run!(provoke, "no message could be traced to a subscription"),
    watch: Some(ack_first),
    ..CHECK
};

fn ack_first(transcript: &Transcript, tally: &mut Tally) {
    // On stdio an acknowledgment with no tag may be anyone's.
    if transcript.calls_of(ACKNOWLEDGED).any(|message| message.frame.stream.is_none() && tag(message).is_null()) {
        return;
    }
    for subscription in Subscription::all(transcript) {
        if let Some((first, method)) = subscription.messages.first().and_then(|first| Some((first, first.method()?))) {
            tally.expect(first, method == ACKNOWLEDGED, "the acknowledgment first", || method.to_owned());
        }
    }
}

const ACK_IS_SUBSET: Check = Check {
    id: "subscriptions/ack-is-subset",
    title: "An acknowledgment grants only what was asked for",
    clauses: &[must(V2026_07_28, ACKNOWLEDGMENT)],
    sends: THREE_LISTENS,
    passes: "Any part of the filter, or none of it. `false` counts as left out.",
    fix: "Answer with the request's filter, less what you do not support.",
    run: run!(provoke, "no acknowledgment could be traced to a subscription"),
    watch: Some(ack_is_subset),
    ..CHECK
};

fn ack_is_subset(transcript: &Transcript, tally: &mut Tally) {
    for subscription in Subscription::all(transcript) {
        let Some(acknowledgment) = subscription.find(ACKNOWLEDGED) else { continue };
        let (asked, granted) = (subscription.filter(), &acknowledgment["params"]["notifications"]);
        let is_unasked = |kind: &&Kind| match (&granted[kind.key], &asked[kind.key]) {
            (Value::Array(granted), Value::Array(asked)) => granted.iter().any(|uri| !asked.contains(uri)),
            _ => kind.is_in(granted) && !kind.is_in(asked),
        };
        let unasked = KINDS.iter().find(is_unasked).map(|kind| kind.key);
        let verdict = ensure(unasked.is_none(), "no more than was asked for", unasked.unwrap_or_default());
        tally.record(verdict.showing(&subscription.request.exchange).showing(&acknowledgment.frame));
    }
}

const TAGGED_WITH_ID: Check = Check {
    id: "subscriptions/tagged-with-id",
    title: "Each notification on a subscription names it in `_meta`",
    clauses: &[must(V2026_07_28, "basic/patterns/subscriptions#receiving-notifications")],
    sends: THREE_LISTENS,
    passes: "`io.modelcontextprotocol/subscriptionId` is the listen request's id, with the same type.",
    fix: "Keep the id as the JSON value that arrived, and copy it into the acknowledgment and every notification.",
    run: run!(provoke, "the subscriptions carried no notification"),
    watch: Some(tagged_with_id),
    ..CHECK
};

fn tagged_with_id(transcript: &Transcript, tally: &mut Tally) {
    let subscriptions: Vec<_> = Subscription::all(transcript).collect();
    for message in transcript.messages.iter().filter(|sent| is_change(sent) || sent.method() == Some(ACKNOWLEDGED)) {
        let holds = match owner(&subscriptions, message) {
            Some(subscription) => tag(message) == subscription.id(),
            None if message.frame.stream.is_none() && is_awaited(transcript, message) => false,
            None => continue,
        };
        let found = || if tag(message).is_null() { "no subscriptionId" } else { "another value or type" }.to_owned();
        tally.expect(message, holds, "the listen request's id as subscriptionId", found);
    }
}

fn owner<'a, 'b>(subscriptions: &'a [Subscription<'b>], message: &Message) -> Option<&'a Subscription<'b>> {
    subscriptions.iter().find(|subscription| subscription.messages.iter().any(|own| std::ptr::eq(*own, message)))
}

/// Whether any sound listen request, and no broken one, could have led to `message`.
fn is_awaited(transcript: &Transcript, message: &Message) -> bool {
    let (broken, sound): (Vec<_>, Vec<_>) = listens_before(transcript, message).partition(|sent| sent.exchange.broken);
    let asks = |filter: &Value| Kind::of(message).is_none_or(|kind| kind.is_in(filter));
    broken.is_empty() && sound.iter().any(|listen| asks(&listen["params"]["notifications"]))
}

fn listens_before(transcript: &Transcript, message: &Message) -> impl Iterator<Item = Request> {
    transcript.requests().filter(|sent| sent.method() == Some(LISTEN) && sent.exchange.seq < message.frame.seq)
}

const ONLY_REQUESTED_KINDS: Check = Check {
    id: "subscriptions/only-requested-kinds",
    title: "Only the kinds of change that a client asked for are delivered",
    clauses: &[must(V2026_07_28, OPENING)],
    needs: &[Need::Alone],
    sends: "The `updates_resource` probe, twice, while wide and narrow subscriptions are open.",
    passes: "Each change notification, whoever caused it, is on a subscription whose filter names its kind.",
    fix: "Keep each subscription's filter, and test every notification against it.",
    run: run!(cause_changes),
    watch: Some(only_requested_kinds),
    ..CHECK
};

async fn cause_changes(cx: &Cx) -> Verdict {
    subscribe(cx).await?;
    let (probe, mark) = (cx.probe("updates_resource")?, cx.session().mark());
    // A probe that toggles something leaves it as it was.
    for _ in 0..2 {
        cx.session().call_tool(probe).await.precondition()?;
    }
    cx.session().message_after(mark, cx.target().limits.grace, is_change).await;
    Err(Stop::untested("probes.updates_resource got no change notification"))
}

fn only_requested_kinds(transcript: &Transcript, tally: &mut Tally) {
    let subscriptions: Vec<_> = Subscription::all(transcript).collect();
    for (message, kind) in transcript.messages.iter().filter_map(|message| Some((message, Kind::of(message)?))) {
        let holds = match owner(&subscriptions, message) {
            Some(subscription) => kind.is_in(subscription.filter()),
            // One on the stream of another request is the HTTP transport's finding.
            None if message.frame.stream.is_some() => continue,
            None => listens_before(transcript, message)
                .any(|listen| listen.exchange.broken || kind.is_in(&listen["params"]["notifications"])),
        };
        tally.expect(message, holds, "only kinds that were asked for", || kind.method.to_owned());
    }
}

const NO_REQUEST_SCOPED_TRAFFIC: Check = Check {
    id: "subscriptions/no-request-scoped-traffic",
    title: "Progress and logs stay off subscriptions",
    clauses: &[must(V2026_07_28, "basic/transports/streamable-http#receiving-messages")],
    sends: "A quick call that asks for progress and logs, while subscriptions are open.",
    passes: "Neither arrives on a listen stream, or with a subscription's id.",
    fix: "Send these through the context of the request that they belong to.",
    run: run!(cause_reports),
    watch: Some(no_request_scoped_traffic),
    ..CHECK
};

async fn cause_reports(cx: &Cx) -> Verdict {
    subscribe(cx).await?;
    let call = cx.session().call_tool(&cx.ok_call().await?).with_progress();
    if cx.surface().declares("logging") { call.meta(meta::LOG_LEVEL, json!("debug")) } else { call }.await;
    Err(Stop::untested("no progress or log came while a subscription was open; name a call with either as probes.slow"))
}

fn no_request_scoped_traffic(transcript: &Transcript, tally: &mut Tally) {
    let subscriptions: Vec<_> = Subscription::all(transcript).collect();
    // A server may take subscriptions up in any order.
    let acknowledgments = subscriptions.iter().filter_map(|subscription| subscription.find(ACKNOWLEDGED));
    let Some(opened) = acknowledgments.map(|message| message.frame.seq).min() else { return };
    for message in transcript.messages_after(opened) {
        if let Some(method) = message.method().filter(|method| REQUEST_SCOPED.contains(method)) {
            let holds = owner(&subscriptions, message).is_none();
            tally.expect(message, holds, "only change notifications on a subscription", || method.to_owned());
        }
    }
}
