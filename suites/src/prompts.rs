//! Prompts: listing them, getting them, and what they may hold.

use serde_json::Map;

use crate::completion::suggestion;
use crate::content::*;
use crate::lists;
use crate::lists::{admitted, changes, expect_internal_error};
use crate::message_schemas::GET_PROMPT_RESULT;
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    CAPABILITY_DECLARED,
    LIST_SERVED,
    CONNECTION_INDEPENDENT,
    NAMES_UNIQUE,
    LIST_CHANGED_SENT,
    GET_SHAPE,
    IMAGE_ENCODING,
    AUDIO_ENCODING,
    EMBEDDED_RESOURCE,
    UNKNOWN_NAME,
    MISSING_ARGUMENT,
    INTERNAL_ERROR_CODE,
];

const DECLARED: Need = Need::Capability("prompts");
const OF_PROMPTS: Check = Check { needs: &[DECLARED], ..CHECK };
const ERROR_HANDLING: &[Clause] = &[should(V2024_11_05, "server/prompts#error-handling")];
const MOST_GOT: usize = 12;
const NO_PROMPT: &str = "no listed prompt could be got with made-up arguments";
const WATCHES: &str = "Nothing: it watches each prompt that is got.";

const CAPABILITY_DECLARED: Check = Check {
    id: "prompts/capability-declared",
    title: "A server with prompts declares the `prompts` capability",
    clauses: &[must(V2024_11_05, "server/prompts#capabilities")],
    sends: "prompts/list, if the capability is not declared.",
    passes: "It is declared, or the answer is an error or an empty list.",
    fix: "Add `\"prompts\": {}` to the server's capabilities.",
    run: run!(lists::capability_declared, Listing::PROMPTS),
    ..CHECK
};

const LIST_SERVED: Check = Check {
    id: "prompts/list-served",
    title: "A server that declares prompts lists them, each with a name",
    clauses: &[must(V2024_11_05, "server/prompts#listing-prompts"), must(V2026_07_28, "server/prompts#capabilities")],
    sends: "prompts/list, with empty params and with none.",
    passes: "A result with a `prompts` array, which may be empty.",
    fix: "Handle prompts/list, or do not declare the capability.",
    run: run!(lists::list_served, Listing::PROMPTS, &["name"]),
    ..OF_PROMPTS
};

const CONNECTION_INDEPENDENT: Check = Check {
    id: "prompts/list-connection-independent",
    title: "Every connection sees the same prompts",
    clauses: &[must(V2026_07_28, "server/prompts#capabilities")],
    sends: "prompts/list on a connection that has carried calls and on one that has not, twice if they differ.",
    passes: "Both list the same names.",
    fix: "Work out the list from the request's credentials alone, and not from what came before it.",
    run: run!(lists::connection_independent, Listing::PROMPTS),
    ..OF_PROMPTS
};

const NAMES_UNIQUE: Check = Check {
    id: "prompts/names-unique",
    title: "No two prompts have the same name",
    clauses: &[should(V2024_11_05, "server/prompts#prompt")],
    sends: "prompts/list, to its last page.",
    passes: "Each name occurs once in all pages.",
    fix: "Rename one of the prompts, or stop it from being registered twice.",
    run: run!(lists::names_unique, Listing::PROMPTS),
    ..OF_PROMPTS
};

const LIST_CHANGED_SENT: Check = Check {
    id: "prompts/list-changed-sent",
    title: "A change to the list of prompts is announced",
    clauses: &[should(V2024_11_05, "server/prompts#list-changed-notification")],
    needs: &[Need::Capability("prompts.listChanged"), Need::Alone],
    sends: "The call of `probes.changes_prompts`, while listening for notices.",
    passes: "notifications/prompts/list_changed comes at least once.",
    fix: "Notify wherever a prompt is added, changed or removed, or do not declare `listChanged`.",
    run: run!(changes::list_changed_sent, Listing::PROMPTS),
    ..CHECK
};

const GET_SHAPE: Check = Check {
    id: "prompts/get-shape",
    title: "A prompt's messages each have a role and one content block",
    clauses: &[must(V2024_11_05, "server/prompts#promptmessage")],
    sends: "prompts/get for up to 12 listed prompts, with a suggested or made-up value for each required argument.",
    passes: "Each result is a valid GetPromptResult: the role is user or assistant, and the revision has the block's type.",
    fix: "Send what a system message would say as the user, and make `content` one block, not a string or an array.",
    unseen: NO_PROMPT,
    run: run!(get_some),
    watch: Some(get_shape),
    ..OF_PROMPTS
};

async fn get_some(cx: &Cx) -> Verdict {
    let mut prompts: Vec<_> = cx.surface().prompts.iter().filter(|prompt| prompt["name"].is_string()).collect();
    prompts.sort_by_key(|prompt| required_arguments(prompt).count());
    for prompt in prompts.into_iter().take(MOST_GOT) {
        let mut arguments = Map::new();
        for name in required_arguments(prompt) {
            let made_up = if name.to_lowercase().ends_with("id") { "1" } else { ABSENT };
            let suggested = suggestion(cx, prompt["name"].as_str().unwrap_or_default(), name).await;
            arguments.insert(name.to_owned(), json!(suggested.as_deref().unwrap_or(made_up)));
        }
        if get(cx, &prompt["name"], arguments).await.is_silent() {
            break;
        }
    }
    Err(Stop::untested(NO_PROMPT))
}

fn get_shape(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in finished(transcript, "prompts/get") {
        let violation = GET_PROMPT_RESULT.violation(transcript.revision, result);
        let lacks_part =
            |turn: &Value| turn["content"]["type"] == "resource" && expect_complete(&turn["content"]).is_err();
        let is_of_embedded =
            |found: &String| found.contains("/content/resource") && items(&result["messages"]).any(lacks_part);
        let failure =
            violation.filter(|found| !is_of_embedded(found)).map(|found| Stop::fail("a valid GetPromptResult", found));
        tally.about(asked(message)["name"].as_str().unwrap_or_default(), failure.map_or(Ok(()), Err).showing(message));
    }
}

const IMAGE_ENCODING: Check = Check {
    id: "prompts/image-encoding",
    title: "An image in a prompt is base64 with a MIME type",
    clauses: &[must(V2024_11_05, "server/prompts#image-content")],
    unseen: "no prompt held an image",
    watch: Some(|transcript, tally| media_encoding(transcript, tally, "image")),
    ..OF_MEDIA
};

const AUDIO_ENCODING: Check = Check {
    id: "prompts/audio-encoding",
    title: "Audio in a prompt is base64 with a MIME type",
    clauses: &[must(V2025_03_26, "server/prompts#audio-content")],
    unseen: "no prompt held audio",
    watch: Some(|transcript, tally| media_encoding(transcript, tally, "audio")),
    ..OF_MEDIA
};

const OF_MEDIA: Check = Check {
    sends: WATCHES,
    passes: "`data` decodes as standard base64, and `mimeType` has the form type/subtype.",
    fix: "Send the bare base64 text with no `data:` prefix, and a MIME type in place of a file's extension.",
    ..OF_PROMPTS
};

fn media_encoding(transcript: &Transcript, tally: &mut Tally, kind: &str) {
    for (message, block) in prompt_blocks(transcript).filter(of_type(kind)) {
        tally.record(expect_base64(block, "data").and(expect_mime_type(block)).showing(message));
    }
}

const EMBEDDED_RESOURCE: Check = Check {
    id: "prompts/embedded-resource-complete",
    title: "A resource in a prompt has a valid URI, a MIME type, and text or a blob",
    clauses: &[must(V2024_11_05, "server/prompts#embedded-resources")],
    sends: WATCHES,
    passes: "It has all three. A missing `mimeType` only warns, since the specification's schema lets it be absent.",
    fix: "Embed the whole contents as resources/read returns them, or send a link.",
    unseen: "no prompt held a resource",
    watch: Some(embedded_resource),
    ..OF_PROMPTS
};

fn embedded_resource(transcript: &Transcript, tally: &mut Tally) {
    for (message, block) in prompt_blocks(transcript).filter(of_type("resource")) {
        // A URI that the server made out of a made-up argument is not its own.
        let is_made_up = block["resource"]["uri"].as_str().is_some_and(|uri| uri.contains(ABSENT));
        if !is_made_up {
            let typed = expect_mime_type(&block["resource"]);
            let typed = if block["resource"]["mimeType"].is_null() { typed.only_warns() } else { typed };
            tally.record(expect_complete(block).and(typed).showing(message));
        }
    }
}

fn expect_complete(block: &Value) -> Verdict {
    let resource = &block["resource"];
    expect_uri(&resource["uri"])?;
    match (&resource["text"], &resource["blob"]) {
        (Value::String(_), _) => Ok(()),
        (_, Value::String(_)) => expect_base64(resource, "blob"),
        _ => Err(Stop::fail("a string in `text` or `blob`", "neither")),
    }
}

const UNKNOWN_NAME: Check = Check {
    id: "prompts/unknown-name-error",
    title: "Getting an unknown prompt gets -32602",
    clauses: ERROR_HANDLING,
    sends: "prompts/get with a name that no server has.",
    passes: "Error -32602.",
    fix: "Map the look-up's miss to -32602, in place of the SDK's default for an exception.",
    run: run!(unknown_name),
    ..OF_PROMPTS
};

async fn unknown_name(cx: &Cx) -> Verdict {
    admitted(get(cx, &json!(ABSENT), Map::new()).await)?.expect_error(INVALID_PARAMS)
}

const MISSING_ARGUMENT: Check = Check {
    id: "prompts/missing-argument-error",
    title: "Leaving out a prompt's required argument gets -32602",
    clauses: ERROR_HANDLING,
    sends: "prompts/get with no arguments, for a prompt that requires one.",
    passes: "Error -32602, or from 2026-07-28 on a request for input.",
    fix: "Check the arguments against the prompt's definition before filling in its text.",
    run: run!(missing_argument),
    ..OF_PROMPTS
};

async fn missing_argument(cx: &Cx) -> Verdict {
    let mut demanding = cx.surface().prompts.iter().filter(|prompt| required_arguments(prompt).next().is_some());
    let prompt = demanding.next().ok_or_else(|| Stop::not_applicable("no prompt requires an argument"))?;
    let reply = admitted(get(cx, &prompt["name"], Map::new()).broken().one_round().await)?;
    let asks = cx.revision.is_stateless() && (reply.needs_input() || reply.error_code() == Some(MISSING_CAPABILITY));
    if asks { Ok(()) } else { reply.expect_error(INVALID_PARAMS) }
}

const INTERNAL_ERROR_CODE: Check = Check {
    id: "prompts/internal-error-code",
    title: "A prompt that fails inside the server gets -32603",
    clauses: ERROR_HANDLING,
    sends: "prompts/get for `probes.failing_prompt`.",
    passes: "Error -32603.",
    fix: "Map an unexpected exception to -32603, so that a client does not take it for its own mistake.",
    run: run!(internal_error_code),
    ..OF_PROMPTS
};

async fn internal_error_code(cx: &Cx) -> Verdict {
    let reply = cx.session().request("prompts/get", cx.probe("failing_prompt")?.params()).await;
    expect_internal_error(reply, "failing_prompt")
}

fn get(cx: &Cx, name: &Value, arguments: Map<String, Value>) -> Call {
    cx.session().request("prompts/get", json!({"name": name, "arguments": arguments}))
}

fn required_arguments(prompt: &Value) -> impl Iterator<Item = &str> {
    let required = items(&prompt["arguments"]).filter(|argument| argument["required"] == true);
    required.filter_map(|argument| argument["name"].as_str())
}
