//! A tool on its way from the server to the model.

use std::borrow::Cow;

use mcpgrill_protocol::surface::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Gravest last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Works,
    /// The model gets less of its schema or description, or an argument does not get back to the server.
    Changed,
    Dropped,
    /// The client or its model's API turns down the whole server or request.
    Refused,
}

#[derive(Debug, Clone)]
pub struct Offered<'a> {
    pub listed: &'a Tool,
    pub name: Cow<'a, str>,
    pub description: Cow<'a, str>,
    pub schema: Cow<'a, Value>,
    pub status: Status,
    /// The client puts it into its request, whatever the model's API then says.
    pub is_sent: bool,
    /// Which of the judged servers lists it, where in its list, and on which page. All count from 0.
    pub(crate) server: usize,
    pub(crate) position: usize,
    pub(crate) page: usize,
}

impl<'a> Offered<'a> {
    pub(crate) fn new(listed: &'a Tool, server: usize, position: usize, page: usize) -> Self {
        Self {
            listed,
            name: listed.name().into(),
            description: listed["description"].as_str().unwrap_or_default().into(),
            schema: Cow::Borrowed(&listed["inputSchema"]),
            status: Status::Works,
            is_sent: true,
            server,
            position,
            page,
        }
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten()
    }
}
