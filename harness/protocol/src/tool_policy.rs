//! Which tools may be called. Every command asks here; [`crate::harmless`] says with which values.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use crate::Globs;
use crate::surface::Tool;

/// The `[tools]` table of a target file.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolRules {
    pub allow: Globs,
    /// Beats `allow`, annotations, probes and workloads.
    pub deny: Globs,
}

/// Why a tool may or may not be called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Denied,
    /// It is marked read-only and closed-world, each time that it is listed.
    Harmless,
    Allowed,
    /// The server runs in the sandbox, where no tool can do harm.
    Sandboxed,
    /// A probe names it.
    Probed,
    /// Nothing says that it is safe to call.
    Unknown,
}

/// The user's rules, applied to one list of tools.
#[derive(Debug, Clone, Default)]
pub struct ToolPolicy {
    rules: ToolRules,
    probed: BTreeSet<String>,
    is_harmless: HashMap<String, bool>,
    is_sandboxed: bool,
}

impl ToolPolicy {
    pub fn new(rules: &ToolRules, probed: impl IntoIterator<Item = String>, tools: &[Tool]) -> Self {
        let mut is_harmless = HashMap::new();
        for tool in tools {
            *is_harmless.entry(tool.name().to_owned()).or_insert(true) &= tool.is_harmless();
        }
        Self { rules: rules.clone(), probed: probed.into_iter().collect(), is_harmless, is_sandboxed: false }
    }

    /// In the sandbox, every tool that is not denied may be called.
    pub fn sandboxed(self, is_sandboxed: bool) -> Self {
        Self { is_sandboxed, ..self }
    }

    pub fn access(&self, name: &str) -> Access {
        if self.rules.deny.matches(name) {
            Access::Denied
        } else if self.is_harmless.get(name) == Some(&true) {
            Access::Harmless
        } else if self.rules.allow.matches(name) {
            Access::Allowed
        } else if self.is_sandboxed {
            Access::Sandboxed
        } else if self.probed.contains(name) {
            Access::Probed
        } else {
            Access::Unknown
        }
    }

    /// Whether a call that the user wrote out, as in a probe or a workload, may be made.
    pub fn may_call_as_given(&self, name: &str) -> bool {
        self.access(name) != Access::Denied
    }

    /// Whether mcpgrill may pick the tool by itself, and make up its arguments.
    pub fn may_pick(&self, name: &str) -> bool {
        matches!(self.access(name), Access::Harmless | Access::Allowed | Access::Sandboxed)
    }

    /// Whether the fuzzer may vary its arguments. A probe is a seed for that.
    pub fn may_fuzz(&self, name: &str) -> bool {
        self.may_pick(name) || self.access(name) == Access::Probed
    }

    /// Those of `tools` that may be picked, and whose plain call looks quick.
    pub fn quick_tools<'a>(&self, tools: &'a [Tool]) -> impl Iterator<Item = &'a Tool> {
        let is_quick = |tool: &&Tool| !tool.seems_slow_by_default() && !tool.runs_only_as_task();
        tools.iter().filter(|tool| self.may_pick(tool.name())).filter(is_quick)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn denial_comes_first_and_every_listing_of_a_name_counts() {
        let tool =
            |name, reads| Tool(json!({"name": name, "annotations": {"readOnlyHint": reads, "openWorldHint": false}}));
        let names = ["read", "secret", "write", "probed", "twice", "twice"];
        let tools: Vec<_> =
            names.into_iter().zip([true, true, false, false, false, true]).map(|(n, r)| tool(n, r)).collect();
        let rules = serde_json::from_value(json!({"allow": ["write", "secret"], "deny": ["secret"]})).unwrap();
        let policy = ToolPolicy::new(&rules, ["probed".to_owned()], &tools);
        use Access::*;
        assert_eq!(names.map(|name| policy.access(name)), [Harmless, Denied, Allowed, Probed, Unknown, Unknown]);
        assert_eq!(Vec::from_iter(policy.quick_tools(&tools).map(Tool::name)), ["read", "write"]);
        let policy = policy.sandboxed(true);
        assert_eq!(names.map(|name| policy.may_pick(name)), [true, false, true, true, true, true]);
    }
}
