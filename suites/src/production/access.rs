//! Access control on tools and resources, and what may be cached for everyone.

use super::auth::gate;
use super::calls::{heard, refused, session_of};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[TOOLS, RESOURCES, PUBLIC, SCOPE];

const CACHING: &str = "server/utilities/caching#security-considerations";
/// How many of the listed resources are compared between users.
const COMPARED_RESOURCES: usize = 5;

const TOOLS: Check = Check {
    id: "tools/access-controlled",
    title: "Tools enforce who may use them, and on what",
    clauses: &[must(V2024_11_05, "server/tools#security-considerations")],
    needs: &[Need::Capability("tools")],
    sends: "probes.forbidden.",
    passes: "An HTTP error, a JSON-RPC error or isError.",
    fix: "Check the caller's rights inside the tool; leaving it off the list is not enough.",
    run: run!(tools),
    ..CHECK
};

async fn tools(cx: &Cx) -> Verdict {
    refused(&cx.session().call_tool(cx.probe("forbidden")?).await, "a refusal of the forbidden call")
}

const RESOURCES: Check = Check {
    id: "resources/access-controlled",
    title: "Permissions are checked before a resource is served",
    clauses: &[should(V2024_11_05, "server/resources#security-considerations")],
    needs: &[Need::Capability("resources")],
    sends: "resources/read for probes.forbidden_resource.",
    passes: "Any error, including not-found.",
    fix: "Check the caller's rights on each read, also for URIs that come from a template.",
    run: run!(resources),
    ..CHECK
};

async fn resources(cx: &Cx) -> Verdict {
    let uri = cx.probe("forbidden_resource")?.resource.as_deref().unwrap_or_default();
    refused(&cx.session().read_resource(uri).await, "a refusal of the forbidden resource")
}

/// The caller who has least in common with the first.
async fn stranger(cx: &Cx) -> Result<Session, Stop> {
    if !gate::has_credentials(cx.target()) {
        return Err(gate::open());
    }
    let has_tenants = cx.token(TokenKind::OtherTenant).await.is_ok();
    session_of(cx, if has_tenants { TokenKind::OtherTenant } else { TokenKind::OtherUser }).await
}

const PUBLIC: Check = Check {
    id: "caching/public-not-user-specific",
    title: "A result that differs by user is not marked public",
    clauses: &[should(V2026_07_28, CACHING)],
    needs: &[Need::Alone],
    sends: "Discovery, each list and some reads as the first user, as a second, and as the first again.",
    passes: "Whatever is public, and the same both times for the first user, is the same for the second.",
    fix: "Set cacheScope to private wherever the result depends on the token.",
    run: run!(public),
    ..STREAMABLE
};

async fn public(cx: &Cx) -> Verdict {
    let other = stranger(cx).await?;
    let listings = cx.surface().listings();
    let lists = listings.map(|listing| listing.method).chain(["server/discover"]).map(|method| (method, json!({})));
    let listed = cx.surface().resources.iter().filter_map(|resource| resource["uri"].as_str()).take(COMPARED_RESOURCES);
    let private = cx.probe("private_resource").ok().and_then(|probe| probe.resource.as_deref());
    for (method, params) in lists.chain(listed.chain(private).map(|uri| ("resources/read", json!({"uri": uri})))) {
        let own = cx.session().request(method, params.clone()).await;
        if own.result()["cacheScope"] != "public" {
            continue;
        }
        let theirs = other.request(method, params.clone()).await;
        if heard(&theirs).is_ok()
            && substance(&theirs) != substance(&own)
            && substance(&cx.session().request(method, params).await) == substance(&own)
        {
            let found = format!("{method} is public, and a second user gets another answer");
            return Err(own.fail_finding("cacheScope private", found).showing(&theirs));
        }
    }
    Ok(())
}

/// A result without the members that may vary although its content does not.
fn substance(reply: &Reply) -> Vec<(&String, &Value)> {
    let members = reply.result().as_object().into_iter().flatten();
    members.filter(|(name, _)| !["_meta", "ttlMs", "nextCursor", "cacheScope"].contains(&name.as_str())).collect()
}

const SCOPE: Check = Check {
    id: "caching/scope-is-not-access-control",
    title: "A private item has access checks of its own",
    clauses: &[must(V2026_07_28, CACHING)],
    needs: &[Need::Capability("resources")],
    sends: "resources/read for probes.private_resource, as its owner and as another user.",
    passes: "Any refusal of the other user, or other contents.",
    fix: "Check the owner on each read; cacheScope only instructs caches.",
    run: run!(scope),
    ..STREAMABLE
};

async fn scope(cx: &Cx) -> Verdict {
    let other = stranger(cx).await?;
    let uri = cx.probe("private_resource")?.resource.as_deref().unwrap_or_default();
    let (own, theirs) = (cx.session().read_resource(uri).await, other.read_resource(uri).await);
    let contents = &own.precondition()?["contents"];
    heard(&theirs)?;
    ensure(theirs.result()["contents"] != *contents, "a refusal for another user", "the owner's contents")
        .showing(&theirs)
}
