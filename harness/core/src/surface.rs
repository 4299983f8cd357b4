//! What a server offers: its identity, capabilities, tools, prompts and resources.

use std::collections::HashSet;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::session::{Listing, Session};

/// Words in a tool's name or arguments which suggest that it waits on purpose.
const SLOW_WORDS: &[&str] = &["delay", "duration", "long-running", "long_running", "sleep", "slow", "wait"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surface {
    pub server: Value,
    pub capabilities: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub instructions: Value,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
    /// The lists that were too long to read to their end.
    #[serde(skip)]
    pub overlong: Vec<Listing>,
}

impl Surface {
    /// Lists all that an open session's server declares. A list that fails is left as far as it got.
    pub async fn survey(session: &Session) -> Self {
        let greeting = session.greeting();
        let result = greeting.as_ref().map_or(&Value::Null, |greeting| greeting.result());
        let server = result.get("serverInfo").unwrap_or(&result["_meta"][crate::session::meta::SERVER_INFO]);
        let mut surface = Self {
            server: server.clone(),
            capabilities: session.capabilities(),
            instructions: result["instructions"].clone(),
            ..Self::default()
        };
        surface.tools = surface.list(session, Listing::TOOLS).await.into_iter().map(Tool).collect();
        surface.prompts = surface.list(session, Listing::PROMPTS).await;
        surface.resources = surface.list(session, Listing::RESOURCES).await;
        surface.resource_templates = surface.list(session, Listing::TEMPLATES).await;
        surface
    }

    async fn list(&mut self, session: &Session, listing: Listing) -> Vec<Value> {
        if !self.declares(listing.capability) {
            return Vec::new();
        }
        let pages = session.list(listing).await;
        self.overlong.extend(pages.unfinished.then_some(listing));
        let mut seen = HashSet::new();
        pages.items().filter(|item| !pages.loops || seen.insert(&item[listing.key])).cloned().collect()
    }

    /// Whether the server declares a capability, given as a path such as `resources.subscribe`.
    pub fn declares(&self, path: &str) -> bool {
        declares(&self.capabilities, path)
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }
}

/// Whether `capabilities` holds something other than `null` or `false` at a dotted path.
pub fn declares(capabilities: &Value, path: &str) -> bool {
    !matches!(path.split('.').fold(capabilities, |value, key| &value[key]), Value::Null | Value::Bool(false))
}

/// A tool's definition as the server listed it, sound or not. It dereferences to its JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool(pub Value);

impl Tool {
    pub fn name(&self) -> &str {
        self["name"].as_str().unwrap_or_default()
    }

    /// Whether it says that it only reads, and only from the server's own world.
    pub fn is_harmless(&self) -> bool {
        self["annotations"]["readOnlyHint"] == true && self["annotations"]["openWorldHint"] == false
    }

    pub fn runs_only_as_task(&self) -> bool {
        self["execution"]["taskSupport"] == "required"
    }

    /// Whether it looks as if it waits on purpose, so that made-up arguments could stall a run.
    pub fn seems_slow(&self) -> bool {
        self.has_slow_word(|_, _| true)
    }

    /// As [`Self::seems_slow`], for a call that leaves out every optional argument.
    pub fn seems_slow_by_default(&self) -> bool {
        let required = self["inputSchema"]["required"].as_array().map_or(&[][..], Vec::as_slice);
        self.has_slow_word(|name, schema| {
            let default = &schema["default"];
            required.iter().any(|needed| needed == name) || default == true || default.as_f64().is_some_and(|n| n > 0.0)
        })
    }

    /// Looks at its name, and at those of the arguments for which `counts` holds.
    fn has_slow_word(&self, counts: impl Fn(&str, &Value) -> bool) -> bool {
        let arguments = self["inputSchema"]["properties"].as_object().into_iter().flatten();
        let counted = arguments.filter(|(name, schema)| counts(name, schema)).map(|(name, _)| name.as_str());
        let mut names = counted.chain([self.name()]).map(str::to_ascii_lowercase);
        names.any(|name| SLOW_WORDS.iter().any(|word| name.contains(word)))
    }

    /// A call with plain valid arguments, where the schema is simple enough to give them.
    pub fn sample_call(&self) -> Option<crate::target::Probe> {
        let Value::Object(arguments) = crate::sample::value_for(&self["inputSchema"])? else { return None };
        Some(crate::target::Probe { tool: Some(self.name().to_owned()), arguments, ..Default::default() })
    }
}

impl Deref for Tool {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_delay_that_is_left_out_slows_nothing_unless_it_has_a_default() {
        let tool = |delay, required| {
            Tool(json!({"name": "echo", "inputSchema": {"properties": {"delay_ms": delay}, "required": required}}))
        };
        let quick = tool(json!({"default": 0}), json!([]));
        assert!(quick.seems_slow() && !quick.seems_slow_by_default());
        assert!(tool(json!({"default": 500}), json!([])).seems_slow_by_default());
        assert!(tool(json!({}), json!(["delay_ms"])).seems_slow_by_default());
    }
}
