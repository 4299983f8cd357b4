//! From the rules that applied to results: one for each cause and tool, however many clients it troubles.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_clients::causes::{self, Cause, Scope};
use mcpgrill_clients::observed::SignIn;
use mcpgrill_clients::{Hit, Observed, Profile, judge};
use mcpgrill_core::report::{CheckResult, Level, Report};
use mcpgrill_core::target::Target;
use mcpgrill_protocol::text::clip;

use super::{CHECKS, restated, summary};
use crate::calls::NO_CALL;
use crate::prelude::*;

const PLACE_BYTES: usize = 300;
const NAMED_TOOLS: usize = 3;

/// A client to judge the server for.
#[derive(Debug, Clone)]
pub struct Choice {
    pub profile: Profile,
    pub standing: Standing,
    /// The value of `--client` that chose it.
    pub word: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// No client was asked about, so quiet rules show only in the table.
    Unasked,
    Asked,
    /// The user named it.
    Promised,
}

/// A rule that applied, in one client.
struct Trouble<'a> {
    choice: &'a Choice,
    hit: Hit<'a>,
}

/// Judges the servers of these finished runs as those of one client. It replaces any earlier judgement.
pub fn add_results(runs: Vec<(&Target, &mut Report)>, choices: &[Choice], is_selected: &dyn Fn(&Check) -> bool) {
    let (mut servers, mut judged) = (Vec::new(), Vec::new());
    for (target, report) in runs {
        report.results.retain(|result| CHECKS.iter().all(|check| check.id != result.id));
        if let Some(observed) = target.observed.lock().clone() {
            judged.push((target, report, summary::tool_names(&observed, &target.scrubber)));
            servers.push(observed);
        }
    }
    let mut troubles: Vec<BTreeMap<&str, Vec<Trouble>>> = servers.iter().map(|_| BTreeMap::new()).collect();
    for choice in choices {
        let judgements = judge(&choice.profile, &servers).into_iter().zip(&mut judged).zip(&mut troubles);
        for ((judgement, (_, report, names)), troubles) in judgements.filter(|((it, _), _)| !it.tools.is_empty()) {
            let client = summary::report(&choice.profile, &judgement, names, choice.standing == Standing::Promised);
            report.clients.insert(choice.profile.name.clone(), client);
            for hit in judgement.hits.into_iter().filter(|hit| choice.reports(hit.rule)) {
                if let Some(cause) = hit.rule.cause() {
                    troubles.entry(cause.id).or_default().push(Trouble { choice, hit });
                }
            }
        }
    }
    let is_alone = servers.len() == 1;
    for (((target, report, names), observed), mut troubles) in judged.into_iter().zip(&servers).zip(troubles) {
        let Some(revision) = first_graded(report) else { continue };
        let setting = Setting { target, revision, transport: report.transport };
        let run = Run { setting, observed, names: &names, choices, is_alone };
        for (cause, check) in causes::ALL.iter().zip(CHECKS.iter()).filter(|(_, check)| is_selected(check)) {
            report.results.extend(run.results(cause, check, troubles.remove(cause.id).unwrap_or_default()));
        }
        restated::link(report);
        report.results.sort_by(|a, b| a.key().cmp(&b.key()));
    }
}

/// The revision in which the server was observed.
fn first_graded(report: &Report) -> Option<Revision> {
    report.revisions.iter().copied().max_by_key(|revision| (!revision.is_stateless(), *revision))
}

impl Choice {
    fn reports(&self, rule: &mcpgrill_clients::Rule) -> bool {
        !rule.quiet || self.standing != Standing::Unasked
    }

    fn is_gated_by(&self, rule: &mcpgrill_clients::Rule) -> bool {
        self.standing == Standing::Promised && rule.can_gate()
    }
}

struct Run<'a> {
    setting: Setting<'a>,
    observed: &'a Observed,
    names: &'a [String],
    choices: &'a [Choice],
    /// No other server was judged with it.
    is_alone: bool,
}

impl Run<'_> {
    fn results(&self, cause: &Cause, check: &Check, troubles: Vec<Trouble>) -> Vec<CheckResult> {
        if troubles.is_empty() {
            return self.unfailed(cause, check).into_iter().collect();
        }
        let mut by_tool: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for trouble in troubles {
            let tool = trouble.hit.tool.filter(|_| matches!(cause.scope, Scope::Tool | Scope::Call));
            by_tool.entry(tool.map(|position| self.names[position].as_str())).or_default().push(trouble);
        }
        by_tool.into_iter().filter_map(|(tool, troubles)| self.failure(cause, check, tool, troubles)).collect()
    }

    /// There is no result where none of the chosen clients has a rule of this cause.
    fn unfailed(&self, cause: &Cause, check: &Check) -> Option<CheckResult> {
        let rules = self.choices.iter().flat_map(|choice| choice.profile.rules.iter().map(move |rule| (choice, rule)));
        let own = rules.filter(|(choice, rule)| rule.cause() == Some(cause) && choice.reports(rule));
        let gates = own.map(|(choice, rule)| choice.is_gated_by(rule)).max()?;
        let verdict = match (cause.scope, &self.observed.sign_in) {
            _ if self.names.is_empty() => Err(Stop::not_applicable("no tool is listed")),
            (Scope::Call, _) if self.observed.calls.is_empty() => Err(Stop::untested(NO_CALL)),
            (Scope::SignIn, SignIn::Open) => Err(Stop::not_applicable("the server asks for no sign-in")),
            (Scope::SignIn, SignIn::Unknown(hint)) => Err(Stop::untested(hint)),
            _ => Ok(()),
        };
        Some(CheckResult { level: level(gates), ..self.setting.result(check, None, &verdict)? })
    }

    fn failure(&self, cause: &Cause, check: &Check, tool: Option<&str>, mut all: Vec<Trouble>) -> Option<CheckResult> {
        let gates = |it: &Trouble| it.choice.is_gated_by(it.hit.rule);
        all.sort_by_key(|it| Reverse((gates(it), it.hit.rule.can_gate(), it.hit.rule.effect)));
        let gravest = all.first()?;
        let verdict = Err(Stop::fail(cause.expected, self.describe(&all, tool.is_none())));
        let asked = all.iter().filter(|it| it.choice.standing != Standing::Unasked).map(|it| it.choice.word.as_str());
        let clients = BTreeSet::from_iter(asked).into_iter().flat_map(|word| ["--client", word]);
        let flags: Vec<_> =
            ["--revision", self.setting.revision.as_str(), "--only", check.id].into_iter().chain(clients).collect();
        Some(CheckResult {
            level: level(gates(gravest)),
            link: Some(gravest.hit.rule.source.clone()).filter(|source| source.starts_with("https://")),
            repeat: self.is_alone.then(|| self.setting.target.repeat_command("check", &flags)),
            ..self.setting.result(check, tool, &verdict)?
        })
    }

    /// Each place, followed by what the clients do about it. A rule that clients share is told once.
    fn describe(&self, troubles: &[Trouble], names_tools: bool) -> String {
        let mut told: Vec<(&Hit, Vec<&str>, Vec<&str>)> = Vec::new();
        for Trouble { choice, hit } in troubles {
            let is_alike = |other: &Hit| (&other.rule.does, &other.rule.api) == (&hit.rule.does, &hit.rule.api);
            let index = told.iter().position(|(other, ..)| is_alike(other)).unwrap_or_else(|| {
                told.push((hit, Vec::new(), Vec::new()));
                told.len() - 1
            });
            let (_, clients, tools) = &mut told[index];
            if !clients.contains(&choice.profile.title.as_str()) {
                clients.push(&choice.profile.title);
            }
            tools.extend(hit.tool.filter(|_| names_tools && clients.len() == 1).map(|at| self.names[at].as_str()));
        }
        let mut parts = Vec::new();
        for (hit, clients, tools) in told {
            // Clipping comes second, so that it cannot leave half a secret.
            let place = clip(&self.setting.target.scrubber.text(&hit.found), PLACE_BYTES);
            parts.extend((!parts.contains(&place)).then_some(place));
            let phrase = summary::applied(hit.rule).phrase();
            parts.push(match (&clients[..], &hit.rule.api) {
                ([client], None) => format!("{client} {phrase}{}", lost(&tools)),
                (_, None) => format!("each of {} {phrase}{}", clients.join(", "), lost(&tools)),
                (_, Some(_)) => format!("in {}, {phrase}", clients.join(", ")),
            });
        }
        parts.join("; ")
    }
}

fn lost(tools: &[&str]) -> String {
    match tools.split_at(tools.len().min(NAMED_TOOLS)) {
        ([], _) => String::new(),
        (named, []) => format!(", and so loses {}", named.join(", ")),
        (named, more) => format!(", and so loses {} and {} more", named.join(", "), more.len()),
    }
}

fn level(gates: bool) -> Level {
    if gates { Level::Policy } else { Level::Advice }
}
