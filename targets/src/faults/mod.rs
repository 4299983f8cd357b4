//! Faults and profiles: tables of ways to break one rule, and of other ways to conform.

mod flaw;
mod layer;
mod prelude;

mod batch;
mod behaviour;
mod caching;
mod cancel;
mod completion;
mod discover;
mod elicitation;
mod errors;
mod fuzz;
mod headers;
mod hostile;
mod http;
mod jsonrpc;
mod large;
mod lifecycle;
mod load;
mod logging;
mod meta;
mod mrtr;
mod pagination;
mod ping;
mod production;
mod progress;
mod prompts;
mod resources;
mod result;
mod robustness;
mod roots;
mod sampling;
mod sandboxed;
mod schema;
mod session;
mod sse;
mod stateless;
mod stdio;
mod subscriptions;
mod task_extension;
mod tasks;
mod tools;
mod versioning;

pub(crate) use flaw::Flaw;
pub(crate) use layer::Layer;

use crate::settings::Settings;

const FAULTS: &[&[Fault]] = &[
    jsonrpc::FAULTS,
    batch::FAULTS,
    lifecycle::FAULTS,
    ping::FAULTS,
    stdio::FAULTS,
    cancel::FAULTS,
    progress::FAULTS,
    robustness::FAULTS,
    sse::FAULTS,
    http::FAULTS,
    session::FAULTS,
    headers::FAULTS,
    discover::FAULTS,
    versioning::FAULTS,
    stateless::FAULTS,
    result::FAULTS,
    errors::FAULTS,
    subscriptions::FAULTS,
    caching::FAULTS,
    schema::FAULTS,
    meta::FAULTS,
    pagination::FAULTS,
    tools::FAULTS,
    resources::FAULTS,
    prompts::FAULTS,
    completion::FAULTS,
    logging::FAULTS,
    sampling::FAULTS,
    roots::FAULTS,
    elicitation::FAULTS,
    mrtr::FAULTS,
    tasks::FAULTS,
    behaviour::FAULTS,
    task_extension::FAULTS,
    sandboxed::FAULTS,
    fuzz::FAULTS,
    load::FAULTS,
    hostile::FAULTS,
];

const PROFILES: &[&[Profile]] = &[
    http::PROFILES,
    headers::PROFILES,
    versioning::PROFILES,
    errors::PROFILES,
    completion::PROFILES,
    sampling::PROFILES,
    elicitation::PROFILES,
    behaviour::PROFILES,
    task_extension::PROFILES,
    large::PROFILES,
    sandboxed::PROFILES,
    production::PROFILES,
];

/// A way to break one rule.
#[derive(Debug, Clone, Copy)]
pub struct Fault {
    /// The id of the check that it fails. A further fault for the same check adds `:variant`.
    pub id: &'static str,
    pub(crate) flaws: &'static [Flaw],
    /// The profiles under which the rule can be seen.
    pub profiles: &'static [&'static str],
    /// Other checks that it cannot help failing. A trailing `*` matches any rest.
    pub also: &'static [&'static str],
    /// The transports and revisions that show it, where that is not all which the check covers.
    pub only: &'static [&'static str],
}

/// Another conforming way to behave, for rules that no single server can show.
#[derive(Debug, Clone, Copy)]
pub struct Profile {
    pub name: &'static str,
    pub about: &'static str,
    pub(crate) apply: fn(&mut Settings),
    /// What it adds to the server's target file.
    pub(crate) target: &'static str,
}

impl Fault {
    const fn new(id: &'static str, flaws: &'static [Flaw]) -> Self {
        Self { id, flaws, profiles: &[], also: &[], only: &[] }
    }

    const fn under(self, profiles: &'static [&'static str]) -> Self {
        Self { profiles, ..self }
    }

    const fn also(self, also: &'static [&'static str]) -> Self {
        Self { also, ..self }
    }

    const fn only(self, only: &'static [&'static str]) -> Self {
        Self { only, ..self }
    }

    pub fn check_id(&self) -> &'static str {
        self.id.split_once(':').map_or(self.id, |(check, _variant)| check)
    }
}

pub fn faults() -> impl Iterator<Item = &'static Fault> {
    FAULTS.iter().chain(production::FAULTS).copied().flatten()
}

pub fn profiles() -> impl Iterator<Item = &'static Profile> {
    PROFILES.iter().copied().flatten()
}

/// The fault with this id, or else the first variant for the check with this id.
pub(crate) fn fault(id: &str) -> Result<&'static Fault, String> {
    let found = faults().find(|fault| fault.id == id).or_else(|| faults().find(|fault| fault.check_id() == id));
    found.ok_or_else(|| format!("there is no fault `{id}`; `mcpgrill list` shows the ids"))
}

/// The profiles called `names`, and then those that `fault` needs.
pub(crate) fn chosen<'a>(
    names: impl Iterator<Item = &'a str>,
    fault: Option<&Fault>,
) -> Result<Vec<&'static Profile>, String> {
    let mut names: Vec<_> = names.collect();
    names
        .extend(fault.iter().flat_map(|fault| fault.profiles).filter(|name| !names.contains(name)).collect::<Vec<_>>());
    let named = |name| profiles().find(|profile| profile.name == name).ok_or(format!("there is no profile `{name}`"));
    names.into_iter().map(named).collect()
}
