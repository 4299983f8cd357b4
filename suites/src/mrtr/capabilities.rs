//! What a stateless server does when a request lacks the capability that its work needs.

use super::WORKFLOW;
use crate::asking::{AskingCall, ScriptedClient, asks, nothing_from, provoke, survey_asking};
use crate::prelude::*;

const UNDECLARED: Check = Check {
    clauses: &[must(V2026_07_28, "basic/index#meta")],
    sends: "Each call that asks for input, again with no client capabilities.",
    run: run!(provoke, "elicits"),
    ..CHECK
};

pub(super) const DECLARED_CAPABILITIES_ONLY: Check = Check {
    id: "mrtr/declared-capabilities-only",
    title: "`inputRequests` stays within the capabilities that its request declared",
    clauses: &[must(V2026_07_28, WORKFLOW)],
    passes: "Anything but a request for elicitation, sampling or roots.",
    fix: "Read the capabilities from each request's own `_meta`, and answer -32021 where one is missing.",
    watch: Some(declared_capabilities_only),
    ..UNDECLARED
};

fn declared_capabilities_only(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks(transcript).filter(|ask| !ask.is_listed_in_error()) {
        let found = || format!("{}, though {} was not declared", ask.method, ask.capability());
        tally.expect(
            ask.message,
            ask.client_declares(transcript, ask.capability()),
            "only declared kinds of input",
            found,
        );
    }
}

pub(super) const MISSING_CAPABILITY_ERROR: Check = Check {
    id: "stateless/missing-capability-error",
    title: "Work that needs an undeclared client capability gets -32021, which names it",
    passes: "Error -32021 with the capabilities in `data.requiredCapabilities`, or success without the input.",
    fix: "Raise -32021 as a protocol error, so that the tool wrapper does not turn it into `isError`.",
    run: run!(missing_capability_error),
    ..UNDECLARED
};

async fn missing_capability_error(cx: &Cx) -> Verdict {
    let (heard, scripted) = (survey_asking(cx).await?, ScriptedClient::declaring(cx, json!({})).await?);
    for AskingCall { probe, talk } in heard.iter().filter(|heard| heard.talk.asks().next().is_some()) {
        let reply = scripted.call(probe.params()).one_round().await;
        let verdict = if reply.error_code() == Some(MISSING_CAPABILITY) {
            let names_any = reply.error()["data"]["requiredCapabilities"].as_object().is_some_and(|c| !c.is_empty());
            ensure(names_any, "an object in data.requiredCapabilities", "none that names a capability").showing(&reply)
        } else if reply.needs_input() || (reply.is_refusal() && !talk.has_succeeded()) {
            // Asking regardless breaks another rule, and a call that always fails may fail for another reason.
            continue;
        } else {
            reply.expect(reply.is_success(), "error -32021, or success without the input")
        };
        cx.about(probe.tool.as_deref().unwrap_or_default(), verdict);
    }
    Err(nothing_from(cx, "elicits"))
}

pub(super) const MISSING_CAPABILITY_400: Check = Check {
    id: "http/missing-capability-400",
    title: "Error -32021 comes with HTTP 400",
    transports: HTTP,
    passes: "Status 400.",
    fix: "Map -32021 to 400, and check the capabilities before the response stream begins.",
    watch: Some(missing_capability_400),
    ..UNDECLARED
};

fn missing_capability_400(transcript: &Transcript, tally: &mut Tally) {
    for error in transcript.responses().filter(|message| message.error_code() == Some(MISSING_CAPABILITY)) {
        if let Some(status) = error.frame.stream.as_ref().and_then(|stream| stream.status()) {
            tally.expect(error, status == 400, "HTTP 400", || format!("HTTP {status}"));
        }
    }
}
