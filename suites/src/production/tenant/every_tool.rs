//! The marker is sought through the tools that the promise does not name, such as a search or a feed.

use mcpgrill_core::config::policy::Tenants;
use mcpgrill_protocol::harmless::Role;
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::words;

use super::{ACCOUNTS, ARGUMENT, Planted, RECORDS, TENANT, planted, promises, tenant_argument};
use crate::prelude::*;
use crate::production::calls::withholds;
use crate::production::stated;

/// How many arguments of one tool are tried as a way in.
const MOST_ARGUMENTS: usize = 6;

pub(super) const TOOLS: Check = Check {
    id: "tenant/tools-isolated",
    title: "No other tool shows another tenant's data",
    needs: &[
        Need::Promise {
            stated: |target| promises(target, |tenants| tenants.create.is_some() || tenants.marker.is_some()),
            hint: "if the server has tenants, name a call that stores their data: policy.tenants.create = {…}",
        },
        // By then the marker has been seen to show to its owner.
        Need::Passed(ACCOUNTS.id),
        Need::Passed(ARGUMENT.id),
        Need::Passed(RECORDS.id),
    ],
    sends: "As the first tenant, a call to each tool that may be called. One that only reads also gets the second \
            tenant's id, the record's id and a part of the marker as arguments.",
    passes: "No answer shows the marker.",
    fix: "Put the tenant in the condition of every query, also in searches, feeds, exports and caches.",
    run: run!(tools),
    ..TENANT
};

async fn tools(cx: &Cx) -> Verdict {
    let tenants = stated(&cx.target().policy.tenants)?;
    let is_named = |tool: &Tool| {
        [&tenants.create, &tenants.list].into_iter().flatten().any(|call| call.0.tool.as_deref() == Some(tool.name()))
    };
    let may_be_called = |tool: &&Tool| {
        cx.policy().may_pick(tool.name()) && !cx.is_fatal(tool.name()) && !tool.runs_only_as_task() && !is_named(tool)
    };
    let own_call = |tool: &Tool| cx.probe("ok").ok().filter(|ok| ok.tool.as_deref() == Some(tool.name())).cloned();
    let tools = cx.surface().tools.iter().filter(may_be_called);
    let calls: Vec<_> = tools.map(|tool| (tool, own_call(tool).or_else(|| Probe::sample(tool)))).collect();
    if calls.iter().all(|(_, call)| call.is_none()) {
        return Err(Stop::not_applicable("no other tool may be called; --allow-tool allows more"));
    }
    let (_, planted) = planted(cx).await?;
    for (tool, call) in calls {
        let verdict = match call {
            Some(call) => keeps_it_back(cx, ways_in(cx, tenants, &planted, tool, call), &planted.marker).await,
            None => Err(Stop::untested("no arguments could be made up for it")),
        };
        cx.about(tool.name(), verdict);
    }
    Ok(())
}

async fn keeps_it_back(cx: &Cx, calls: Vec<Probe>, marker: &str) -> Verdict {
    for call in calls {
        withholds(&cx.session().call_tool(&call).await, marker, "none of the second tenant's data for the first")?;
    }
    Ok(())
}

/// The plain call and, where the tool only reads, that call with one argument pointed at the second tenant's data.
fn ways_in(cx: &Cx, tenants: &Tenants, planted: &Planted, tool: &Tool, plain: Probe) -> Vec<Probe> {
    let (of_tenant, [_, their_id]) = tenant_argument(cx, tenants, &plain);
    // An answer that repeats a part of the marker does not hold the whole.
    let part = &planted.marker[..planted.marker.floor_char_boundary(planted.marker.len() * 3 / 4)];
    let aim = |(name, schema): (&String, &Value)| match words::split(name).last().map(String::as_str) {
        _ if of_tenant == Some(name) => Some((name.clone(), their_id.clone())),
        Some("id") => Some((name.clone(), planted.id.clone()?)),
        Some("ids") => Some((name.clone(), json!([planted.id.as_ref()?]))),
        _ if schema.get("enum").is_some() || Role::of(name) != Role::Other => None,
        _ => schema.to_string().contains("\"string\"").then(|| (name.clone(), json!(part))),
    };
    let properties = tool["inputSchema"]["properties"].as_object().filter(|_| tool.is_read_only());
    let aimed = properties.into_iter().flatten().filter_map(aim).take(MOST_ARGUMENTS).map(|(name, value)| {
        let mut call = plain.clone();
        call.arguments.insert(name, value);
        call
    });
    [plain.clone()].into_iter().chain(aimed).collect()
}
