//! Resources: listing, reading and subscribing.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[NOT_FOUND];

const NOT_FOUND: Check = Check {
    id: "resources/not-found-error",
    title: "Reading an unknown resource returns the not-found error",
    clauses: &[
        should(V2024_11_05, "server/resources#error-handling"),
        must(V2026_07_28, "server/resources#error-handling"),
    ],
    needs: &[Need::Capability("resources")],
    sends: "resources/read for a URI that no server has.",
    passes: "Error -32002, or -32602 from 2026-07-28 on.",
    fix: "Map the look-up's miss to that code, in place of the SDK's default for an exception.",
    run: run!(not_found),
    ..CHECK
};

async fn not_found(cx: &Cx) -> Verdict {
    let reply = cx.session().request("resources/read", json!({"uri": "test://absent"})).await;
    reply.expect_error(if cx.revision.is_stateless() { INVALID_PARAMS } else { -32002 })
}
