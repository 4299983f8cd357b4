//! What a server offers: its identity, capabilities, tools, prompts and resources.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::listing::Listing;
use crate::words;

/// Words in a tool's name or arguments which suggest that it waits on purpose.
const SLOW_WORDS: &[&str] = &["await", "delay", "delayed", "duration", "sleep", "slow", "slowly", "wait"];
/// In a name that begins with one of these, such a word is what the tool looks up, as in `list_slow_queries`.
const READING_VERBS: &[&str] = &["count", "describe", "find", "get", "list", "lookup", "read", "search", "show"];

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
    /// The lists that failed, each with what it got.
    #[serde(skip)]
    pub failed: Vec<(Listing, String)>,
    /// How many tools each page of their list held.
    #[serde(skip)]
    pub tool_pages: Vec<usize>,
}

impl Surface {
    /// Whether the server declares a capability, given as a path such as `resources.subscribe`.
    pub fn declares(&self, path: &str) -> bool {
        declares(&self.capabilities, path)
    }

    /// The lists that the server declares.
    pub fn listings(&self) -> impl Iterator<Item = Listing> {
        Listing::ALL.into_iter().filter(|listing| self.declares(listing.capability))
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }
}

/// Whether `capabilities` holds something other than `null` or `false` at a dotted path. A name on it may hold dots.
pub fn declares(capabilities: &Value, path: &str) -> bool {
    let is_below = |(dot, _)| capabilities.get(&path[..dot]).is_some_and(|inner| declares(inner, &path[dot + 1..]));
    !matches!(capabilities[path], Value::Null | Value::Bool(false)) || path.match_indices('.').any(is_below)
}

/// A tool's definition as the server listed it, sound or not. It dereferences to its JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, derive_more::Deref)]
pub struct Tool(pub Value);

impl Tool {
    pub fn name(&self) -> &str {
        self["name"].as_str().unwrap_or_default()
    }

    /// Whether it says that it only reads, and only from the server's own world.
    pub fn is_harmless(&self) -> bool {
        self.is_read_only() && self["annotations"]["openWorldHint"] == false
    }

    pub fn is_read_only(&self) -> bool {
        self["annotations"]["readOnlyHint"] == true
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
        let own = Some(words::split(self.name()))
            .filter(|words| !words.first().is_some_and(|verb| READING_VERBS.contains(&&**verb)));
        counted.map(words::split).chain(own).any(|words| {
            words.iter().any(|word| SLOW_WORDS.contains(&&**word))
                || words.windows(2).any(|pair| pair == ["long", "running"])
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_whole_word_that_says_what_the_tool_does_makes_it_slow() {
        let seems_slow = |name| Tool(json!({"name": name})).seems_slow();
        assert!(["wait_for_job", "browserWait", "trigger-long-running-operation"].into_iter().all(seems_slow));
        assert!(!["join_waitlist", "list_slow_queries", "getSleepData", "kuwait"].into_iter().any(seems_slow));
    }

    #[test]
    fn a_capability_s_name_may_hold_dots() {
        let declared = json!({"extensions": {"com.example/a": {"on": true, "off": false}}});
        let has = |path| declares(&declared, path);
        assert!(["extensions", "extensions.com.example/a", "extensions.com.example/a.on"].into_iter().all(has));
        assert!(!["extensions.com", "extensions.com.example/a.off", "com.example/a"].into_iter().any(has));
    }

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
