//! Which tools a client really called.

use std::collections::BTreeSet;

use mcpgrill_protocol::schema;
use serde_json::json;

use super::Transcript;

impl Transcript {
    /// Adds each listed tool that got a sound call, with arguments that its schema does not rule out.
    pub fn add_called_tools(&self, called: &mut BTreeSet<String>) {
        for sent in self.requests().filter(|sent| sent.method() == Some("tools/call") && !sent.exchange.broken) {
            let name = sent["params"]["name"].as_str().filter(|name| !called.contains(*name));
            let Some(tool) = name.and_then(|name| self.surface.tool(name)) else { continue };
            let arguments = sent["params"].get("arguments").cloned().unwrap_or(json!({}));
            if schema::compile(&tool["inputSchema"]).ok().is_none_or(|schema| schema.is_valid(&arguments)) {
                called.insert(tool.name().to_owned());
            }
        }
    }
}
