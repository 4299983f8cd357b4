//! The list of tools as a whole.

use super::OF_TOOLS;
use crate::lists;
use crate::lists::changes;
use crate::prelude::*;

pub(super) const CAPABILITY_DECLARED: Check = Check {
    id: "tools/capability-declared",
    title: "A server with tools declares the `tools` capability",
    clauses: &[must(V2024_11_05, "server/tools#capabilities")],
    sends: "tools/list, if the capability is not declared.",
    passes: "It is declared, or the answer is an error or an empty list.",
    fix: "Add `\"tools\": {}` to the server's capabilities.",
    run: run!(lists::capability_declared, Listing::TOOLS),
    ..CHECK
};

pub(super) const LIST_SERVED: Check = Check {
    id: "tools/list-served",
    title: "A server that declares tools lists them",
    clauses: &[must(V2024_11_05, "server/tools#listing-tools"), must(V2026_07_28, "server/tools#capabilities")],
    sends: "tools/list, with empty params and with none.",
    passes: "A result with a `tools` array, which may be empty.",
    fix: "Handle tools/list with `params` optional, and send `[]`, not `null`, for no tools.",
    run: run!(lists::list_served, Listing::TOOLS, &[]),
    ..OF_TOOLS
};

pub(super) const CONNECTION_INDEPENDENT: Check = Check {
    id: "tools/list-connection-independent",
    title: "Every connection sees the same tools",
    clauses: &[must(V2026_07_28, "server/tools#capabilities")],
    sends: "tools/list on a connection that has carried calls and on one that has not, twice if they differ.",
    passes: "Both list the same names.",
    fix: "Work out the list from the request's credentials alone, and let no call unlock a tool for its connection.",
    run: run!(lists::connection_independent, Listing::TOOLS),
    ..OF_TOOLS
};

pub(super) const ORDER_STABLE: Check = Check {
    id: "tools/list-order-stable",
    title: "The same tools are listed in the same order",
    clauses: &[should(V2026_07_28, "server/tools#capabilities")],
    sends: "tools/list several times.",
    passes: "The order repeats. It need not be sorted.",
    fix: "Sort the tools, or keep them in a list in place of a hash map.",
    run: run!(order_stable),
    ..OF_TOOLS
};

async fn order_stable(cx: &Cx) -> Verdict {
    let first = lists::walked(cx, Listing::TOOLS).await;
    let names = lists::whole(&first)?;
    // A short list often comes out of a shuffle as it went in.
    let repeats = match names.len() {
        0 | 1 => return Err(Stop::not_applicable("the server has fewer than two tools")),
        2..8 => 12,
        8..200 => 3,
        _ => 1,
    };
    for _ in 0..repeats {
        let again = cx.session().list(Listing::TOOLS).await;
        if lists::whole(&again)? != names {
            return Err(lists::changing(Listing::TOOLS));
        }
        let verdict =
            ensure(again.keys() == first.keys(), "the same order each time", "the same tools in another order");
        verdict.showing(&first.replies[0]).showing(&again.replies[0])?;
    }
    Ok(())
}

pub(super) const LIST_CHANGED_SENT: Check = Check {
    id: "tools/list-changed-sent",
    title: "A change to the list of tools is announced",
    clauses: &[should(V2024_11_05, "server/tools#list-changed-notification")],
    needs: &[Need::Capability("tools.listChanged"), Need::Alone],
    sends: "The call of `probes.changes_tools`, while listening for notices.",
    passes: "notifications/tools/list_changed comes at least once.",
    fix: "Notify wherever a tool is added, changed or removed, or do not declare `listChanged`.",
    run: run!(changes::list_changed_sent, Listing::TOOLS),
    ..CHECK
};
