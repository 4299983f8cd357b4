//! Ping, which the revisions with a handshake have.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[EMPTY_RESULT];

const EMPTY_RESULT: Check = Check {
    id: "ping/empty-result",
    title: "`ping` gets an empty result",
    clauses: &[must(V2024_11_05, "basic/utilities/ping#behavior-requirements"), dropped(V2026_07_28)],
    sends: "`ping`, after the handshake.",
    passes: "`{}`, with or without `_meta`.",
    fix: "Answer `ping` with `{}`, whatever capabilities the server declares.",
    run: run!(empty_result),
    ..CHECK
};

async fn empty_result(cx: &Cx) -> Verdict {
    let reply = cx.session().request("ping", Value::Null).await;
    let result = reply.expect_result()?;
    let members = result.as_object().ok_or_else(|| Stop::untested("fix jsonrpc/result-is-object first"))?;
    ensure(members.keys().all(|member| member == "_meta"), "an empty result", result.to_string()).showing(&reply)
}
