//! Every message against the type that its method has. Calls, reads, prompts, completions, logs and what a server asks
//! of its client have checks of their own.

use crate::message_schemas::*;
use crate::prelude::*;

pub(super) const CONFORM: Check = Check {
    id: "schema/messages-conform",
    title: "Results and notifications have the types that the revision gives them",
    clauses: &[must(V2024_11_05, "basic/index#schema")],
    sends: "Nothing: it watches every message, and judges the members that no narrower check does.",
    passes: "Each member has its type. Unknown members pass, and `null` for an optional one does not.",
    fix: "Correct the member that the failure points at. Have the serializer leave out what is unset.",
    watch: Some(conform),
    ..CHECK
};

fn conform(transcript: &Transcript, tally: &mut Tally) {
    for message in transcript.messages.iter().filter(|message| !message.answers_broken()) {
        let Some((method, definition, value)) = typed(transcript.revision, message) else { continue };
        match definition.judge(transcript.revision, value) {
            Ok(()) => tally.record(Ok(())),
            failure => tally.about(method, failure.showing(message)),
        }
    }
}

/// The method of a message, the definition that it must fit, and the part that must fit it.
fn typed(revision: Revision, message: &Message) -> Option<(&str, Definition, &Value)> {
    if let Some(method) = message.method() {
        let (definition, needs_params) = params_type(revision, method)?;
        let params = &message["params"];
        return (params.is_object() || (needs_params && params.is_null())).then_some((method, definition, params));
    }
    let method = message.request.as_ref()?.method()?;
    let result = message.get("result").filter(|result| result.is_object() && message["error"].is_null())?;
    Some((method, result_type(revision, method, result)?, result))
}

fn result_type(revision: Revision, method: &str, result: &Value) -> Option<Definition> {
    // Without their main member, greetings and lists fail narrower checks.
    let greets = result["capabilities"].is_object();
    let lacks_items = Listing::ALL.iter().any(|listing| listing.method == method && !result[listing.member].is_array());
    Some(match method {
        _ if revision.is_stateless() && result["resultType"] == "input_required" => INPUT_REQUIRED_RESULT,
        _ if lacks_items => return None,
        "initialize" if greets && result["protocolVersion"] == revision.as_str() => INITIALIZE_RESULT,
        "server/discover" if greets && revision.is_stateless() => DISCOVER_RESULT,
        "tools/list" => LIST_TOOLS_RESULT,
        "prompts/list" => LIST_PROMPTS_RESULT,
        "resources/list" => LIST_RESOURCES_RESULT,
        "resources/templates/list" => LIST_RESOURCE_TEMPLATES_RESULT,
        "tasks/get" | "tasks/cancel" if revision == V2025_11_25 => GET_TASK_RESULT,
        "tasks/list" if revision == V2025_11_25 => LIST_TASKS_RESULT,
        "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" | "subscriptions/listen" => {
            RESULT
        }
        _ => return None,
    })
}

/// The type of a method's params, and whether they are required.
fn params_type(revision: Revision, method: &str) -> Option<(Definition, bool)> {
    Some(match method.strip_prefix("notifications/").unwrap_or(method) {
        "progress" => (PROGRESS_PARAMS, true),
        "cancelled" => (CANCELLED_PARAMS, true),
        "resources/updated" => (RESOURCE_UPDATED_PARAMS, true),
        "subscriptions/acknowledged" if revision.is_stateless() => (ACKNOWLEDGED_PARAMS, true),
        "tasks/status" if revision == V2025_11_25 => (GET_TASK_RESULT, true),
        "tools/list_changed" | "prompts/list_changed" | "resources/list_changed" => (NOTIFICATION_PARAMS, false),
        "ping" | "roots/list" => (REQUEST_PARAMS, false),
        _ => return None,
    })
}
