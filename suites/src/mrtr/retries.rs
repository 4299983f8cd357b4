//! Retries that never come, or bring the wrong answers.

use super::{WORKFLOW, completing, last_retry, last_round_has, with_param};
use crate::asking::ScriptedClient;
use crate::prelude::*;

const ERROR_HANDLING: Check = Check { clauses: &[should(V2026_07_28, "basic/patterns/mrtr#error-handling")], ..CHECK };

pub(super) const RETRY_NOT_ASSUMED: Check = Check {
    id: "mrtr/retry-not-assumed",
    title: "A call that is never retried holds nothing up",
    clauses: &[must(V2026_07_28, WORKFLOW)],
    sends: "A call that asks for input and is abandoned, and then the same call from its start.",
    passes: "The second call asks again, or succeeds.",
    fix: "Hold no lock and no waiting handler between rounds: put what the retry needs in `requestState`.",
    run: run!(retry_not_assumed),
    ..CHECK
};

async fn retry_not_assumed(cx: &Cx) -> Verdict {
    let (params, scripted) = (completing(cx, |_| true).await?.probe.params(), ScriptedClient::capable(cx).await?);
    let abandoned = scripted.call(params.clone()).one_round().await;
    if !abandoned.needs_input() {
        return Err(Stop::untested(format!("the call asked for input once, but then got {abandoned}")));
    }
    let reply = scripted.call(params).one_round().await;
    reply.expect(reply.needs_input() || reply.is_success(), "the call served afresh")
}

pub(super) const RESPONSES_VALIDATED: Check = Check {
    id: "mrtr/responses-validated",
    title: "Malformed `inputResponses` gets a JSON-RPC error",
    sends: "A retry whose `inputResponses` is a string.",
    passes: "Any JSON-RPC error, or the question again. `isError` earns a note.",
    fix: "Validate `inputResponses` with the rest of the params, and answer -32602.",
    run: run!(responses_validated),
    ..ERROR_HANDLING
};

async fn responses_validated(cx: &Cx) -> Verdict {
    let reply = with_param(&answering_retry(cx).await?, "inputResponses", json!("mcpgrill")).broken().await;
    let verdict = reply.expect(reply.is_error() || reply.needs_input(), "a JSON-RPC error, or the question again");
    if reply.is_tool_error() { verdict.only_notes() } else { verdict }
}

pub(super) const EXTRA_RESPONSES_IGNORED: Check = Check {
    id: "mrtr/extra-responses-ignored",
    title: "An answer that nobody asked for is ignored",
    sends: "A retry with every answer, and a well-formed one more under another key.",
    passes: "The call succeeds as it does without it.",
    fix: "Look up the keys that you asked under, and pass over the rest.",
    run: run!(extra_responses_ignored),
    ..ERROR_HANDLING
};

async fn extra_responses_ignored(cx: &Cx) -> Verdict {
    let add =
        |message: &mut Value| message["params"]["inputResponses"]["mcpgrill-extra"] = json!({"action": "decline"});
    let reply = answering_retry(cx).await?.edit(add).await;
    reply.expect(reply.is_success(), "success, as without the extra answer")
}

pub(super) const MISSING_RESPONSES_REASKED: Check = Check {
    id: "mrtr/missing-responses-reasked",
    title: "Input that a retry leaves out is asked for again",
    sends: "A retry whose `inputResponses` is empty.",
    passes: "`input_required`, or success without the input.",
    fix: "Treat a missing answer as you treat the first call: return the question.",
    run: run!(missing_responses_reasked),
    ..ERROR_HANDLING
};

async fn missing_responses_reasked(cx: &Cx) -> Verdict {
    let reply = with_param(&answering_retry(cx).await?, "inputResponses", json!({})).await;
    reply.expect(reply.needs_input() || reply.is_success(), "the question again")
}

/// A retry that carries answers, and would complete its call.
async fn answering_retry(cx: &Cx) -> Result<Call, Stop> {
    last_retry(cx, &completing(cx, |heard| last_round_has(heard, "inputRequests")).await?).await
}
