//! Turns the workload's mix into calls that this server offers, or picks one where there is no mix.

use mcpgrill_core::BadInput;
use mcpgrill_core::config::Probe;
use mcpgrill_core::config::workload::{Entry, List};
use mcpgrill_core::supervisor::Supervisor;
use mcpgrill_protocol::generate::sample;
use mcpgrill_protocol::listing::Listing;
use mcpgrill_protocol::meta::PROGRESS_TOKEN;
use mcpgrill_protocol::scenario::{Scenario, Step};
use mcpgrill_protocol::surface::Tool;
use mcpgrill_protocol::tool_policy::Access;
use mcpgrill_protocol::{Revision, text};
use serde_json::{Map, Value, json};

use super::scenarios::{self, Script};
use super::template::OWN_ID;

/// How many sets of arguments `generate` makes for a tool.
const GENERATED: usize = 256;
/// How many tools are tried, once each, in search of one that works.
const TRIED_TOOLS: usize = 8;

/// What a run calls.
#[derive(Debug, Default)]
pub(crate) struct Choice {
    pub operations: Vec<Chosen>,
    /// Empty for a mix.
    pub scripts: Vec<Script>,
    /// What was picked for the user, and why.
    pub notes: Vec<String>,
    pub trial_calls: u64,
}

#[derive(Debug)]
pub(crate) struct Chosen {
    pub name: String,
    pub weight: u64,
    pub method: &'static str,
    /// The array that its result must hold. A tool's result has rules of its own.
    pub member: Option<&'static str>,
    pub output_schema: Option<Value>,
    pub only_reads: bool,
    pub is_task: bool,
    pub step: Option<Step>,
    /// At least one set. For a step, only what is sent beside its own.
    pub params: Vec<Value>,
}

/// `scenarios` are those in the workload's files.
pub(crate) async fn choose(scenarios: Vec<Scenario>, supervisor: &Supervisor) -> Result<Choice, BadInput> {
    let workload = &supervisor.server.target().load;
    let mut choice = match workload.scenarios.is_empty() {
        true => choose_mix(supervisor).await?,
        false => scenarios::choose(scenarios, supervisor)?,
    };
    for params in choice.operations.iter_mut().flat_map(|chosen| &mut chosen.params).filter(|_| workload.progress) {
        params["_meta"][PROGRESS_TOKEN] = OWN_ID.into();
    }
    Ok(choice)
}

async fn choose_mix(supervisor: &Supervisor) -> Result<Choice, BadInput> {
    let target = supervisor.server.target();
    let (mut note, mut trial_calls, mut mix) = (None, 0, target.load.mix.clone());
    if mix.is_empty() {
        let (entry, why) = pick(supervisor, &mut trial_calls).await?;
        (mix, note) = (vec![entry], Some(format!("No workload was given, so {why}.")));
    }
    let mut operations: Vec<Chosen> = Vec::new();
    for entry in &mix {
        let chosen = resolve(entry, true, supervisor)?;
        if operations.iter().any(|earlier| earlier.name == chosen.name) {
            return Err(BadInput(format!("load.mix has two entries called `{}`; give each a `name`", chosen.name)));
        }
        operations.push(chosen);
    }
    Ok(Choice { operations, scripts: Vec::new(), notes: note.into_iter().collect(), trial_calls })
}

async fn pick(supervisor: &Supervisor, trial_calls: &mut u64) -> Result<(Entry, String), BadInput> {
    let Supervisor { session, surface, policy, .. } = supervisor;
    let target = session.target();
    let entry = |probe: &Probe| Entry {
        tool: probe.tool.clone(),
        arguments: Some(probe.arguments.clone()),
        ..Entry::default()
    };
    let name = |probe: &Probe| probe.tool.clone().unwrap_or_default();
    if let Some(probe) = target.probes.get("ok").filter(|probe| policy.may_call_as_given(&name(probe))) {
        return Ok((entry(probe), format!("the calls go to {}, as in probes.ok", name(probe))));
    }
    let mut tools: Vec<_> = policy.quick_tools(&surface.tools).filter(|tool| !tool.seems_slow()).collect();
    tools.sort_by_key(|tool| !tool.is_harmless());
    let calls: Vec<_> = tools.into_iter().take(TRIED_TOOLS).filter_map(Probe::sample).collect();
    let (working, tried) = session.first_to_succeed(&calls).await;
    *trial_calls += tried as u64;
    if let Some(probe) = working {
        let why = if policy.access(&name(probe)) == Access::Harmless { "read-only" } else { "allowed" };
        return Ok((entry(probe), format!("the calls go to {}, which is {why}; --tool names another", name(probe))));
    }
    let lists = [List::Tools, List::Resources, List::Prompts];
    let list = lists.into_iter().find(|list| surface.declares(listing(*list).capability));
    let list =
        list.ok_or_else(|| BadInput("the server declares nothing to call; name a tool with --tool".to_owned()))?;
    let why = format!(
        "with no read-only, closed-world tool that works, the calls are {}; --tool names one",
        listing(list).method
    );
    Ok((Entry { list: Some(list), ..Entry::default() }, why))
}

pub(super) fn resolve(
    entry: &Entry,
    must_be_listed: bool,
    Supervisor { session, surface, policy, .. }: &Supervisor,
) -> Result<Chosen, BadInput> {
    let chosen = |name: &str, method, member, params| Chosen {
        name: entry.name.clone().unwrap_or_else(|| name.to_owned()),
        weight: entry.weight.map_or(1, |weight| weight.get().into()),
        method,
        member,
        output_schema: None,
        only_reads: true,
        is_task: false,
        step: None,
        params,
    };
    // What a list that was cut short leaves out may well exist.
    let is_whole = |listing| must_be_listed && !surface.overlong.contains(&listing);
    if let Some(uri) = &entry.resource {
        return Ok(chosen(uri, "resources/read", Some("contents"), vec![json!({"uri": uri})]));
    }
    if let Some(name) = &entry.prompt {
        if is_whole(Listing::PROMPTS) {
            ensure_listed("prompt", name, surface.prompts.iter().filter_map(|it| it["name"].as_str()).collect())?;
        }
        let params = json!({"name": name, "arguments": entry.arguments.clone().unwrap_or_default()});
        return Ok(chosen(name, "prompts/get", Some("messages"), vec![params]));
    }
    let Some(name) = &entry.tool else {
        let Listing { method, member, .. } = listing(entry.list.unwrap_or(List::Tools));
        return Ok(chosen(method, method, Some(member), vec![json!({})]));
    };
    if !policy.may_call_as_given(name) {
        return Err(BadInput(format!("the tool `{name}` is denied, so it cannot be part of the load")));
    }
    if is_whole(Listing::TOOLS) {
        ensure_listed("tool", name, surface.tools.iter().map(Tool::name).collect())?;
    }
    let tool = surface.tool(name);
    let has_tasks = session.revision() == Revision::V2025_11_25;
    if entry.task && !has_tasks {
        return Err(BadInput(format!("`{name}` can run as a task only in 2025-11-25; add --revision 2025-11-25")));
    }
    let is_task = has_tasks && (entry.task || tool.is_some_and(Tool::runs_only_as_task));
    let params = arguments(entry, tool)?.into_iter().map(|set| match is_task {
        true => json!({"name": name, "arguments": set, "task": {}}),
        false => json!({"name": name, "arguments": set}),
    });
    let only_reads = tool.is_some_and(Tool::is_read_only);
    let output_schema = tool.and_then(|tool| tool.get("outputSchema")).filter(|schema| schema.is_object()).cloned();
    Ok(Chosen { output_schema, only_reads, is_task, ..chosen(name, "tools/call", None, params.collect()) })
}

fn arguments(entry: &Entry, tool: Option<&Tool>) -> Result<Vec<Map<String, Value>>, BadInput> {
    if !entry.generate {
        let plain = || tool.and_then(Probe::sample).map(|probe| probe.arguments);
        return Ok(vec![entry.arguments.clone().or_else(plain).unwrap_or_default()]);
    }
    let generated = tool.ok_or_else(|| "it is not listed".to_owned());
    let generated = generated.and_then(|tool| sample::varied_arguments(&tool["inputSchema"], GENERATED));

    let name = entry.tool.as_deref().unwrap_or_default();
    let sets = generated.map_err(|cause| BadInput(format!("cannot generate arguments for `{name}`: {cause}")))?;
    let overlaid = |set: &Value| set.as_object().into_iter().chain(&entry.arguments).flat_map(Map::clone).collect();
    Ok(sets.iter().map(overlaid).collect())
}

/// A server that lists nothing may still take calls.
fn ensure_listed(kind: &str, name: &str, listed: Vec<&str>) -> Result<(), BadInput> {
    if listed.is_empty() || listed.contains(&name) {
        return Ok(());
    }
    let advice = match text::nearest(name, listed.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("it has {}", listed.join(", ")),
    };
    Err(BadInput(format!("the server has no {kind} `{name}`; {}", text::clip(&advice, 400))))
}

fn listing(list: List) -> Listing {
    match list {
        List::Tools => Listing::TOOLS,
        List::Prompts => Listing::PROMPTS,
        List::Resources => Listing::RESOURCES,
        List::Templates => Listing::TEMPLATES,
    }
}
