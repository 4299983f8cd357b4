//! Null in place of something optional, as clients and models send it.

use std::time::Instant;

use mcpgrill_protocol::error_text::{Complaint, ErrorKind};
use mcpgrill_protocol::surface::Tool;

use super::errors::SURVIVES_VALID_CALLS;
use super::variants::properties;
use super::{ALWAYS, deadline};
use crate::prelude::*;

pub(super) const TOLERATED: Check = Check {
    id: "behaviour/null-for-optional",
    title: "Null in place of something optional is taken or refused",
    clauses: ALWAYS,
    survives: Survives::ItsInput,
    needs: &[Need::Expendable, Need::Passed(SURVIVES_VALID_CALLS.id)],
    sends: "Null for each list's `cursor`, for the `arguments` of a prompt and of a tool, and for all optional arguments \
            of each harmless or allowed tool.",
    passes: "A result or a refusal. It fails on an exception that comes twice, and not when the member is left out.",
    fix: "Treat null as absent: many clients, and models in strict mode, send it for what they do not use.",
    run: run!(tolerated),
    ..CHECK
};

async fn tolerated(cx: &Cx) -> Verdict {
    let surface = cx.surface();
    let mut whole = Err(Stop::not_applicable("the server declares nothing to ask for"));
    let lists = surface.listings().map(|listing| (listing.method, json!({}), "cursor"));
    let prompt = surface.prompts.first().map(|prompt| ("prompts/get", json!({"name": prompt["name"]}), "arguments"));
    let call = cx.ok_call().await.ok().filter(|call| call.tool.as_ref().is_some_and(|name| cx.policy().may_pick(name)));
    let call = call.map(|call| ("tools/call", json!({"name": call.tool}), "arguments"));
    for (method, without, member) in lists.chain(prompt).chain(call) {
        let mut with = without.clone();
        with[member] = Value::Null;
        match compare(cx, method, None, with, without).await {
            Some(Ok(())) => whole = Ok(()),
            Some(failure) => cx.about(method, failure),
            None => return whole,
        }
    }
    let until = deadline(cx, 5);
    let is_probed = |tool: &Tool| cx.target().probes.values().any(|probe| probe.tool.as_deref() == Some(tool.name()));
    let tools = cx.callable_tools().filter(|tool| tool.is_harmless() || !is_probed(tool));
    for tool in tools.take_while(|_| Instant::now() < until) {
        let Some(plain) = Probe::sample(tool) else { continue };
        let mut nulled = plain.clone();
        properties(tool).for_each(|(name, _)| _ = nulled.arguments.entry(name).or_insert(Value::Null));
        if nulled.arguments != plain.arguments {
            match compare(cx, "tools/call", Some(tool), nulled.params(), plain.params()).await {
                Some(Ok(())) => {}
                Some(failure) => cx.about(tool.name(), failure),
                None => break,
            }
        }
    }
    whole
}

/// `None` if no answer came, which is how some SDKs refuse a message.
async fn compare(cx: &Cx, method: &str, tool: Option<&Tool>, with: Value, without: Value) -> Option<Verdict> {
    let wait = cx.target().limits.timeout / 2;
    let send = async |params: &Value| cx.session().request(method, params.clone()).broken().within(wait).await;
    let exception = |reply: &Reply| {
        let complaint = Complaint::of(reply.refusal(), tool, &with["arguments"]);
        complaint.filter(|complaint| matches!(complaint.kind, Some(ErrorKind::Exception(_))))
    };
    let reply = Some(send(&with).await).filter(|reply| !reply.is_silent())?;
    Some(match exception(&reply) {
        Some(complaint) if exception(&send(&without).await).is_none() && exception(&send(&with).await).is_some() => {
            Err(reply.fail_finding("a result, or a refusal that gives its reason", format!("for null, {complaint}")))
        }
        _ => Ok(()),
    })
}
