//! Whether the calls that a run relies on ever worked. Where they did not, its passes prove too little.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::config::Probe;
use mcpgrill_core::target::Target;
use mcpgrill_core::transcript::{Message, Transcript};
use mcpgrill_protocol::jsonrpc::{INTERNAL_ERROR, METHOD_NOT_FOUND};
use mcpgrill_protocol::rate_limit::Refusal;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::text::{clip, is_misspelling, nearest};
use mcpgrill_protocol::{Revision, marker};
use serde_json::Value;

const CALL: &str = "tools/call";
const QUOTED_BYTES: usize = 200;
/// The probes that are of no use unless they succeed. The rest fail on purpose, or need a client that answers.
const SUCCEEDING: &[&str] = &[
    "ok",
    "slow",
    "finished",
    "protected",
    "scoped",
    "private",
    "mirrored",
    "changes_tools",
    "changes_prompts",
    "changes_resources",
    "updates_resource",
];

/// Whether something has worked, or else how it first failed.
type Outcome = Result<(), String>;

#[derive(Debug, Default)]
pub(crate) struct Exercise {
    /// `ok` must work in each revision, and the others in any.
    probes: BTreeMap<(&'static str, Option<Revision>), Outcome>,
    /// Whether the server serves each method at all, for the things that it lists.
    methods: BTreeMap<&'static str, Outcome>,
    /// The tools and prompts that the server listed or served, and those that were asked for.
    known: BTreeSet<String>,
    asked: BTreeSet<String>,
    has_whole_lists: bool,
}

impl Exercise {
    pub fn note_surface(&mut self, surface: &Surface) {
        let items = surface.tools.iter().map(|tool| &tool.0).chain(&surface.prompts);
        self.known.extend(items.filter_map(|item| item["name"].as_str()).map(str::to_owned));
        self.has_whole_lists |=
            surface.overlong.is_empty() && surface.failed.iter().all(|(list, _)| list.key != "name");
    }

    pub fn observe(&mut self, target: &Target, transcript: &Transcript) {
        let answers: BTreeMap<_, _> =
            transcript.responses().filter_map(|answer| Some((answer.request.as_ref()?.exchange.seq, answer))).collect();
        for sent in transcript.exchanges.iter().filter(|sent| !sent.broken) {
            let (params, answer) = (&sent.json["params"], answers.get(&sent.seq).copied());
            let Some(method) =
                [CALL, "prompts/get", "resources/read"].into_iter().find(|it| sent.json["method"] == *it)
            else {
                continue;
            };
            let name = params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default();
            self.asked.insert(name.to_owned());
            let Some(outcome) = outcome_of(answer, sent.status()) else { continue };
            self.known.extend(outcome.is_ok().then(|| name.to_owned()));
            let is_it =
                |kind: &&&str| method == CALL && target.probes.get(**kind).is_some_and(|it| is_call_of(it, params));
            for kind in SUCCEEDING.iter().filter(is_it) {
                note(&mut self.probes, (*kind, (*kind == "ok").then_some(transcript.revision)), outcome.clone());
            }
            if is_listed(&transcript.surface, method, name) && (outcome.is_ok() || !is_meant_to_fail(target, name)) {
                note(
                    &mut self.methods,
                    method,
                    if is_unserved(method, answer, sent.status()) { outcome } else { Ok(()) },
                );
            }
        }
    }

    /// What kept the run from exercising the server. Unless it `is_whole`, a probe that no check used does not count.
    pub fn obstacles(&self, target: &Target, is_whole: bool) -> Vec<String> {
        let mut obstacles = BTreeMap::new();
        for ((kind, _), failure) in self.probes.iter().filter_map(|(key, outcome)| Some((key, outcome.as_ref().err()?)))
        {
            let tool = target.probes[*kind].tool.as_deref().unwrap_or_default();
            obstacles.insert(*kind, format!("probes.{kind} must succeed, but its call to {tool} got {failure}"));
        }
        for (kind, probe) in target.probes.iter().filter(|_| self.has_whole_lists) {
            let name =
                probe.tool.as_ref().or(probe.prompt.as_ref()).filter(|name| is_whole || self.asked.contains(*name));
            obstacles
                .extend(name.and_then(|name| self.unlisted(kind, name, is_whole)).map(|cause| (kind.as_str(), cause)));
        }
        let unserved = self.methods.iter().filter(|(method, _)| **method != CALL || obstacles.is_empty());
        let unserved = unserved.filter_map(|(method, outcome)| {
            Some(format!("no {method} of what the server lists was served: it got {}", outcome.as_ref().err()?))
        });
        unserved.chain(obstacles.values().cloned()).collect()
    }

    /// A server may list some tools only to some callers or clients, so for those only a near miss is a mistake.
    /// It counts in a run that `is_whole`, or where the refusal of an unknown tool would pass a check.
    fn unlisted(&self, kind: &str, name: &str, is_whole: bool) -> Option<String> {
        let near = nearest(name, self.known.iter().map(String::as_str));
        let is_always_listed = SUCCEEDING.contains(&kind) || kind == "failing";
        let is_mistake = is_always_listed
            || ((is_whole || kind == "forbidden") && near.is_some_and(|near| is_misspelling(name, near)));
        let advice = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        (is_mistake && !self.known.contains(name))
            .then(|| format!("probes.{kind} names {name}, which the server does not list{advice}"))
    }
}

/// One success is enough. Of several failures the same is kept in every run.
fn note<K: Ord>(outcomes: &mut BTreeMap<K, Outcome>, key: K, outcome: Outcome) {
    let kept = outcomes.entry(key).or_insert(outcome.clone());
    *kept = outcome.min(kept.clone());
}

/// `None` for silence, a rate limit's refusal and a request for input, which have reports of their own.
fn outcome_of(answer: Option<&Message>, status: Option<u16>) -> Option<Outcome> {
    let Some(answer) = answer else {
        return status.filter(|status| *status >= 400 && *status != 429).map(|status| Err(format!("HTTP {status}")));
    };
    let refusal = Refusal { result: &answer["result"], error: &answer["error"] };
    let words = || clip(refusal.words(), QUOTED_BYTES);
    match (&refusal.error["code"], refusal.result["isError"] == true) {
        _ if refusal.result["resultType"] == "input_required" => None,
        (Value::Null, false) => Some(Ok(())),
        _ if status == Some(429) || refusal.is_rate_limit() => None,
        (Value::Null, true) => Some(Err(format!("isError: {}", words()))),
        (code, _) => Some(Err(format!("error {code}: {}", words()))),
    }
}

/// Made-up arguments may well be refused. These answers say that the handler was never reached, or cannot work.
fn is_unserved(method: &str, answer: Option<&Message>, status: Option<u16>) -> bool {
    let is_bare = |answer: &Message| {
        answer["error"]["message"].as_str().is_some_and(|it| it.to_lowercase().starts_with("internal"))
    };
    match answer.and_then(Message::error_code) {
        Some(METHOD_NOT_FOUND) => true,
        Some(INTERNAL_ERROR) => method == CALL && answer.is_some_and(is_bare),
        _ => method == CALL && matches!(status, Some(401..=403 | 500..)),
    }
}

fn is_call_of(probe: &Probe, params: &Value) -> bool {
    let [sent, named] = [params, &probe.params()].map(|params| marker::hide(&params["arguments"].to_string()));
    probe.tool.as_deref() == params["name"].as_str() && sent == named
}

fn is_listed(surface: &Surface, method: &str, name: &str) -> bool {
    match method {
        CALL => surface.tool(name).is_some_and(|tool| !tool.runs_only_as_task()),
        _ => surface.prompts.iter().chain(&surface.resources).any(|item| item["name"] == name || item["uri"] == name),
    }
}

fn is_meant_to_fail(target: &Target, name: &str) -> bool {
    let names_it =
        |probe: &Probe| [&probe.tool, &probe.prompt, &probe.resource].into_iter().flatten().any(|it| it == name);
    target.probes.iter().any(|(kind, probe)| !SUCCEEDING.contains(&kind.as_str()) && names_it(probe))
}
