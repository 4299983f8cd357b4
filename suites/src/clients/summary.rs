//! One client's judgement as the report holds it, with secrets taken out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use mcpgrill_clients::{Effect, Judgement, Observed, Offered, Profile, Rule, judge};
use mcpgrill_core::report::clients::{AppliedRule, ClientReport, ModelTool, ModelView};
use mcpgrill_core::scrub::Scrubber;

pub(super) fn applied(rule: &Rule) -> AppliedRule {
    AppliedRule {
        id: rule.cause().map(|cause| cause.id.to_owned()),
        does: rule.does.clone(),
        api: rule.api.clone(),
        server: None,
        effect: rule.effect,
        can_gate: rule.can_gate(),
        evidence: rule.evidence(),
        version: rule.version.clone(),
        date: rule.date.clone(),
        source: rule.source.clone(),
    }
}

pub(super) fn tool_names(observed: &Observed, scrubber: &Scrubber) -> Vec<String> {
    observed.surface.tools.iter().map(|tool| scrubber.text(tool.name())).collect()
}

/// `names` are those of the listed tools, in order.
pub(super) fn report(profile: &Profile, judgement: &Judgement, names: &[String], promised: bool) -> ClientReport {
    let mut tools = BTreeMap::new();
    for (name, tool) in names.iter().zip(&judgement.tools) {
        // A name that is listed twice reaches the model if either tool does.
        let status = tools.entry(name.clone()).or_insert(tool.status);
        *status = tool.status.min(*status);
    }
    let each_once = judgement.hits.chunk_by(|a, b| std::ptr::eq(a.rule, b.rule)).map(|hits| hits[0].rule);
    let mut rules: Vec<_> = each_once.filter(|rule| rule.effect != Effect::Harmless).map(applied).collect();
    let foreign = judgement.refused_for;
    rules.extend(foreign.map(|(server, rule)| AppliedRule { server: Some(server.to_owned()), ..applied(rule) }));
    rules.sort_by_key(|rule| (Reverse(rule.effect.status()), rule.effect == Effect::Degraded, !rule.can_gate));
    let (title, version) = (profile.title.clone(), profile.version.clone());
    ClientReport { title, version, promised, status: judgement.status(), tools, rules }
}

/// The tools as the model of one client gets them.
pub fn model_view(profile: &Profile, observed: &Observed, scrubber: &Scrubber) -> ModelView {
    let judgement = judge(profile, std::slice::from_ref(observed)).pop().unwrap_or_default();
    let names = tool_names(observed, scrubber);
    let mut rules = vec![Vec::new(); names.len()];
    for hit in &judgement.hits {
        hit.tool.into_iter().for_each(|position| rules[position].push(applied(hit.rule).phrase()));
    }
    let shown = |tool: &Offered, listed_as: &String, rules| {
        let mut schema = tool.schema.clone().into_owned();
        scrubber.json(&mut schema);
        let (name, description) = (scrubber.text(&tool.name), scrubber.text(&tool.description));
        ModelTool { name, listed_as: listed_as.clone(), status: tool.status, description, schema, rules }
    };
    let client = report(profile, &judgement, &names, false);
    let mut view = ModelView { client, tools: Vec::new(), withheld: Vec::new() };
    for ((tool, name), rules) in judgement.tools.iter().zip(&names).zip(rules) {
        if tool.is_sent { &mut view.tools } else { &mut view.withheld }.push(shown(tool, name, rules));
    }
    view
}
