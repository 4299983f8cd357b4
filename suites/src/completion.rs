//! Completion of the arguments of prompts and resource templates.

use std::rc::Rc;

use mcpgrill_protocol::uri_template;

use crate::content::{ABSENT, finished, items};
use crate::lists::{admitted, expect_internal_error};
use crate::message_schemas::COMPLETE_RESULT;
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    CAPABILITY_DECLARED,
    RESULT_SHAPE,
    AT_MOST_100,
    UNSUPPORTED_CODE,
    UNKNOWN_PROMPT,
    MISSING_ARGUMENT,
    INTERNAL_ERROR_CODE,
    INPUT_VALIDATED,
];

const METHOD: &str = "completion/complete";
const DECLARED: Need = Need::Capability("completions");
const ERROR_HANDLING: &[Clause] = &[should(V2025_03_26, "server/utilities/completion#error-handling")];
const MOST_COMPLETED: usize = 12;
const MOST_VALUES: usize = 100;
const NO_COMPLETION: &str = "no argument of a prompt or template got a completion";

const CAPABILITY_DECLARED: Check = Check {
    id: "completion/capability-declared",
    title: "A server that suggests values declares `completions`",
    clauses: &[must(V2025_03_26, "server/utilities/completion#capabilities")],
    sends: "completion/complete for listed arguments, if the capability is not declared.",
    passes: "It is declared, or each answer is an error or has no values.",
    fix: "Add `\"completions\": {}` to the server's capabilities.",
    run: run!(capability_declared),
    ..CHECK
};

async fn capability_declared(cx: &Cx) -> Verdict {
    if cx.surface().declares("completions") {
        return Ok(());
    }
    let replies = completed(cx).await?;
    let Some(reply) = replies.iter().find(|reply| suggests(reply)) else { return Ok(()) };
    Err(reply
        .fail_finding("`completions` among the server's capabilities", "it is not declared, yet values are suggested"))
}

const RESULT_SHAPE: Check = Check {
    id: "completion/result-shape",
    title: "A completion holds an array of strings",
    clauses: &[must(V2024_11_05, "server/utilities/completion#completeresult")],
    sends: "completion/complete with an empty value, for up to 12 arguments of prompts and templates.",
    passes: "Each result is a valid CompleteResult. It may have no values.",
    fix: "Return `{\"completion\": {\"values\": […]}}`, with numbers as strings and no `null` for `total` or `hasMore`.",
    unseen: NO_COMPLETION,
    run: run!(complete_some),
    watch: Some(result_shape),
    ..CHECK
};

async fn complete_some(cx: &Cx) -> Verdict {
    offered(cx).await?;
    completed(cx).await?;
    Err(Stop::untested(NO_COMPLETION))
}

fn result_shape(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in finished(transcript, METHOD) {
        tally.record(COMPLETE_RESULT.judge(transcript.revision, result).showing(message));
    }
}

const AT_MOST_100: Check = Check {
    id: "completion/at-most-100",
    title: "A completion has at most 100 values",
    clauses: &[must(V2024_11_05, "server/utilities/completion#completion-results")],
    passes: "No more than 100 values. `total` may be larger.",
    fix: "Send the best 100, and set `hasMore`.",
    watch: Some(at_most_100),
    ..RESULT_SHAPE
};

fn at_most_100(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in finished(transcript, METHOD) {
        if let Some(values) = result["completion"]["values"].as_array() {
            tally.expect(message, values.len() <= MOST_VALUES, "at most 100 values", || values.len().to_string());
        }
    }
}

const UNSUPPORTED_CODE: Check = Check {
    id: "completion/unsupported-code",
    title: "Without the capability, a request for completion gets -32601",
    clauses: ERROR_HANDLING,
    needs: &[Need::NoCapability("completions")],
    sends: "completion/complete.",
    passes: "Error -32601.",
    fix: "Register no handler for the method, or declare `completions`.",
    run: run!(unsupported_code),
    ..CHECK
};

async fn unsupported_code(cx: &Cx) -> Verdict {
    let Ok(replies) = completed(cx).await else {
        let reply = admitted(complete(cx, of_prompt(ABSENT, ABSENT)).await)?;
        // The prompt is unknown too, and a request with two faults may get either error.
        let is_of_the_prompt = reply.error_code() == Some(INVALID_PARAMS);
        return if is_of_the_prompt { Err(nothing_to_complete()) } else { reply.expect_error(METHOD_NOT_FOUND) };
    };
    if replies.iter().any(suggests) {
        return Err(Stop::untested("fix completion/capability-declared first"));
    }
    replies.iter().try_for_each(|reply| admitted(reply.clone())?.expect_error(METHOD_NOT_FOUND))
}

const UNKNOWN_PROMPT: Check = Check {
    id: "completion/unknown-prompt-error",
    title: "Completing for an unknown prompt gets -32602",
    clauses: ERROR_HANDLING,
    needs: &[DECLARED, Need::Capability("prompts")],
    sends: "completion/complete for a prompt that no server has.",
    passes: "Error -32602.",
    fix: "Look the prompt up first, where the default is to answer with no values.",
    run: run!(unknown_prompt),
    ..CHECK
};

async fn unknown_prompt(cx: &Cx) -> Verdict {
    admitted(complete(cx, of_prompt(ABSENT, ABSENT)).await)?.expect_error(INVALID_PARAMS)
}

const MISSING_ARGUMENT: Check = Check {
    id: "completion/missing-argument-error",
    title: "A request for completion without `argument` gets -32602",
    clauses: ERROR_HANDLING,
    needs: &[DECLARED],
    sends: "completion/complete with only `ref`.",
    passes: "Error -32602.",
    fix: "Map a failure to parse the params to -32602, where some SDKs answer -32603.",
    run: run!(missing_argument),
    ..CHECK
};

async fn missing_argument(cx: &Cx) -> Verdict {
    let params = json!({"ref": plain_params(cx)["ref"]});
    let reply = admitted(complete(cx, params).broken().await)?;
    if reply.error_code() == Some(METHOD_NOT_FOUND) {
        return Err(Stop::untested(format!("the server does not serve {METHOD}")));
    }
    reply.expect_error(INVALID_PARAMS)
}

const INTERNAL_ERROR_CODE: Check = Check {
    id: "completion/internal-error-code",
    title: "A completion that fails inside the server gets -32603",
    clauses: ERROR_HANDLING,
    needs: &[DECLARED],
    sends: "completion/complete for `probes.failing_completion`.",
    passes: "Error -32603.",
    fix: "Map an unexpected exception in a completer to -32603.",
    run: run!(internal_error_code),
    ..CHECK
};

async fn internal_error_code(cx: &Cx) -> Verdict {
    let probe = cx.probe("failing_completion")?;
    let params = of_prompt(probe.prompt.as_deref().unwrap_or_default(), probe.argument.as_deref().unwrap_or_default());
    expect_internal_error(complete(cx, params).await, "failing_completion")
}

const INPUT_VALIDATED: Check = Check {
    id: "completion/input-validated",
    title: "A request for completion with an unknown kind of `ref` is refused",
    clauses: &[must(V2024_11_05, "server/utilities/completion#security")],
    sends: "completion/complete for a listed argument, with a made-up `ref.type`.",
    passes: "Any JSON-RPC error. A result with no values proves nothing.",
    fix: "Accept only `ref/prompt` and `ref/resource`, and answer -32602 otherwise.",
    run: run!(input_validated),
    ..CHECK
};

async fn input_validated(cx: &Cx) -> Verdict {
    offered(cx).await?;
    let replies = completed(cx).await.unwrap_or_default();
    // Only an argument that has suggestions can show that the request was served.
    let telling = completable(cx).zip(replies.iter()).find(|(_, reply)| suggests(reply));
    let mut params = telling.map_or_else(|| plain_params(cx), |(params, _)| params);
    params["ref"]["type"] = json!("ref/mcpgrill");
    let reply = admitted(complete(cx, params).broken().await)?;
    if reply.is_result() && !suggests(&reply) {
        return Err(Stop::untested("the server answered with no values, which may be its way to refuse"));
    }
    reply.expect(reply.is_refusal() && !reply.is_throttled(), "a JSON-RPC error")
}

/// 2024-11-05 has no capability for completion, so there it takes a request to find out.
async fn offered(cx: &Cx) -> Verdict {
    let is_offered = match cx.revision {
        V2024_11_05 => completed(cx).await?.iter().any(|reply| reply.is_result()),
        _ => cx.surface().declares("completions"),
    };
    if is_offered { Ok(()) } else { Err(Stop::not_applicable("the server does not offer completions")) }
}

/// The answer for each argument of [`completable`], as far as answers came.
async fn completed(cx: &Cx) -> Result<Rc<[Reply]>, Stop> {
    let complete_each = async {
        let mut replies = Vec::new();
        for params in completable(cx) {
            let reply = complete(cx, params).await;
            let is_hopeless = reply.is_silent() || reply.error_code() == Some(METHOD_NOT_FOUND);
            replies.push(reply);
            if is_hopeless {
                break;
            }
        }
        Rc::<[Reply]>::from(replies)
    };
    Some(cx.once(METHOD, complete_each).await).filter(|replies| !replies.is_empty()).ok_or_else(nothing_to_complete)
}

/// The params that complete each argument of a prompt, and the first variable of each template.
pub(crate) fn completable(cx: &Cx) -> impl Iterator<Item = Value> {
    let of_prompts = cx.surface().prompts.iter().flat_map(|prompt| {
        items(&prompt["arguments"])
            .filter_map(|argument| Some(of_prompt(prompt["name"].as_str()?, argument["name"].as_str()?)))
    });
    let of_templates = cx.surface().resource_templates.iter().filter_map(|template| {
        let uri = template["uriTemplate"].as_str()?;
        let name = uri_template::variables(uri).into_iter().next()?;
        Some(json!({"ref": {"type": "ref/resource", "uri": uri}, "argument": {"name": name, "value": ""}}))
    });
    of_prompts.take(MOST_COMPLETED * 2 / 3).chain(of_templates).take(MOST_COMPLETED)
}

/// The server's first suggestion for an argument of the prompt with this name, or of the template with this URI.
pub(crate) async fn suggestion(cx: &Cx, owner: &str, argument: &str) -> Option<String> {
    offered(cx).await.ok()?;
    let is_it = |params: &Value| {
        (params["ref"]["name"] == owner || params["ref"]["uri"] == owner) && params["argument"]["name"] == argument
    };
    let position = completable(cx).position(|params| is_it(&params))?;
    completed(cx).await.ok()?.get(position)?.result()["completion"]["values"][0].as_str().map(str::to_owned)
}

fn plain_params(cx: &Cx) -> Value {
    completable(cx).next().unwrap_or_else(|| of_prompt(ABSENT, ABSENT))
}

fn of_prompt(prompt: &str, argument: &str) -> Value {
    json!({"ref": {"type": "ref/prompt", "name": prompt}, "argument": {"name": argument, "value": ""}})
}

/// Using a capability that was not declared breaks a client's duty.
fn complete(cx: &Cx, params: Value) -> Call {
    let call = cx.session().request(METHOD, params);
    if cx.revision == V2024_11_05 || cx.surface().declares("completions") { call } else { call.broken() }
}

fn suggests(reply: &Reply) -> bool {
    items(&reply.result()["completion"]["values"]).next().is_some()
}

fn nothing_to_complete() -> Stop {
    Stop::not_applicable("no prompt or template has an argument to complete")
}
