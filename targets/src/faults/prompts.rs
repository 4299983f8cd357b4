//! Faults for the `prompts/` checks.

use super::prelude::*;
use super::tools::editing::*;

const GET: &str = "prompts/get";

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("prompts/capability-declared", &[OnResult("*", |result| conceal(result, "prompts"))]),
    Fault::new("prompts/list-served", &[Instead("prompts/list", |_| Some(Err(Error::method_not_found())))]),
    Fault::new(
        "prompts/list-connection-independent",
        &[NOTING_CALLS, OnResult("prompts/list", |page| add_once_called(page, "prompts", json!({"name": "thanks"})))],
    ),
    Fault::new(
        "prompts/names-unique",
        &[OnResult("prompts/list", |page| append(page, "prompts", json!({"name": "newsletter"})))],
    ),
    Fault::new("prompts/list-changed-sent", &[Unsent("notifications/prompts/list_changed")]),
    Fault::new("prompts/get-shape", &[Replaced(GET, "/messages/0/role", || json!("system"))]),
    Fault::new("prompts/image-encoding", &[Replaced(GET, "/messages/1/content/mimeType", || json!("png"))]),
    Fault::new(
        "prompts/embedded-resource-complete",
        &[OnResult(GET, |result| edit(result, "/messages/2/content/resource", |logo| remove(logo, "blob")))],
    ),
    Fault::new("prompts/audio-encoding", &[Replaced(GET, "/messages/3/content/data", || json!("jingle.wav"))]),
    Fault::new("prompts/unknown-name-error", &[OnError(GET, |error| blame_the_server(error, "Unknown prompt"))]),
    Fault::new("prompts/missing-argument-error", &[OnError(GET, |error| blame_the_server(error, "id is required"))]),
    Fault::new("prompts/internal-error-code", &[OnError(GET, |error| recode(error, INTERNAL_ERROR, INVALID_PARAMS))]),
];

fn blame_the_server(error: &mut Value, message: &str) {
    if error["message"] == message {
        error["code"] = json!(INTERNAL_ERROR);
    }
}
