//! How the server behaves. Profiles and faults change it before the server starts.

use serde_json::{Value, json};

use crate::orders::Tool;
use crate::protocol::{HANDSHAKE_REVISIONS, STATELESS, asking, tasks};
use crate::{orders, production, transport};

#[derive(Debug)]
pub struct Settings {
    /// Oldest first.
    pub revisions: Vec<&'static str>,
    /// What is declared, and so what is served.
    pub capabilities: Value,
    pub page_size: usize,
    pub tools: Vec<Tool>,
    pub stdio: transport::stdio::Settings,
    pub http: transport::http::Settings,
    pub asking: asking::Settings,
    pub tasks: tasks::Settings,
    pub production: production::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            revisions: [HANDSHAKE_REVISIONS, &[STATELESS]].concat(),
            capabilities: json!({
                "tools": {"listChanged": true},
                "resources": {"listChanged": true, "subscribe": true},
                "prompts": {"listChanged": true},
                "completions": {},
                "logging": {},
            }),
            page_size: 8,
            tools: orders::tools(),
            stdio: Default::default(),
            http: Default::default(),
            asking: Default::default(),
            tasks: Default::default(),
            production: Default::default(),
        }
    }
}

impl Settings {
    pub fn declares(&self, capability: &str) -> bool {
        self.capabilities.get(capability).is_some()
    }

    pub fn withdraw(&mut self, capability: &str) {
        self.capabilities.as_object_mut().map(|declared| declared.remove(capability));
    }

    pub fn handshake_revisions(&self) -> impl DoubleEndedIterator<Item = &'static str> {
        self.revisions.iter().copied().filter(|revision| *revision < STATELESS)
    }

    pub fn is_stateless_too(&self) -> bool {
        self.revisions.contains(&STATELESS)
    }

    /// Applies `change` to the tool called `name`.
    pub fn change_tool(&mut self, name: &str, change: impl Fn(&mut Tool)) {
        self.tools.iter_mut().filter(|tool| tool.name() == name).for_each(change);
    }
}
