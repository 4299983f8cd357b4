//! The lists of resources and of their templates.

use mcpgrill_protocol::uri_template;

use super::OF_RESOURCES;
use crate::content::quoted;
use crate::lists;
use crate::lists::changes;
use crate::message_schemas::RESOURCE_TEMPLATE;
use crate::prelude::*;

pub(super) const CAPABILITY_DECLARED: Check = Check {
    id: "resources/capability-declared",
    title: "A server with resources declares the `resources` capability",
    clauses: &[must(V2024_11_05, "server/resources#capabilities")],
    sends: "resources/list, if the capability is not declared.",
    passes: "It is declared, or the answer is an error or an empty list.",
    fix: "Add `\"resources\": {}` to the server's capabilities.",
    run: run!(lists::capability_declared, Listing::RESOURCES),
    ..CHECK
};

pub(super) const LIST_SERVED: Check = Check {
    id: "resources/list-served",
    title: "A server that declares resources lists them, each with a URI and a name",
    clauses: &[
        must(V2024_11_05, "server/resources#listing-resources"),
        must(V2026_07_28, "server/resources#capabilities"),
    ],
    sends: "resources/list, with empty params and with none.",
    passes: "A result with a `resources` array, which may be empty.",
    fix: "Handle resources/list even if there are only templates, or do not declare the capability.",
    run: run!(lists::list_served, Listing::RESOURCES, &["uri", "name"]),
    ..OF_RESOURCES
};

pub(super) const CONNECTION_INDEPENDENT: Check = Check {
    id: "resources/list-connection-independent",
    title: "Every connection sees the same resources",
    clauses: &[must(V2026_07_28, "server/resources#capabilities")],
    sends: "resources/list on a connection that has carried calls and on one that has not, twice if they differ.",
    passes: "Both list the same URIs.",
    fix: "Keep resources in a store that all connections share, and filter them by credentials alone.",
    run: run!(lists::connection_independent, Listing::RESOURCES),
    ..OF_RESOURCES
};

pub(super) const TEMPLATES_SHAPE: Check = Check {
    id: "resources/templates-shape",
    title: "Each resource template has a name and an RFC 6570 `uriTemplate`",
    clauses: &[must(V2024_11_05, "server/resources#resource-templates")],
    sends: "resources/templates/list, to its last page.",
    passes: "Templates of any level. A server without templates may list none, or answer -32601.",
    fix: "Write each variable as `{name}`, with letters, digits and `_` in the name, and percent-encode spaces.",
    run: run!(templates_shape),
    ..OF_RESOURCES
};

async fn templates_shape(cx: &Cx) -> Verdict {
    let first = lists::walked(cx, Listing::TEMPLATES).await.replies[0].clone();
    if first.error_code() == Some(METHOD_NOT_FOUND) {
        return Err(Stop::not_applicable("the server has no resource templates"));
    }
    first.precondition()?;
    lists::expect_page(first, Listing::TEMPLATES)?;
    lists::judge_each(cx, Listing::TEMPLATES, |template| {
        RESOURCE_TEMPLATE.judge(cx.revision, template)?;
        let text = &template["uriTemplate"];
        ensure(text.as_str().is_some_and(uri_template::is_valid), "a URI template as RFC 6570 has it", quoted(text))
    })
    .await
}

pub(super) const LIST_CHANGED_SENT: Check = Check {
    id: "resources/list-changed-sent",
    title: "A change to the list of resources is announced",
    clauses: &[should(V2024_11_05, "server/resources#list-changed-notification")],
    needs: &[Need::Capability("resources.listChanged"), Need::Alone],
    sends: "The call of `probes.changes_resources`, while listening for notices.",
    passes: "notifications/resources/list_changed comes at least once.",
    fix: "Notify wherever a resource is added or removed, or do not declare `listChanged`.",
    run: run!(changes::list_changed_sent, Listing::RESOURCES),
    ..CHECK
};
