//! Which way a call fails: as a JSON-RPC error, or as a result with `isError`.

use super::OF_TOOLS;
use crate::calls::{NO_CALL, lacking, succeeding};
use crate::content::ABSENT;
use crate::lists::admitted;
use crate::prelude::*;

pub(super) const UNKNOWN_TOOL: Check = Check {
    id: "tools/unknown-tool-protocol-error",
    title: "A call to an unknown tool gets a JSON-RPC error",
    clauses: &[should(V2024_11_05, "server/tools#error-handling")],
    sends: "tools/call with a name that no server has.",
    passes: "Any JSON-RPC error; -32602 is usual.",
    fix: "Look the tool up outside the handler that turns exceptions into `isError`.",
    run: run!(expect_protocol_error, json!({"name": ABSENT, "arguments": {}})),
    ..OF_TOOLS
};

pub(super) const MALFORMED_CALL: Check = Check {
    id: "tools/malformed-call-protocol-error",
    title: "A call without a name gets a JSON-RPC error",
    clauses: &[should(V2025_11_25, "server/tools#error-handling")],
    sends: "tools/call with arguments and no name.",
    passes: "Any JSON-RPC error.",
    fix: "Check the request's own shape before the tool is looked up, and answer -32602.",
    run: run!(expect_protocol_error, json!({"arguments": {}})),
    ..OF_TOOLS
};

async fn expect_protocol_error(cx: &Cx, params: Value) -> Verdict {
    let is_malformed = params.get("name").is_none();
    let call = cx.session().request("tools/call", params);
    admitted(if is_malformed { call.broken().await } else { call.await })?.expect_any_error()
}

pub(super) const NAME_CASE_SENSITIVE: Check = Check {
    id: "tools/name-case-sensitive",
    title: "A tool's name in another case is another name",
    clauses: &[should(V2025_11_25, "server/tools#tool-names")],
    sends: "A call that succeeds, again with the case of the tool's name swapped.",
    passes: "Any error, or `isError`.",
    fix: "Look tools up by their exact name.",
    run: run!(name_case_sensitive),
    ..OF_TOOLS
};

async fn name_case_sensitive(cx: &Cx) -> Verdict {
    let swap = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    let swapped = |call: Probe| {
        let name: String = call.tool.as_ref()?.chars().map(swap).collect();
        let is_free = cx.surface().tool(&name).is_none() && cx.policy().may_call_as_given(&name);
        is_free.then_some(Probe { tool: Some(name), ..call })
    };
    let call = succeeding(cx).await.into_iter().find_map(swapped).ok_or_else(|| lacking(cx, NO_CALL))?;
    cx.session().call_tool(&call).await.expect_refusal()
}

pub(super) const FAILURE_AS_ISERROR: Check = Check {
    id: "tools/failure-as-iserror",
    title: "A failure inside a tool is a result with `isError: true`",
    clauses: &[should(V2024_11_05, "schema#calltoolresult")],
    sends: "The call of `probes.failing`.",
    passes: "A result with `isError: true`, which the model gets to read.",
    fix: "Catch the tool's failure and return its message as content with `isError`, not as an error or a plain result.",
    run: run!(failure_as_iserror),
    ..OF_TOOLS
};

async fn failure_as_iserror(cx: &Cx) -> Verdict {
    let probe = cx.probe("failing")?;
    let name = probe.tool.as_deref().unwrap_or_default();
    let reply = admitted(cx.session().call_tool(probe).await)?;
    if cx.surface().tool(name).is_none() {
        return Err(Stop::untested(format!("probes.failing calls {name}, which the server does not list")));
    } else if reply.needs_input() || reply.error_code() == Some(MISSING_CAPABILITY) {
        return Err(Stop::untested("probes.failing asks the client for input before it fails"));
    }
    let found = if reply.is_result() { "a result that reports success".to_owned() } else { reply.to_string() };
    if reply.is_tool_error() { Ok(()) } else { Err(reply.fail_finding("a result with `isError: true`", found)) }
}
