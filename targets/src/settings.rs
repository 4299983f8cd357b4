//! How the server behaves. Profiles and faults change it before the server starts.

use serde_json::{Value, json};
use smart_default::SmartDefault;

use crate::orders::Tool;
use crate::protocol::{HANDSHAKE_REVISIONS, STATELESS, asking};
use crate::{orders, production, transport};

#[derive(Debug, SmartDefault)]
pub struct Settings {
    /// Oldest first.
    #[default([HANDSHAKE_REVISIONS, &[STATELESS]].concat())]
    pub revisions: Vec<&'static str>,
    /// What is declared, and so what is served.
    #[default(json!({
        "tools": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "prompts": {"listChanged": true},
        "completions": {},
        "logging": {},
    }))]
    pub capabilities: Value,
    #[default(8)]
    pub page_size: usize,
    #[default(orders::tools())]
    pub tools: Vec<Tool>,
    /// How much of a read from stdin completes the current message, if it does.
    #[default(transport::stdio::line_length)]
    pub frame_length: fn(&[u8]) -> Option<usize>,
    /// What it does once stdin has ended.
    #[default(|| ())]
    pub after_input: fn(),
    pub http: transport::http::Settings,
    pub asking: asking::Settings,
    #[default(true)]
    pub offers_tasks: bool,
    pub offers_task_extension: bool,
    pub production: production::Settings,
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
