//! What a run saw of one server, as far as it matters to a client.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_protocol::Transport;
use mcpgrill_protocol::json::any_within;
use mcpgrill_protocol::surface::Surface;
use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Observed {
    /// What a client's configuration calls the server.
    pub name: String,
    /// With the tools in the order in which they were listed.
    pub surface: Arc<Surface>,
    pub transport: Transport,
    /// The path of the server's URL.
    pub path: String,
    pub is_on_loopback: bool,
    /// The shortest wait for the first answer, which on stdio includes the launch.
    pub start: Option<Duration>,
    /// The ordinary calls that succeeded, by tool.
    pub calls: HashMap<String, Vec<Call>>,
    pub sign_in: SignIn,
    /// Nothing cut the observation short.
    pub is_complete: bool,
}

#[derive(Debug, Clone)]
pub enum SignIn {
    Open,
    /// The server wants credentials, and offers no OAuth.
    Key,
    /// With the authorization server's metadata.
    OAuth(Value),
    /// With what would tell.
    Unknown(String),
}

/// The size and form of a result. Lengths are in UTF-16 units, as most clients count.
#[derive(Debug, Clone)]
pub struct Call {
    pub took: Duration,
    /// The length of each text block.
    pub texts: Vec<usize>,
    pub block_types: Vec<String>,
    /// The length of `structuredContent` as JSON.
    pub structured: Option<usize>,
    /// A text block says something that `structuredContent` does not.
    pub text_says_more: bool,
}

impl Observed {
    /// Without a `name`, the server goes by the one that it gives itself.
    pub fn new(name: Option<&str>, surface: Arc<Surface>, transport: Transport) -> Self {
        let name = name.or(surface.server["name"].as_str()).unwrap_or("server").to_owned();
        let (path, is_on_loopback, start, calls) = Default::default();
        Self { name, surface, transport, path, is_on_loopback, start, calls, sign_in: SignIn::Open, is_complete: false }
    }
}

impl Call {
    pub fn new(took: Duration, result: &Value) -> Self {
        let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
        let texts = || blocks.iter().filter_map(|block| block.get("resource").unwrap_or(block)["text"].as_str());
        let structured = result.get("structuredContent").filter(|content| !content.is_null());
        let repeats = |content: &Value, text: &str| {
            let parsed = serde_json::from_str::<Value>(text).ok();
            text.trim().is_empty() || any_within(content, &|part| part == text || Some(part) == parsed.as_ref())
        };
        Self {
            took,
            texts: texts().map(length).collect(),
            block_types: blocks.iter().map(|block| block_type(block).to_owned()).collect(),
            structured: structured.map(|content| length(&content.to_string())),
            text_says_more: structured.is_some_and(|content| !texts().all(|text| repeats(content, text))),
        }
    }
}

/// Clients take a link to an image for an image.
fn block_type(block: &Value) -> &str {
    match (block["type"].as_str().unwrap_or("untyped"), block["mimeType"].as_str()) {
        ("resource_link", Some(media_type)) if media_type.starts_with("image/") => "image",
        (other, _) => other,
    }
}

pub(crate) fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}
