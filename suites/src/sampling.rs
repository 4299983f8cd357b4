//! Sampling: what a server may ask of the client's model.

use std::collections::BTreeSet;

use crate::asking::{Ask, SAMPLING, asks_for, provoke};
use crate::message_schemas::SAMPLING_PARAMS;
use crate::prelude::*;

pub(crate) const CHECKS: &[Check] =
    &[REQUEST_SHAPE, TOOLS_NEED_CAPABILITY, CONTEXT_NEEDS_CAPABILITY, TOOL_RESULTS_UNMIXED, TOOL_USES_ANSWERED];

const SAMPLED: Check = Check {
    sends: "`probes.samples` and the harmless tools, from a client whose model uses a tool that it is offered.",
    run: run!(provoke, "samples"),
    ..CHECK
};
const AS_BARE_CLIENT: &str = "Each call that samples, from a client that declares `sampling` and nothing within it.";

const REQUEST_SHAPE: Check = Check {
    id: "sampling/request-shape",
    title: "A sampling request has `maxTokens`, and messages with a role and content",
    clauses: &[must(V2024_11_05, "client/sampling#creating-messages")],
    passes: "Params that fit the revision's schema: roles are user or assistant, and priorities lie between 0 and 1.",
    fix: "Always set `maxTokens`, and put a system prompt in `systemPrompt`, not in a message.",
    watch: Some(request_shape),
    ..SAMPLED
};

fn request_shape(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks_for(transcript, SAMPLING) {
        tally.record(SAMPLING_PARAMS.judge(transcript.revision, ask.params).showing(ask.message));
    }
}

const TOOLS_NEED_CAPABILITY: Check = Check {
    id: "sampling/tools-need-capability",
    title: "Only a client that declares `sampling.tools` is asked to sample with tools",
    clauses: &[must(V2025_11_25, "client/sampling#tools-in-sampling")],
    sends: AS_BARE_CLIENT,
    passes: "A request with neither `tools` nor `toolChoice`, or no request.",
    fix: "Look for `sampling.tools` among the client's capabilities, and sample without tools where it is absent.",
    watch: Some(tools_need_capability),
    ..SAMPLED
};

fn tools_need_capability(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks_of_samplers(transcript) {
        let holds = !ask.offers_tools() || ask.client_declares(transcript, "sampling.tools");
        let expected = "no tools or toolChoice, since the client did not declare sampling.tools";
        tally.expect(ask.message, holds, expected, || "a sampling request with tools".to_owned());
    }
}

const CONTEXT_NEEDS_CAPABILITY: Check = Check {
    id: "sampling/context-needs-capability",
    title: "Only a client that declares `sampling.context` is asked to include context",
    clauses: &[should(V2025_11_25, "client/sampling#capabilities")],
    sends: AS_BARE_CLIENT,
    passes: "`includeContext` absent or \"none\". The other values are deprecated, and earn a note even where declared.",
    fix: "Leave `includeContext` out, and put what the model needs in the messages.",
    watch: Some(context_needs_capability),
    ..SAMPLED
};

fn context_needs_capability(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks_of_samplers(transcript) {
        let found = format!("includeContext {}", ask.params["includeContext"]);
        let verdict = ensure(!ask.includes_context(), "includeContext absent or \"none\"", found).showing(ask.message);
        tally.record(if ask.client_declares(transcript, "sampling.context") { verdict.only_notes() } else { verdict });
    }
}

/// Asking a client that declares no sampling at all breaks another rule.
fn asks_of_samplers(transcript: &Transcript) -> impl Iterator<Item = Ask<'_>> {
    asks_for(transcript, SAMPLING).filter(|ask| ask.client_declares(transcript, "sampling"))
}

const TOOL_RESULTS_UNMIXED: Check = Check {
    id: "sampling/tool-results-unmixed",
    title: "A message with a tool result holds nothing but tool results",
    clauses: &[must(V2025_11_25, "client/sampling#tool-result-messages")],
    passes: "Each message has only `tool_result` blocks, or none.",
    fix: "Put any remark inside the tool result's own content, or in a later message.",
    watch: Some(tool_results_unmixed),
    ..SAMPLED
};

fn tool_results_unmixed(transcript: &Transcript, tally: &mut Tally) {
    let is_result = |block: &Value| block["type"] == "tool_result";
    for ask in asks_for(transcript, SAMPLING) {
        for content in turns(&ask).iter().map(blocks).filter(|content| content.iter().any(is_result)) {
            let other = content.iter().find(|block| !is_result(block)).map(|block| &block["type"]);
            let found = || format!("a {} block beside a tool result", json!(other));
            tally.expect(ask.message, other.is_none(), "only tool_result blocks in the message", found);
        }
    }
}

const TOOL_USES_ANSWERED: Check = Check {
    id: "sampling/tool-uses-answered",
    title: "Each tool use has its result in the next message",
    clauses: &[must(V2025_11_25, "client/sampling#tool-use-and-result-balance")],
    passes: "The next message is the user's, and has a `toolUseId` for each `id`, in any order.",
    fix: "Run every tool use in the model's answer, not only the first, and return all results in one message.",
    watch: Some(tool_uses_answered),
    ..SAMPLED
};

fn tool_uses_answered(transcript: &Transcript, tally: &mut Tally) {
    for ask in asks_for(transcript, SAMPLING) {
        let turns = turns(&ask);
        for (index, turn) in turns.iter().enumerate().filter(|(_, turn)| turn["role"] == "assistant") {
            let next = turns.get(index + 1).filter(|next| next["role"] == "user").unwrap_or(&Value::Null);
            let answered = ids(next, "tool_result", "toolUseId");
            for id in ids(turn, "tool_use", "id") {
                let expected = "a tool_result for each tool_use, in the next user message";
                tally.expect(ask.message, answered.contains(id), expected, || format!("none for {id}"));
            }
        }
    }
}

fn turns<'a>(ask: &Ask<'a>) -> &'a [Value] {
    ask.params["messages"].as_array().map_or(&[], Vec::as_slice)
}

/// A message's content is one block, or several.
fn blocks(turn: &Value) -> &[Value] {
    turn["content"].as_array().map_or(std::slice::from_ref(&turn["content"]), Vec::as_slice)
}

fn ids<'a>(turn: &'a Value, kind: &str, member: &str) -> BTreeSet<&'a str> {
    blocks(turn).iter().filter(|block| block["type"] == kind).filter_map(|block| block[member].as_str()).collect()
}
