//! What the server sent.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use mcpgrill_protocol::framing::sse::EventFields;
use serde_json::Value;

use super::{Exchange, Request, Seq};

/// One line of stdout, one server-sent event, or one HTTP body.
#[derive(Debug)]
pub struct Frame {
    pub seq: Seq,
    pub at: Instant,
    pub bytes: Bytes,
    /// Invalid UTF-8 is read with replacement characters, so that it costs one finding and not every answer.
    pub json: Option<Value>,
    /// `json` holds only the upper levels of what was sent.
    pub(crate) is_too_deep: bool,
    pub event: Option<EventFields>,
    /// The exchange whose HTTP response carried it.
    pub stream: Option<Arc<Exchange>>,
    /// A client would expect JSON-RPC here. Not so for an empty or foreign event, or the body of an HTTP refusal.
    pub owes_message: bool,
}

/// One JSON-RPC message within a frame. It dereferences to its JSON.
#[derive(Debug, Clone)]
pub struct Message {
    pub frame: Arc<Frame>,
    pub(super) batch_index: Option<usize>,
    /// For a response, what it answers. Where the id is wrong or missing, this is inferred from the stream or order.
    pub request: Option<Request>,
    /// It was large, and only its outline is kept now that its request has had it.
    pub(super) is_abridged: bool,
}

impl Message {
    pub fn method(&self) -> Option<&str> {
        self["method"].as_str()
    }

    pub fn is_response(&self) -> bool {
        self.get("method").is_none() && ["id", "result", "error"].iter().any(|member| self.get(member).is_some())
    }

    /// Whether it is a request of the server's own.
    pub fn is_request(&self) -> bool {
        self.get("method").is_some() && self.get("id").is_some()
    }

    pub fn error_code(&self) -> Option<i64> {
        self["error"]["code"].as_i64()
    }

    pub fn answers(&self, method: &str) -> bool {
        self.request.as_ref().is_some_and(|request| request.method() == Some(method))
    }

    /// Whether it answers something that mcpgrill broke on purpose, or was cut down by mcpgrill itself.
    pub fn answers_broken(&self) -> bool {
        self.is_abridged
            || self.frame.is_too_deep
            || self.request.as_ref().is_some_and(|request| request.exchange.broken)
    }

    /// Whether it came with an HTTP error status.
    pub fn is_refusal(&self) -> bool {
        self.frame.stream.as_ref().is_some_and(|stream| stream.is_refused())
    }
}

impl Deref for Message {
    type Target = Value;

    fn deref(&self) -> &Value {
        let json = self.frame.json.as_ref().unwrap_or(&Value::Null);
        self.batch_index.map_or(json, |index| &json[index])
    }
}

/// The position of each object in a batch, or a lone `None` for an object on its own.
pub(super) fn batch_indices(json: &Value) -> impl Iterator<Item = Option<usize>> {
    let members = json.as_array().into_iter().flatten().enumerate();
    let in_batch = members.filter(|(_, member)| member.is_object()).map(|(index, _)| Some(index));
    in_batch.chain(json.is_object().then_some(None))
}
