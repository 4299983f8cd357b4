//! The errors that JSON-RPC defines.

use super::envelope::responses;
use crate::errors::unknown_method;
use crate::prelude::*;

const SOURCE: &str = "basic/index#messages";

pub(super) const UNKNOWN_METHOD_ERRORS: Check = Check {
    id: "jsonrpc/unknown-method-errors",
    title: "A request for an unknown method gets an error",
    clauses: &[must(V2024_11_05, SOURCE)],
    // It breaks some old servers for good, so the gentler checks go first.
    needs: &[Need::Alone],
    sends: "A request for a method that no server has.",
    passes: "Any JSON-RPC error. A result or silence fails.",
    fix: "Give the dispatcher a default branch that answers with -32601.",
    run: run!(unknown_method_errors),
    ..CHECK
};

async fn unknown_method_errors(cx: &Cx) -> Verdict {
    unknown_method(cx).await.expect_any_error()
}

pub(super) const UNKNOWN_METHOD_CODE: Check = Check {
    id: "jsonrpc/unknown-method-code",
    title: "The error for an unknown method is -32601",
    clauses: &[should(V2024_11_05, SOURCE)],
    needs: &[Need::Alone, Need::Passed(UNKNOWN_METHOD_ERRORS.id)],
    sends: "A request for a method that no server has.",
    passes: "Error -32601, by which clients tell a missing feature from a bad request.",
    fix: "Look the method up before validating its params.",
    run: run!(unknown_method_code),
    ..CHECK
};

async fn unknown_method_code(cx: &Cx) -> Verdict {
    let reply = unknown_method(cx).await;
    if reply.error_code().is_none() {
        return Err(Stop::untested(format!("an unknown method got {reply}, and no error code")));
    }
    reply.expect_error(METHOD_NOT_FOUND)
}

pub(super) const INVALID_PARAMS_CODE: Check = Check {
    id: "jsonrpc/invalid-params",
    title: "A request that lacks a required parameter gets error -32602",
    clauses: &[should(V2024_11_05, SOURCE)],
    needs: &[Need::Alone],
    sends: "`resources/read` with no uri, or else `prompts/get` or `tools/call` with no name.",
    passes: "Error -32602 or -32600. Over HTTP in 2026-07-28 also -32020, since a mirrored header is missing.",
    fix: "Validate params before the handler runs, and report a failure as -32602, not as an internal error.",
    run: run!(invalid_params),
    ..CHECK
};

async fn invalid_params(cx: &Cx) -> Verdict {
    let methods = [("resources", "resources/read"), ("prompts", "prompts/get"), ("tools", "tools/call")];
    let declared = methods.into_iter().find(|(capability, _)| cx.surface().declares(capability));
    let (_, method) = declared.ok_or_else(|| Stop::not_applicable("the server declares no method with parameters"))?;
    let reply = cx.session().request(method, json!({})).broken().await;
    match reply.error_code() {
        Some(INVALID_REQUEST) => Ok(()),
        Some(HEADER_MISMATCH) if cx.revision.is_stateless() && cx.transport == Transport::Http => Ok(()),
        Some(METHOD_NOT_FOUND) => Err(Stop::untested(format!("the server does not serve {method}"))),
        _ => reply.expect_error(INVALID_PARAMS),
    }
}

pub(super) const PARSE_ERROR_CODE: Check = Check {
    id: "jsonrpc/parse-error",
    title: "Text that is not JSON gets error -32700",
    clauses: &[should(V2024_11_05, SOURCE)],
    needs: &[Need::Expendable],
    sends: "A message that breaks off in the middle, and then a request.",
    passes: "Error -32700, or an HTTP 4xx status with no JSON-RPC error.",
    fix: "Answer a failed parse with -32700 and a null id, so that the client need not wait for its time-out.",
    run: run!(parse_error),
    ..CHECK
};

async fn parse_error(cx: &Cx) -> Verdict {
    let reply = cx.session().raw(r#"{"jsonrpc": "2.0", "method": "#).await;
    if reply.is_client_error() && !reply.is_error() && !reply.is_throttled() {
        return Ok(());
    }
    reply.expect_error(PARSE_ERROR)
}

pub(super) const INVALID_REQUEST_CODE: Check = Check {
    id: "jsonrpc/invalid-request",
    title: "JSON that is not a request gets error -32600",
    clauses: &[should(V2024_11_05, SOURCE)],
    needs: &[Need::Expendable],
    sends: "A request whose method is a number, and then a sound one. If it gets an error, the same with no id.",
    passes: "Error -32600, or any HTTP 4xx status.",
    fix: "Answer a message that fails envelope validation with -32600, and do not just drop it.",
    run: run!(invalid_request),
    ..CHECK
};

async fn invalid_request(cx: &Cx) -> Verdict {
    let reply = cx.session().noop().edit(|message| message["method"] = json!(7)).broken().unanswered_is_fine().await;
    if reply.is_error() {
        // For jsonrpc/unreadable-id to judge, since some servers answer this but not text that is not JSON.
        cx.session().raw(r#"{"jsonrpc":"2.0","method":7}"#).await;
    }
    if reply.is_client_error() && !reply.is_throttled() { Ok(()) } else { reply.expect_error(INVALID_REQUEST) }
}

pub(super) const RESERVED_CODES: Check = Check {
    id: "jsonrpc/reserved-codes",
    title: "Errors keep out of the codes that JSON-RPC reserves",
    clauses: &[should(V2024_11_05, SOURCE), dropped(V2026_07_28)],
    sends: "Nothing: it watches every error.",
    passes: "Any code outside -32768..-32100, and within that range the five that JSON-RPC defines.",
    fix: "Give the application's own errors codes outside -32768..-32000.",
    watch: Some(reserved_codes),
    ..CHECK
};

fn reserved_codes(transcript: &Transcript, tally: &mut Tally) {
    for (response, code) in responses(transcript).filter_map(|response| Some((response, response.error_code()?))) {
        let is_defined = code == PARSE_ERROR || (INTERNAL_ERROR..=INVALID_REQUEST).contains(&code);
        let is_free = is_defined || !(-32768..=-32100).contains(&code);
        tally.expect(response, is_free, "a code that JSON-RPC defines or leaves free", || format!("error {code}"));
    }
}
