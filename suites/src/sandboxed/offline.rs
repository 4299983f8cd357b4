//! The sandbox has no network, so each tool with a back end meets an outage.

use mcpgrill_protocol::error_text::{Complaint, ErrorKind, Lack};
use mcpgrill_protocol::surface::Tool;

use super::sandbox;
use crate::calls::{Sample, sampled};
use crate::leaks::stack_trace_in;
use crate::prelude::*;

pub(super) const FAILS_READABLY: Check = Check {
    id: "offline/fails-readably",
    title: "A tool that cannot reach its back end says so in time",
    clauses: &[advice(V2024_11_05)],
    needs: &[Need::Capability("tools")],
    sends: "With --sandbox, where there is no network, a call to each tool.",
    passes: "A failure to connect comes within the time-out, as a result with no stack trace.",
    fix: "Bound the retries, catch the connection error in the tool, and return isError with a sentence that names the service.",
    run: run!(fails_readably),
    ..CHECK
};

async fn fails_readably(cx: &Cx) -> Verdict {
    sandbox(cx)?;
    for Sample { call, reply } in sampled(cx).await.iter() {
        let Some(tool) = call.tool.as_deref().and_then(|name| cx.surface().tool(name)) else { continue };
        if reply.is_silent() && reply.timed_out.is_some() && tool["annotations"]["openWorldHint"] != false {
            cx.about(tool.name(), Err(reply.fail("an answer in time, though there is no network")));
        } else if lacks_its_back_end(tool, reply) {
            cx.about(tool.name(), readable(reply));
        }
    }
    Err(Stop::not_applicable("no tool said that it could not connect"))
}

pub(super) fn lacks_its_back_end(tool: &Tool, reply: &Reply) -> bool {
    let complaint = Complaint::of(reply.refusal(), Some(tool), &reply.exchange.json["params"]["arguments"]);
    complaint.is_some_and(|complaint| complaint.kind == Some(ErrorKind::Lacks(Lack::Connection)))
}

fn readable(reply: &Reply) -> Verdict {
    reply.expect(reply.is_result(), "a result with isError, which the model gets to read")?;
    let trace = stack_trace_in(reply.result());
    trace.map_or(Ok(()), |runtime| Err(reply.fail_finding("a sentence", format!("a {runtime} stack trace"))))
}
