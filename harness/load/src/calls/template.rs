//! Requests that are rendered once, so that a call only fills in its id and marker.

use mcpgrill_protocol::marker::PLACEHOLDER;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::{Revision, headers, meta};
use serde_json::{Value, json};

use crate::wire::text::header_lines;

/// A message that is ready to be sent.
#[derive(Debug, Clone, Default)]
pub(crate) struct Draft {
    /// The header lines that belong to this message, and not to its session.
    pub headers: Vec<u8>,
    pub body: Vec<u8>,
}

/// Each text is cut where a marker goes.
#[derive(Debug)]
pub(crate) struct Template {
    headers: Vec<String>,
    /// All that follows the id.
    body: Vec<String>,
}

impl Draft {
    pub fn of(body: impl Into<Vec<u8>>) -> Self {
        Self { headers: Vec::new(), body: body.into() }
    }
}

impl Template {
    /// `params` is an object. A stateless request gets its `_meta` and mirrored headers here.
    pub fn new(method: &str, mut params: Value, revision: Revision, surface: &Surface) -> Self {
        let mut header_text = Vec::new();
        if revision.is_stateless() {
            for (key, value) in meta::per_request(revision, json!({})) {
                params["_meta"][key] = value;
            }
            header_text = header_lines(&headers::mirrored(&json!({"method": method, "params": params}), surface));
        }
        let cut = |text: &str| text.split(PLACEHOLDER).map(str::to_owned).collect();
        let body = cut(&format!(r#","method":"{method}","params":{params}}}"#));
        Self { headers: cut(&String::from_utf8_lossy(&header_text)), body }
    }

    pub fn is_marked(&self) -> bool {
        self.body.len() > 1
    }

    /// Whether a header may hold the marker's place in base64, where it cannot be filled in.
    pub fn hides_marker(&self) -> bool {
        self.is_marked() && self.headers.iter().any(|piece| piece.contains("=?base64?"))
    }

    pub fn fill(&self, id: u64, marker: &[u8], draft: &mut Draft) {
        draft.headers.clear();
        join(&self.headers, marker, &mut draft.headers);
        draft.body.clear();
        draft.body.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
        draft.body.extend_from_slice(itoa::Buffer::new().format(id).as_bytes());
        join(&self.body, marker, &mut draft.body);
    }
}

fn join(pieces: &[String], marker: &[u8], joined: &mut Vec<u8>) {
    for (index, piece) in pieces.iter().enumerate() {
        if index > 0 {
            joined.extend_from_slice(marker);
        }
        joined.extend_from_slice(piece.as_bytes());
    }
}
