//! What a server may send, and when, given what the handshake agreed.

use mcpgrill_protocol::client::{Client, declining, silent};
use mcpgrill_protocol::surface::declares;

use crate::jsonrpc::judge_unasked;
use crate::prelude::*;
use crate::subscriptions::{KINDS, Kind};

const OPERATION: &str = "basic/lifecycle#operation";
const KEEPING_TO_THE_AGREEMENT: &[Clause] =
    &[should(V2024_11_05, OPERATION), must(V2025_06_18, OPERATION), dropped(V2026_07_28)];

pub(super) const NO_EARLY_REQUESTS: Check = Check {
    id: "lifecycle/no-early-requests",
    title: "The server asks for nothing until the client has sent `initialized`",
    clauses: &[should(V2024_11_05, "basic/lifecycle#initialization"), dropped(V2026_07_28)],
    sends: "`initialize` with every client capability, then a ping, and `initialized` only after a pause.",
    passes: "No request other than `ping` comes before `initialized`.",
    fix: "Ask for roots and the like in the handler of `notifications/initialized`, not in that of `initialize`.",
    run: run!(no_early_requests),
    ..CHECK
};

async fn no_early_requests(cx: &Cx) -> Verdict {
    let session = cx.connect(&cx.options().client(Client::capable(cx.revision, declining))).await?;
    session.adopt(session.initialize(cx.revision.as_str()).await)?;
    if cx.transport == Transport::Http {
        session.http(Method::GET).send();
    }
    // Some servers hold back even a ping until the handshake is complete.
    let ping = session.request("ping", Value::Null).send();
    let is_early = |message: &Message| message.is_request() && message.method() != Some("ping");
    let early = session.message_after(0, cx.target().limits.grace, is_early).await;
    session.confirm().await;
    ping.reply_within(cx.target().limits.grace).await;
    let Some(request) = early else { return Ok(()) };
    Err(Stop::fail("no request before notifications/initialized", request["method"].to_string()).showing(&request))
}

/// Methods, with the revision that brought them.
const LATER_ADDITIONS: &[(&str, Revision)] = &[
    ("elicitation/create", V2025_06_18),
    ("notifications/elicitation/complete", V2025_11_25),
    ("notifications/tasks/status", V2025_11_25),
    ("tasks/get", V2025_11_25),
    ("tasks/result", V2025_11_25),
    ("tasks/list", V2025_11_25),
    ("tasks/cancel", V2025_11_25),
    ("notifications/subscriptions/acknowledged", V2026_07_28),
];

pub(super) const KEEPS_TO_VERSION: Check = Check {
    id: "lifecycle/keeps-to-version",
    title: "The server uses no method that only a later revision has",
    clauses: KEEPING_TO_THE_AGREEMENT,
    sends: "Nothing: it watches the server's methods. tools/result-shape, prompts/get-shape and the checks of \
            sampling judge content blocks.",
    passes: "Each method exists in the agreed revision.",
    fix: "Keep the agreed version with the session, and leave out what a client of that revision does not know.",
    unseen: "the server sent no message",
    watch: Some(keeps_to_version),
    ..CHECK
};

fn keeps_to_version(transcript: &Transcript, tally: &mut Tally) {
    let expected = format!("only what {} has", transcript.revision);
    for message in transcript.messages.iter().filter(|message| !message.answers_broken()) {
        let is_later =
            |(name, since): &&(&str, Revision)| message.method() == Some(name) && *since > transcript.revision;
        let later = LATER_ADDITIONS.iter().find(is_later);
        let failure = later.map(|(name, since)| Stop::fail(&expected, format!("{name}, which came with {since}")));
        judge_unasked(tally, message, failure.map_or(Ok(()), Err));
    }
}

const CLIENT_FEATURES: &[(&str, &str)] =
    &[("sampling/createMessage", "sampling"), ("roots/list", "roots"), ("elicitation/create", "elicitation")];

pub(super) const CLIENT_CAPABILITIES_RESPECTED: Check = Check {
    id: "lifecycle/client-capabilities-respected",
    title: "Sampling, roots and elicitation are asked only of clients that declared them",
    clauses: KEEPING_TO_THE_AGREEMENT,
    sends: "The probes that sample and elicit, from a client that declares nothing. It watches all other traffic too.",
    passes: "No request needs a capability that the client left out.",
    fix: "Look at the client's capabilities before asking, and fail the tool call if one is missing.",
    run: run!(call_without_capabilities),
    watch: Some(client_capabilities_respected),
    ..CHECK
};

/// Passes once a call that needs the client has ended. The monitor judges what was asked on the way.
async fn call_without_capabilities(cx: &Cx) -> Verdict {
    let mut verdict = cx.probe("samples").map(drop);
    for probe in ["samples", "elicits"].into_iter().filter_map(|name| cx.probe(name).ok()) {
        if cx.session().call_tool(probe).await.message.is_some() {
            verdict = Ok(());
        }
    }
    verdict
}

fn client_capabilities_respected(transcript: &Transcript, tally: &mut Tally) {
    // Before 2025-06-18 elicitation is no capability, but a method of a later revision.
    let exists = |capability: &str| capability != "elicitation" || transcript.revision >= V2025_06_18;
    for (method, capability) in CLIENT_FEATURES.iter().filter(|(_, capability)| exists(capability)) {
        for request in transcript.calls_of(method) {
            let expected = format!("no {method} for a client that does not declare {capability}");
            let is_declared = declares(&transcript.client_capabilities, capability);
            judge_unasked(tally, request, ensure(is_declared, expected, *method));
        }
    }
}

pub(super) const OWN_CAPABILITIES_RESPECTED: Check = Check {
    id: "lifecycle/own-capabilities-respected",
    title: "Changes are announced only for features that the server declared",
    clauses: KEEPING_TO_THE_AGREEMENT,
    sends: "Nothing: it watches `list_changed` and `resources/updated` notifications.",
    passes: "The server declared that feature's `listChanged`, or `resources.subscribe`.",
    fix: "Declare `listChanged: true` for each list that can change, and `subscribe: true` if resources are updated.",
    unseen: "no call got the announcement of a change; name a call that makes one as probes.changes_tools",
    watch: Some(own_capabilities_respected),
    ..CHECK
};

fn own_capabilities_respected(transcript: &Transcript, tally: &mut Tally) {
    let may_change = |call: &Request| {
        let tool = call["params"]["name"].as_str().and_then(|name| transcript.surface.tool(name));
        call.method() == Some("tools/call") && tool.is_some_and(|tool| !tool.is_harmless())
    };
    // A notice that nothing provoked arrives only in some runs, so it can fail the check but not pass it.
    let first_change = transcript.requests().find(may_change).map(|call| call.exchange.seq);
    for Kind { method, capability, .. } in KINDS.iter().filter(|_| transcript.server_capabilities.is_object()) {
        for notice in transcript.calls_of(method) {
            let expected = format!("no {method} from a server that does not declare {capability}");
            let is_declared = declares(&transcript.server_capabilities, capability);
            if !is_declared || first_change.is_some_and(|seq| seq < notice.frame.seq) {
                tally.expect(notice, is_declared, &expected, || (*method).to_owned());
            }
        }
    }
}

pub(super) const CANCELS_ON_TIMEOUT: Check = Check {
    id: "lifecycle/cancels-on-timeout",
    title: "The server cancels a request of its own that it has stopped waiting for",
    clauses: &[should(V2025_03_26, "basic/lifecycle#timeouts"), dropped(V2026_07_28)],
    sends: "The probe that samples, and no answer to the server's request for as long as the probe's `input_timeout`.",
    passes: "`notifications/cancelled` for that request.",
    fix: "Give requests to the client a time-out, and send a cancellation when it runs out.",
    run: run!(cancels_on_timeout),
    ..CHECK
};

async fn cancels_on_timeout(cx: &Cx) -> Verdict {
    let (probe, limits) = (cx.probe("samples")?, cx.target().limits);
    let hint = "say how long the server waits for the client: probes.samples.input_timeout = \"5s\"";
    let timeout = probe.input_timeout.ok_or_else(|| Stop::untested(hint))? + limits.timeout;
    let session = cx.open(&cx.options().client(Client::capable(cx.revision, silent)).listening()).await?;
    let call = session.call_tool(probe).within(timeout).send();
    let is_sampling = |message: &Message| message.method() == Some("sampling/createMessage");
    let is_telling = |message: &Message| is_sampling(message) || (message.is_response() && message["id"] == *call.id());
    let request = session.message_after(call.exchange.seq, limits.timeout, is_telling).await.filter(is_sampling);
    let request = request.ok_or_else(|| Stop::untested("probes.samples made no sampling request"))?;

    let cancels = |message: &Message| {
        message.method() == Some("notifications/cancelled") && message["params"]["requestId"] == request["id"]
    };
    let given_up = async {
        call.reply().await;
        session.settle().await
    };
    tokio::select! {
        biased;
        Some(_) = session.message_after(request.frame.seq, timeout, cancels) => Ok(()),
        _ = given_up => Err(Stop::fail("notifications/cancelled for the unanswered request", "none").showing(&request)),
    }
}
