//! What keeps a run that found nothing from counting as a pass.

use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::text::is_misspelling;

use crate::oracle::Oracle;
use crate::plan::Plan;
use crate::sources::Source;

pub(crate) fn of(oracle: &Oracle, plan: &Plan, sources: &[Source]) -> Vec<String> {
    let unread = sources
        .iter()
        .filter(|source| source.is_tool() && source.record.answered == 0)
        .find_map(|tool| Some(format!("no answer of {} could be read: {}", tool.name, tool.record.flood.as_ref()?)));
    let starved = sources.iter().find(|source| source.record.is_starved());
    let starved = starved.map(|source| format!("the server's rate limit or quota kept refusing {}", source.name));
    let idle =
        if plan.only.is_empty() { nothing_fuzzed(oracle, sources) } else { chosen_in_vain(oracle, plan, sources) };
    [unread, starved]
        .into_iter()
        .flatten()
        .chain(idle)
        .chain(absent_probe(oracle).filter(|_| plan.only.is_empty()))
        .collect()
}

fn nothing_fuzzed(oracle: &Oracle, sources: &[Source]) -> Vec<String> {
    let failed = oracle.surface.failed.iter();
    let unlisted = failed
        .map(|(Listing { method, .. }, failure)| format!("{method} got {failure}, so what it lists was not fuzzed"));
    let is_idle = !oracle.surface.tools.is_empty() && sources.iter().all(|it| !it.is_tool() || it.record.cases == 0);
    let idle = is_idle.then(|| match oracle.schemas.is_empty() {
        true => "no tool was fuzzed, since none may be called; allow some with --allow-tool GLOB".to_owned(),
        false => "no tool was fuzzed; the summary gives the reason for each".to_owned(),
    });
    unlisted.chain(idle).collect()
}

fn chosen_in_vain(oracle: &Oracle, plan: &Plan, sources: &[Source]) -> Vec<String> {
    let unlisted = oracle.surface.failed.iter().find(|(listing, _)| *listing == Listing::TOOLS);
    let unlisted = unlisted.map(|(_, failure)| format!("tools/list got {failure}"));
    if sources.is_empty() {
        return ["--only matches nothing that may be fuzzed".to_owned()].into_iter().chain(unlisted).collect();
    }
    let unusable = oracle.schemas.iter().filter(|(name, schema)| schema.is_err() && plan.only.matches(name));
    let idle = sources.iter().filter(|source| source.record.cases == 0).map(|source| &source.name);
    let first = idle.chain(unusable.map(|(name, _)| name)).next().filter(|_| plan.needs_each);
    first
        .map(|name| format!("no case was sent to {name}; the summary gives the reason"))
        .into_iter()
        .chain(unlisted)
        .collect()
}

/// `probes.ok` is the seed that takes its tool past validation.
fn absent_probe(oracle: &Oracle) -> Option<String> {
    let surface = &oracle.surface;
    let is_absent = |kind: &str, name: &str| {
        surface.tool(name).is_none()
            && (kind == "ok" || surface.tools.iter().any(|tool| is_misspelling(name, tool.name())))
    };
    let mut named = oracle.target.probes.iter().filter_map(|(kind, probe)| Some((kind, probe.tool.as_ref()?)));
    let (kind, name) = named.find(|(kind, name)| is_absent(kind, name))?;
    (surface.failed.is_empty() && surface.overlong.is_empty())
        .then(|| format!("probes.{kind} names {name}, which the server does not list"))
}
