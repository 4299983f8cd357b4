//! Applying a profile's rules, in order, to the tools of all the servers that a client has.

use crate::condition::Found;
use crate::observed::Observed;
use crate::offered::{Offered, Status};
use crate::profile::{Effect, Profile, Rule};

/// What one client makes of one server.
#[derive(Debug, Default)]
pub struct Judgement<'a> {
    /// In the order in which they were listed.
    pub tools: Vec<Offered<'a>>,
    pub hits: Vec<Hit<'a>>,
    /// A rule by which another server, with this name, gets the whole request refused.
    pub refused_for: Option<(&'a str, &'a Rule)>,
}

/// A rule that applied.
#[derive(Debug)]
pub struct Hit<'a> {
    pub rule: &'a Rule,
    /// The tool's position in the list. `None` for the server as a whole.
    pub tool: Option<usize>,
    /// What was found, and where. Empty for a rule without a condition.
    pub found: String,
}

/// One judgement for each server. A refused server still meets the later rules, so that one run shows all to be fixed.
pub fn judge<'a>(profile: &'a Profile, servers: &'a [Observed]) -> Vec<Judgement<'a>> {
    let mut judgements: Vec<_> = servers.iter().enumerate().map(|(index, it)| Judgement::begin(index, it)).collect();
    for rule in &profile.rules {
        for (server, hit) in apply(rule, servers, &mut judgements) {
            judgements[server].record(hit);
        }
    }
    let refusal = |(judgement, server): (&Judgement<'a>, &'a Observed)| {
        let refuses = |effect| judgement.hits.iter().find(move |hit| hit.rule.effect == effect);
        let hit = refuses(Effect::RequestRefused).filter(|_| refuses(Effect::ServerDropped).is_none())?;
        Some((server.name.as_str(), hit.rule))
    };
    let shared_refusal = judgements.iter().zip(servers).find_map(refusal);
    for judgement in &mut judgements {
        let is_refused = judgement.hits.iter().any(|hit| hit.rule.effect.status() == Status::Refused);
        judgement.refused_for = shared_refusal.filter(|_| !is_refused);
        let is_unsent = shared_refusal.is_some_and(|(_, rule)| rule.api.is_none());
        for tool in judgement.tools.iter_mut().filter(|_| is_refused || shared_refusal.is_some()) {
            (tool.status, tool.is_sent) = (Status::Refused, tool.is_sent && !is_unsent);
        }
    }
    judgements
}

/// The rule's hits, each with its server, on the tools that no earlier rule dropped. An API meets only what is sent.
fn apply<'a>(rule: &'a Rule, servers: &[Observed], judgements: &mut [Judgement<'a>]) -> Vec<(usize, Hit<'a>)> {
    let is_subject = |tool: &&mut Offered| {
        let is_met = if rule.api.is_some() { tool.is_sent } else { tool.status != Status::Dropped };
        is_met && rule.unless.as_ref().is_none_or(|at| tool.listed.pointer(at).is_none())
    };
    let mut tools: Vec<_> = judgements.iter_mut().flat_map(|it| &mut it.tools).filter(is_subject).collect();
    let mut found = match &rule.when {
        Some(condition) => condition.find(servers, &tools, &rule.skips),
        None => Vec::from_iter(tools.iter().enumerate().map(|(at, it)| Found {
            server: it.server,
            tool: Some(at),
            what: String::new(),
        })),
    };
    let positions: Vec<_> = tools.iter().map(|tool| tool.position).collect();
    if let Some(rewrite) = &rule.rewrite {
        let mut unchosen: Vec<_> = tools.drain(..).map(Some).collect();
        let mut chosen: Vec<_> = found.iter().filter_map(|found| unchosen[found.tool?].take()).collect();
        let mut differences = rewrite.apply(servers, &mut chosen).into_iter();
        // A rewrite that leaves a tool as it was has done nothing to it.
        found.retain(|found| found.tool.is_none() || differences.next() == Some(true));
    }
    let hit = |it: Found| (it.server, Hit { rule, tool: it.tool.map(|index| positions[index]), found: it.what });
    found.into_iter().map(hit).collect()
}

impl<'a> Judgement<'a> {
    fn begin(index: usize, server: &'a Observed) -> Self {
        let sizes = server.surface.tool_pages.iter().enumerate();
        let pages = sizes.flat_map(|(page, size)| std::iter::repeat_n(page, *size)).chain(std::iter::repeat(0));
        let listed = server.surface.tools.iter().zip(pages).enumerate();
        Self {
            tools: listed.map(|(at, (tool, page))| Offered::new(tool, index, at, page)).collect(),
            ..Self::default()
        }
    }

    fn record(&mut self, hit: Hit<'a>) {
        let status = hit.rule.effect.status();
        let own = match hit.tool {
            Some(position) if status != Status::Refused => &mut self.tools[position..=position],
            // An earlier hit of this rule has done all that there is to do.
            _ if self.hits.last().is_some_and(|last| std::ptr::eq(last.rule, hit.rule)) => &mut [],
            _ => &mut self.tools[..],
        };
        for tool in own {
            tool.is_sent &= status < Status::Dropped || hit.rule.api.is_some();
            if status != Status::Refused {
                tool.status = tool.status.max(status);
            }
        }
        self.hits.push(hit);
    }

    /// That of its worst-treated tool.
    pub fn status(&self) -> Status {
        self.tools.iter().map(|tool| tool.status).max().unwrap_or_default()
    }
}
