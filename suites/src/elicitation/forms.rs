//! Elicitation by form, and the user's three answers.

use mcpgrill_protocol::client::{cancelling, declining};
use serde_json::Map;

use crate::asking::{Ask, AskingCall, ELICITATION, ScriptedClient, asks, heard_asking, provoke};
use crate::message_schemas::ELICIT_FORM_PARAMS;
use crate::prelude::*;

pub(super) const FORM_SHAPE: Check = Check {
    id: "elicitation/form-shape",
    title: "A form has a message, and a flat schema of primitive fields",
    clauses: &[
        must(V2025_06_18, "client/elicitation#request-schema"),
        must(V2025_11_25, "client/elicitation#form-mode-elicitation-requests"),
    ],
    sends: "`probes.elicits` and the harmless tools, from a client that declares elicitation.",
    passes: "Strings, numbers, booleans and string enums; from 2025-11-25 also titled and multiple-choice enums.",
    fix: "Flatten nested objects into fields, and give an optional field one type and leave it out of `required`.",
    run: run!(provoke, "elicits"),
    watch: Some(form_shape),
    ..CHECK
};

fn form_shape(transcript: &Transcript, tally: &mut Tally) {
    let has_only_forms = transcript.revision < V2025_11_25;
    for ask in asks(transcript).filter(|ask| ask.is_form() || (has_only_forms && ask.is_url())) {
        tally.record(ELICIT_FORM_PARAMS.judge(transcript.revision, ask.params).showing(ask.message));
    }
}

pub(super) const ANSWERS_VALIDATED: Check = Check {
    id: "elicitation/answers-validated",
    title: "The answer to a form is checked against the form's schema",
    clauses: &[
        should(V2025_06_18, "client/elicitation#security-considerations"),
        should(V2025_11_25, "client/elicitation#form-mode-security"),
    ],
    sends: "A call that asks for a form, accepted with a value of the wrong type in every field.",
    passes: "An error, `isError`, or the question again.",
    fix: "Validate `content` against `requestedSchema` before using it.",
    run: run!(answers_validated),
    ..CHECK
};

async fn answers_validated(cx: &Cx) -> Verdict {
    let has_fields = |ask: &Ask| ask.is_form() && fields(ask.params).is_some_and(|fields| !fields.is_empty());
    let AskingCall { probe, talk: valid } = heard_asking(cx, "elicits", has_fields).await?;
    if !valid.has_succeeded() {
        return Err(Stop::untested("the call fails on a valid answer too, so a refusal would prove nothing"));
    }
    let scripted = ScriptedClient::capable(cx).await?;
    let talk = scripted.talk(scripted.call(probe.params()), mistyping).await;
    let (forms, usual) = (talk.asks().filter(Ask::is_form).count(), valid.asks().filter(Ask::is_form).count());
    match talk.end {
        _ if forms == 0 => Err(Stop::untested("the call asked for a form only the first time")),
        Some(reply) if forms <= usual => reply.expect(reply.is_refusal(), "a refusal of the mistyped answer"),
        _ => Ok(()),
    }
}

fn fields(params: &Value) -> Option<&Map<String, Value>> {
    params["requestedSchema"]["properties"].as_object()
}

/// Accepts a form with values that no coercion can rescue.
fn mistyping(request: &Value) -> Option<Value> {
    let Some(fields) = fields(&request["params"]) else { return declining(request) };
    let wrong = |field: &Value| if field["type"] == "string" { json!(["mcpgrill"]) } else { json!("mcpgrill") };
    let content: Map<_, _> = fields.iter().map(|(name, field)| (name.clone(), wrong(field))).collect();
    Some(json!({"action": "accept", "content": content}))
}

pub(super) const REFUSAL_HANDLED: Check = Check {
    id: "elicitation/refusal-handled",
    title: "A call still ends when the user declines or dismisses its question",
    clauses: &[
        should(V2025_06_18, "client/elicitation#response-actions"),
        must(V2026_07_28, "client/elicitation#error-handling"),
    ],
    sends: "A call that elicits, answered once with decline and once with cancel.",
    passes: "Any result or error, or a new question.",
    fix: "Look at `action` before `content`, and end the call with a result that says what the user chose.",
    run: run!(refusal_handled),
    ..CHECK
};

async fn refusal_handled(cx: &Cx) -> Verdict {
    let is_question = |ask: &Ask| ask.method == ELICITATION && !ask.is_listed_in_error();
    let AskingCall { probe, talk: usual } = heard_asking(cx, "elicits", is_question).await?;
    let scripted = ScriptedClient::capable(cx).await?;
    for (action, answer) in [("decline", declining as fn(&Value) -> _), ("cancel", cancelling)] {
        let talk = scripted.talk(scripted.call(probe.params()), answer).await;
        if !talk.asks().any(|ask| is_question(&ask)) || usual.end.as_ref().is_some_and(Reply::is_silent) {
            return Err(Stop::untested("the call does not reliably ask its question and then end"));
        }
        if let Some(reply) = talk.end {
            reply.expect(reply.message.is_some(), format!("a response after the answer \"{action}\""))?;
        }
    }
    Ok(())
}
