//! Every rule that mcpgrill knows, whether or not a check covers it.

use std::collections::BTreeMap;

use mcpgrill_core::BadInput;
use mcpgrill_core::check::{Check, Rule};
use mcpgrill_protocol::{Revision, Transport, text};
use mcpgrill_suites::production::NAMES_DISTINCT;
use mcpgrill_suites::unautomated::{UNAUTOMATED, Unautomated};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy)]
pub enum Entry {
    Checked(&'static Check),
    Unchecked(&'static Unautomated),
}

impl Entry {
    pub fn all() -> impl Iterator<Item = Self> {
        let checks = mcpgrill_suites::catalogue()
            .chain([&NAMES_DISTINCT])
            .chain(&*mcpgrill_suites::clients::CHECKS)
            .chain(mcpgrill_fuzz::CHECKS)
            .chain(mcpgrill_eval::CHECKS);
        #[cfg(feature = "load")]
        let checks = checks.chain(mcpgrill_load::CHECKS);
        checks.map(Self::Checked).chain(UNAUTOMATED.iter().map(Self::Unchecked))
    }

    /// The error for an id that no entry has, with the one that was most likely meant.
    pub fn unknown(id: &str) -> BadInput {
        let ids = || Self::all().map(Self::id);
        let by_name = ids().find(|known| known.split_once('/').is_some_and(|(_, name)| name == id));
        let advice = match by_name
            .or_else(|| text::nearest(id, ids()).filter(|near| id.contains('/') || near.starts_with(id)))
        {
            _ if Self::all().any(|entry| entry.area() == id) => format!("`mcpgrill list '{id}/*'` shows that area"),
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "`mcpgrill list` shows the ids".to_owned(),
        };
        BadInput(format!("there is no check `{id}`; {advice}"))
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Checked(check) => check.id,
            Self::Unchecked(rule) => rule.id,
        }
    }

    pub fn area(self) -> &'static str {
        self.id().split('/').next().unwrap_or_default()
    }

    pub fn to_json(self) -> Value {
        match self {
            Self::Checked(check) => {
                let levels: BTreeMap<_, _> = rules(check).map(|(revision, rule)| (revision, rule.stated)).collect();
                let fails_at: BTreeMap<_, _> = rules(check).map(|(revision, rule)| (revision, rule.level)).collect();
                let links: BTreeMap<_, _> = rules(check).filter_map(|(at, rule)| Some((at, rule.link?))).collect();
                json!({
                    "id": check.id,
                    "title": check.title,
                    "automated": true,
                    "revisions": levels.keys().collect::<Vec<_>>(),
                    "levels": levels,
                    "fails_at": fails_at,
                    "links": links,
                    "transports": check.transports,
                    "sends": check.sends,
                    "passes": check.passes,
                    "fix": check.fix,
                })
            }
            Self::Unchecked(rule) => json!({
                "id": rule.id,
                "title": rule.title,
                "automated": false,
                "revisions": Revision::ALL.iter().filter(|at| rule.revisions.contains(at)).collect::<Vec<_>>(),
                "reason": rule.reason,
            }),
        }
    }
}

fn rules(check: &Check) -> impl Iterator<Item = (Revision, Rule)> {
    Revision::ALL.into_iter().filter_map(|revision| Some((revision, check.rule_in(revision)?)))
}

/// Each run of revisions with one level, in words, and the rule as the newest of them states it.
pub fn spans(check: &Check) -> Vec<(String, Rule)> {
    let stated = Revision::ALL.map(|revision| (revision, check.rule_in(revision)));
    let level = |rule: &Option<Rule>| rule.as_ref().map(|rule| rule.level);
    let runs = stated.chunk_by(|(_, a), (_, b)| level(a) == level(b));
    runs.filter_map(|run| {
        let ((first, _), (last, rule)) = (run.first()?, run.last()?);
        Some((span(*first, *last), rule.clone()?))
    })
    .collect()
}

pub fn span(first: Revision, last: Revision) -> String {
    if first == last { first.to_string() } else { format!("{first} to {last}") }
}

pub fn transports(check: &Check) -> String {
    let names: Vec<_> = check.transports.iter().map(|transport| transport.as_str()).collect();
    if check.transports == Transport::ALL { "any".to_owned() } else { names.join(", ") }
}
