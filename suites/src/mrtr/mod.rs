//! Multi round-trip requests: how a stateless server asks for input, and takes it up on the retry.

mod capabilities;
mod results;
mod retries;
mod state;

use mcpgrill_protocol::client::accepting;

use crate::asking::{AskingCall, ScriptedClient, nothing_from, survey_asking};
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    results::ALLOWED_METHODS_ONLY,
    results::HAS_REQUESTS_OR_STATE,
    results::REQUEST_KINDS,
    results::KEYS_UNIQUE,
    capabilities::DECLARED_CAPABILITIES_ONLY,
    capabilities::MISSING_CAPABILITY_ERROR,
    capabilities::MISSING_CAPABILITY_400,
    state::TAMPERED_STATE_REJECTED,
    state::STATE_BOUND_TO_PRINCIPAL,
    state::STATE_BOUND_TO_REQUEST,
    state::STATE_EXPIRES,
    state::SINGLE_USE_ENFORCED,
    retries::RETRY_NOT_ASSUMED,
    retries::RESPONSES_VALIDATED,
    retries::EXTRA_RESPONSES_IGNORED,
    retries::MISSING_RESPONSES_REASKED,
];

const WORKFLOW: &str = "basic/patterns/mrtr#server-requirements-basic-workflow";

/// The first call that is `wanted` and succeeds once it has its input. Without one, a refusal would prove nothing.
async fn completing(cx: &Cx, wanted: impl Fn(&AskingCall) -> bool) -> Result<AskingCall, Stop> {
    let heard = survey_asking(cx).await?;
    let found = heard.iter().find(|heard| heard.talk.has_succeeded() && wanted(heard));
    found.cloned().ok_or_else(|| nothing_from(cx, "elicits"))
}

/// Makes the call afresh, up to the retry that would complete it, which is left unsent.
async fn last_retry(cx: &Cx, heard: &AskingCall) -> Result<Call, Stop> {
    let mut call = ScriptedClient::capable(cx).await?.call(heard.probe.params()).one_round();
    for _ in &heard.talk.questions {
        let reply = call.clone().await;
        let retry = call.answering(&reply, accepting);
        call = retry.ok_or_else(|| Stop::untested(format!("the call asked for input once, but then got {reply}")))?;
    }
    Ok(call)
}

/// Whether the last round of the call had this member of an `input_required` result, and not empty.
fn last_round_has(heard: &AskingCall, member: &str) -> bool {
    heard.talk.questions.last().is_some_and(|round| match &round["result"][member] {
        Value::String(state) => !state.is_empty(),
        Value::Object(requests) => !requests.is_empty(),
        _ => false,
    })
}

fn with_param(call: &Call, member: &str, value: Value) -> Call {
    call.clone().edit(|message| message["params"][member] = value)
}
