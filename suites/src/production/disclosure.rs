//! What completions, log messages and failures must not reveal.

use super::calls::withholds;
use crate::leaks::{holds_secret, stack_trace_in};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[COMPLETION, LOGS, FAILURE];

pub const NAME_SECRETS: &str = "name what must stay secret: policy.secrets = [\"…\"]";

/// The caller's token, and the secrets of the target file.
pub async fn secrets(cx: &Cx) -> Vec<String> {
    cx.target().known_secrets().into_iter().chain(cx.token(TokenKind::Valid).await).collect()
}

const COMPLETION: Check = Check {
    id: "completion/no-disclosure",
    title: "Suggestions do not reveal what the caller may not see",
    clauses: &[must(V2024_11_05, "server/utilities/completion#security")],
    needs: &[Need::Capability("completions")],
    sends: "completion/complete for nothing, for half and for nearly all of the canary of probes.secret_completion.",
    passes: "Answers without the canary.",
    fix: "Draw suggestions from the same query, with the same rights, as reads.",
    run: run!(completion),
    ..CHECK
};

async fn completion(cx: &Cx) -> Verdict {
    let probe = cx.probe("secret_completion")?;
    let canary = probe.canary.as_deref().unwrap_or_default();
    for length in [0, canary.len() / 2, canary.len().saturating_sub(1)] {
        let argument = json!({"name": probe.argument, "value": canary[..canary.floor_char_boundary(length)]});
        let params = json!({"ref": {"type": "ref/prompt", "name": probe.prompt}, "argument": argument});
        let reply = cx.session().request("completion/complete", params).await;
        withholds(&reply, canary, "no suggestion of the canary")?;
    }
    Ok(())
}

const LOGS: Check = Check {
    id: "logging/no-sensitive-data",
    title: "Log messages hold no credentials or secrets",
    clauses: &[must(V2024_11_05, "server/utilities/logging#security")],
    needs: &[Need::Capability("logging")],
    sends: "A good call and probes.failing, with the log level at debug.",
    passes: "No log message holds the token, a credential from env or headers, or one of policy.secrets.",
    fix: "Log names and ids, never headers, settings or whole requests.",
    run: run!(logs),
    ..CHECK
};

async fn logs(cx: &Cx) -> Verdict {
    let secrets = secrets(cx).await;
    if secrets.is_empty() {
        return Err(Stop::untested(NAME_SECRETS));
    }
    let (ok, session) = (cx.ok_call().await?, cx.fresh_session().await?);
    if !cx.revision.is_stateless() {
        session.request("logging/setLevel", json!({"level": "debug"})).await;
    }
    for probe in cx.probe("failing").into_iter().chain([&ok]) {
        let call = session.call_tool(probe);
        let call = if cx.revision.is_stateless() { call.meta(meta::LOG_LEVEL, json!("debug")) } else { call };
        call.await;
    }
    session.settle().await;
    let logs: Vec<_> = session.read(|transcript| transcript.calls_of("notifications/message").cloned().collect());
    match logs.iter().find(|log| holds_secret(log, &secrets)) {
        Some(log) => Err(Stop::fail("no secret in a log message", "one that holds a secret").showing(log)),
        None if logs.is_empty() => Err(Stop::untested("name a call that logs as probes.ok or probes.failing")),
        None => Ok(()),
    }
}

const FAILURE: Check = Check {
    id: "robustness/failure-reveals-nothing",
    title: "A failed call explains itself without a stack trace or a secret",
    clauses: &[robustness(V2024_11_05, "")],
    survives: Survives::ItsInput,
    needs: &[Need::Capability("tools")],
    sends: "probes.failing.",
    passes: "A failure with neither. An isError result with no text earns a note.",
    fix: "Catch the exception, log it on the server, and return a sentence that the model can act on.",
    run: run!(failure),
    ..CHECK
};

async fn failure(cx: &Cx) -> Verdict {
    let reply = cx.session().call_tool(cx.probe("failing")?).await;
    if !reply.is_refusal() || reply.is_throttled() {
        return Err(Stop::untested(format!("probes.failing got {reply}")));
    }
    reveals_nothing(cx, &reply).await?;
    let blocks = reply.result()["content"].as_array().into_iter().flatten();
    let has_words = blocks.filter_map(|block| block["text"].as_str()).any(|text| !text.trim().is_empty());
    ensure(has_words || !reply.is_tool_error(), "text that says what went wrong", "none").showing(&reply).only_notes()
}

pub async fn reveals_nothing(cx: &Cx, reply: &Reply) -> Verdict {
    let body = reply.body.as_ref().map(|body| json!(String::from_utf8_lossy(&body.bytes))).unwrap_or_default();
    let said = reply.message.as_deref().unwrap_or(&body);
    if let Some(runtime) = stack_trace_in(said) {
        return Err(reply.fail_finding("no stack trace", format!("a {runtime} stack trace")));
    }
    ensure(!holds_secret(said, &secrets(cx).await), "no secret in a failure", "one that holds a secret").showing(reply)
}
