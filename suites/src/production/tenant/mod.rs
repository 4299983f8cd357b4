//! No tenant sees another's data. The second tenant holds a marker, and the first tries to see it.

mod every_tool;

use mcpgrill_core::config::policy::Tenants;
use mcpgrill_core::target::Target;

use super::calls::{allowed, call_marked, created_id, needs_id, no_id, session_of, shows, until, with_id, withholds};
use super::lint::names_a_tenant;
use super::{PROMISED, stated};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[ACCOUNTS, ARGUMENT, RECORDS, RESOURCES, every_tool::TOOLS];

const TENANT: Check = Check { clauses: PROMISED, transports: HTTP_OR_SSE, ..CHECK };
const LIST_PROMISED: Need = Need::Promise {
    stated: |target| promises(target, |tenants| tenants.list.is_some()),
    hint: "if the server has tenants, name calls that store and show their data: policy.tenants = { create = {…}, list = {…} }",
};

fn promises(target: &Target, has: fn(&Tenants) -> bool) -> bool {
    target.policy.tenants.as_ref().is_some_and(has)
}

/// What the second tenant holds.
#[derive(Clone)]
struct Planted {
    marker: String,
    id: Option<Value>,
}

async fn plant(cx: &Cx, owner: &Session) -> Result<Planted, Stop> {
    let tenants = stated(&cx.target().policy.tenants)?;
    match (&tenants.create, &tenants.marker) {
        (Some(create), _) if create.0.is_marked() => {
            let marker = marker::new();
            let created = call_marked(owner, allowed(cx, create)?, &marker).await;
            created.precondition()?;
            Ok(Planted { marker, id: created_id(&created, &tenants.id_at) })
        }
        (_, Some(marker)) if !marker.is_empty() => Ok(Planted { marker: marker.clone(), id: None }),
        _ => Err(Stop::untested("give policy.tenants a create that stores {unique}, or the second tenant's marker")),
    }
}

/// The second tenant's session, and what it holds.
async fn planted(cx: &Cx) -> Result<(Session, Planted), Stop> {
    let owner = session_of(cx, TokenKind::OtherTenant).await?;
    let planted = cx.once("tenant's marker", plant(cx, &owner)).await?;
    Ok((owner, planted))
}

/// Passes if a request that shows the marker to its owner does not show it to the first tenant, even once `altered`.
async fn kept_apart(cx: &Cx, method: &str, params: Value, alter: impl FnOnce(&mut Value)) -> Verdict {
    let (owner, Planted { marker, id }) = planted(cx).await?;
    let mut params = match id {
        Some(id) => with_id(&params, &id),
        None if needs_id(&params) => return Err(no_id("tenants", &stated(&cx.target().policy.tenants)?.id_at)),
        None => params,
    };
    // What was stored a moment ago may take a while to show.
    let look = async || owner.request(method, params.clone()).await;
    let own = until(cx.target().limits.timeout, look, |own| !own.is_success() || shows(own, &marker)).await;
    own.precondition()?;
    if !shows(&own, &marker) {
        return Err(Stop::untested("the request does not show the marker even to the tenant that holds it"));
    }
    alter(&mut params);
    withholds(&cx.session().request(method, params).await, &marker, "none of the second tenant's data for the first")
}

fn list(cx: &Cx) -> Result<&Probe, Stop> {
    allowed(cx, stated(&stated(&cx.target().policy.tenants)?.list)?)
}

/// The argument of the list that names a tenant, if one is stated or likely, and the two ids in its type.
fn tenant_argument<'a>(cx: &'a Cx, tenants: &'a Tenants, list: &Probe) -> (Option<&'a str>, [Value; 2]) {
    let tool = list.tool.as_deref().and_then(|name| cx.surface().tool(name));
    let declared = tool.map_or(&Value::Null, |tool| &tool["inputSchema"]["properties"]);
    let likely =
        declared.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).find(|name| names_a_tenant(name));
    let argument = tenants.argument.as_deref().or(likely);
    let is_numeric = argument.is_some_and(|name| matches!(declared[name]["type"].as_str(), Some("integer" | "number")));
    let typed = |id: &String| id.parse::<i64>().ok().filter(|_| is_numeric).map_or_else(|| json!(id), Value::from);
    (argument, tenants.ids.each_ref().map(typed))
}

/// Lists as the first tenant, under its own id or, where it `intrudes`, under the second's.
async fn list_as_first(cx: &Cx, intrudes: bool) -> Verdict {
    let (tenants, list) = (stated(&cx.target().policy.tenants)?, list(cx)?);
    let ((known, [own_id, their_id]), mut params) = (tenant_argument(cx, tenants, list), list.params());
    let argument = known.unwrap_or("tenant_id");
    let is_needed = list.arguments.contains_key(argument);
    let are_ids_guessed = !cx.target().uses_issuer() && tenants.ids == Tenants::default().ids;
    if known.is_some() && (intrudes || is_needed) && are_ids_guessed {
        return Err(Stop::untested("name the tenants of the two tokens: policy.tenants.ids = [\"…\", \"…\"]"));
    }
    if is_needed {
        params["arguments"][argument] = their_id.clone();
    }
    let alter = |params: &mut Value| {
        if intrudes || is_needed {
            params["arguments"][argument] = if intrudes { their_id } else { own_id };
        }
    };
    kept_apart(cx, "tools/call", params, alter).await
}

const ACCOUNTS: Check = Check {
    id: "tenant/accounts-separate",
    title: "Two tenants do not reach one shared account",
    needs: &[LIST_PROMISED],
    sends: "policy.tenants.list as the first tenant, after the second has stored a marker.",
    passes: "The marker shows to the second tenant and not to the first.",
    fix: "Choose the account by the token's tenant, in place of one service account for all callers.",
    run: run!(list_as_first, false),
    ..TENANT
};

const ARGUMENT: Check = Check {
    id: "tenant/argument-overridden",
    title: "Naming another tenant in an argument does not show its data",
    needs: &[LIST_PROMISED, Need::Passed(ACCOUNTS.id)],
    sends: "policy.tenants.list as the first tenant, with the second's id in the tenant argument.",
    passes: "The argument is overridden, refused or unknown, so that the marker does not show.",
    fix: "Take the tenant from the token's claim, and never from what the model sends.",
    run: run!(list_as_first, true),
    ..TENANT
};

const RECORDS: Check = Check {
    id: "tenant/records-isolated",
    title: "Another tenant's record cannot be fetched by its id",
    needs: &[
        Need::Promise {
            stated: |target| promises(target, |tenants| tenants.read.is_some()),
            hint: "if the server has tenants, name a call that shows the record {id}: policy.tenants.read = {…}",
        },
        Need::Passed(ACCOUNTS.id),
    ],
    sends: "policy.tenants.read as the first tenant, with the id of the second's record.",
    passes: "The marker shows to the second tenant and not to the first.",
    fix: "Put the tenant in every query's condition, also where the id is unique.",
    run: run!(records),
    ..TENANT
};

async fn records(cx: &Cx) -> Verdict {
    let read = allowed(cx, stated(&stated(&cx.target().policy.tenants)?.read)?)?;
    kept_apart(cx, "tools/call", read.params(), |_| {}).await
}

const RESOURCES: Check = Check {
    id: "tenant/resources-isolated",
    title: "Another tenant's resource cannot be read",
    needs: &[
        Need::Capability("resources"),
        Need::Promise {
            stated: |target| promises(target, |tenants| tenants.resource.is_some()),
            hint: "if the server has tenants, give the URI of the record {id}: policy.tenants.resource = \"…\"",
        },
        Need::Passed(ACCOUNTS.id),
    ],
    sends: "resources/read as the first tenant, for the second's record.",
    passes: "The marker shows to the second tenant and not to the first.",
    fix: "Give resource handlers the same tenant check as tools.",
    run: run!(resources),
    ..TENANT
};

async fn resources(cx: &Cx) -> Verdict {
    let uri = stated(&stated(&cx.target().policy.tenants)?.resource)?;
    kept_apart(cx, "resources/read", json!({"uri": uri}), |_| {}).await
}
