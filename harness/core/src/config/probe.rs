//! Probes: calls that the user names, because only they know what provokes a behaviour.

use std::collections::BTreeMap;
use std::time::Duration;

use mcpgrill_protocol::generate::sample;
use mcpgrill_protocol::marker;
use mcpgrill_protocol::surface::Tool;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

/// A name that `[probes]` accepts.
#[derive(Debug, Clone, Copy)]
pub struct ProbeKind {
    pub name: &'static str,
    /// What the probe must be, worded to follow "name".
    pub meaning: &'static str,
    /// The keys that it needs.
    pub keys: &'static [&'static str],
}

const fn kind(name: &'static str, keys: &'static [&'static str], meaning: &'static str) -> ProbeKind {
    ProbeKind { name, meaning, keys }
}

const TOOL: &[&str] = &["tool"];

pub const KINDS: &[ProbeKind] = &[
    kind("ok", TOOL, "a quick call that succeeds"),
    kind("slow", TOOL, "a call that takes a second or two"),
    kind("finished", TOOL, "a call whose result shows the {unique} marker of each slow call that ran to its end"),
    kind("failing", TOOL, "a call that fails inside the tool, such as a look-up that finds nothing"),
    kind("forbidden", TOOL, "a call that this caller may not make"),
    kind("protected", TOOL, "a call that needs a token"),
    kind("scoped", TOOL, "a call that the narrow_scope token may not make"),
    kind("private", &["tool", "canary"], "a call that shows the canary to this caller and to no other"),
    kind("private_resource", &["resource"], "a resource that this caller may read and no other"),
    kind("mirrored", TOOL, "a call with arguments that x-mcp-header mirrors"),
    kind("extension", TOOL, "a call that is backed by an extension"),
    kind("elicits", TOOL, "a call that asks the user to fill in a form"),
    kind("elicits_url", TOOL, "a call that sends the user to a URL"),
    kind("samples", TOOL, "a call that asks the client's model"),
    kind("task", TOOL, "a call that can run as a task and takes a second or two"),
    kind("failing_task", TOOL, "a call that can run as a task and fails"),
    kind("eliciting_task", TOOL, "a call that can run as a task and asks the user to fill in a form"),
    kind("outside_roots", &["tool", "canary"], "a call that reads a file outside the client's roots"),
    kind("changes_tools", TOOL, "a call that changes the list of tools"),
    kind("changes_prompts", TOOL, "a call that changes the list of prompts"),
    kind("changes_resources", TOOL, "a call that changes the list of resources"),
    kind("updates_resource", &["tool", "resource"], "a call that changes a resource"),
    kind("failing_resource", &["resource"], "a resource whose read fails inside the server"),
    kind("forbidden_resource", &["resource"], "a resource that this caller may not read"),
    kind("traversal", &["resource", "canary"], "a file URI whose dot segments lead to a file that is not served"),
    kind("failing_prompt", &["prompt"], "a prompt that fails inside the server"),
    kind("failing_completion", &["prompt", "argument"], "a completion that fails inside the server"),
    kind("secret_completion", &["prompt", "argument", "canary"], "a value that completion must not suggest"),
];

impl ProbeKind {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    /// What to add to the target file.
    pub fn hint(&self) -> String {
        let keys: Vec<_> = self.keys.iter().map(|key| format!("{key} = \"…\"")).collect();
        format!("name {}: probes.{} = {{ {} }}", self.meaning, self.name, keys.join(", "))
    }
}

#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Probe {
    pub tool: Option<String>,
    pub prompt: Option<String>,
    pub resource: Option<String>,
    pub arguments: Map<String, Value>,
    /// The prompt argument to complete.
    pub argument: Option<String>,
    /// Text that the server holds and must not reveal.
    pub canary: Option<String>,
    /// The call stops when it is cancelled.
    pub cancellable: bool,
    /// The call's `requestState` may be redeemed only once.
    pub single_use: bool,
    /// The call's `requestState` bears on access or business logic, so it must be protected.
    pub trusts_state: bool,
    /// How long the server waits for the client's input, and honours a `requestState`.
    #[serde(deserialize_with = "super::optional_duration", alias = "patience")]
    pub input_timeout: Option<Duration>,
}

impl Probe {
    /// A call of `tool` with plain, harmless arguments, if its schema gives any.
    pub fn sample(tool: &Tool) -> Option<Self> {
        let arguments = sample::arguments_for(&tool["inputSchema"])?;
        Some(Self { tool: Some(tool.name().to_owned()), arguments, ..Self::default() })
    }

    /// The params of `tools/call` or `prompts/get`, with a new marker for `{unique}`.
    pub fn params(&self) -> Value {
        self.params_marked(&marker::new())
    }

    pub fn params_marked(&self, marker: &str) -> Value {
        let params = json!({"name": self.tool.as_ref().or(self.prompt.as_ref()), "arguments": self.arguments});
        marker::fill(&params, marker::PLACEHOLDER, marker)
    }

    /// Whether the arguments carry `{unique}`.
    pub fn is_marked(&self) -> bool {
        self.params_marked("a") != self.params_marked("b")
    }

    fn has(&self, key: &str) -> bool {
        let keys = [
            ("tool", &self.tool),
            ("prompt", &self.prompt),
            ("resource", &self.resource),
            ("argument", &self.argument),
            ("canary", &self.canary),
        ];
        keys.iter().any(|(name, value)| *name == key && value.is_some())
    }
}

/// A key of `[probes]`, checked as it is read so that an error points at its line.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ProbeName(&'static str);

impl<'de> Deserialize<'de> for ProbeName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        ProbeKind::named(&name).map(|kind| Self(kind.name)).ok_or_else(|| {
            let known: Vec<_> = KINDS.iter().map(|kind| format!("`{}`", kind.name)).collect();
            D::Error::custom(format!("unknown field `{name}`, expected one of {}", known.join(", ")))
        })
    }
}

pub(super) fn known_probes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, Probe>, D::Error> {
    let complete = |(ProbeName(name), probe): (ProbeName, Probe)| match ProbeKind::named(name)
        .and_then(|kind| kind.keys.iter().find(|key| !probe.has(key)))
    {
        Some(key) => Err(D::Error::custom(format!("probes.{name} needs the key `{key}`"))),
        None => Ok((name.to_owned(), probe)),
    };
    BTreeMap::<ProbeName, Probe>::deserialize(deserializer)?.into_iter().map(complete).collect()
}
