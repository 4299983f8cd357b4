//! One request or notification, while it is being handled.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::peer::{Outbox, Peer};
use crate::production::Caller;
use crate::protocol::{STATELESS, meta};
use crate::rpc::{Answer, Error};
use crate::server::Server;
use crate::{protocol, rpc};

#[derive(Debug, Clone)]
pub struct Call {
    pub message: Value,
    pub server: Arc<Server>,
    pub peer: Arc<Peer>,
    pub caller: Arc<Caller>,
    /// Where its response goes, and whatever is sent on the way.
    pub outbox: Outbox,
}

impl Call {
    pub fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    pub fn id(&self) -> &Value {
        &self.message["id"]
    }

    pub fn params(&self) -> &Value {
        &self.message["params"]
    }

    /// The arguments of a tool or prompt.
    pub fn arguments(&self) -> &Value {
        &self.params()["arguments"]
    }

    pub fn meta(&self, key: &str) -> &Value {
        &self.params()["_meta"][key]
    }

    /// A member of `params` that must be a string.
    pub fn text(&self, member: &str) -> Result<&str, Error> {
        self.params()[member].as_str().ok_or_else(|| Error::invalid_params(format!("{member} must be a string")))
    }

    /// Whether it calls the tool `name`.
    pub fn calls(&self, name: &str) -> bool {
        self.method() == "tools/call" && self.params()["name"] == name
    }

    /// Whether it is to be served without a handshake. A server of both kinds tells by the version in `_meta`.
    pub fn is_stateless(&self) -> bool {
        let settings = &self.server.settings;
        let has_no_other_kind = || settings.handshake_revisions().next().is_none();
        settings.is_stateless_too() && (!self.meta(meta::PROTOCOL_VERSION).is_null() || has_no_other_kind())
    }

    /// Revisions are dates, so they compare as text.
    pub fn revision(&self) -> &'static str {
        if self.is_stateless() { STATELESS } else { self.peer.state().revision.unwrap_or(protocol::ASSUMED) }
    }

    pub fn client_capabilities(&self) -> Value {
        if self.is_stateless() {
            self.meta(meta::CLIENT_CAPABILITIES).clone()
        } else {
            self.peer.state().capabilities.clone()
        }
    }

    /// Sends a notification that belongs to this request.
    pub fn notify(&self, method: &str, params: Value) {
        self.outbox.send(rpc::notification(method, params));
    }

    /// Reports progress, if the request asked for it.
    pub fn progress(&self, progress: u64, total: u64) {
        let token = self.meta("progressToken");
        if token.is_string() || token.is_i64() {
            self.notify(
                "notifications/progress",
                json!({"progressToken": token, "progress": progress, "total": total}),
            );
        }
    }

    /// The response that gives `answer`.
    pub fn response(&self, answer: Answer) -> Value {
        rpc::response(self.id(), answer)
    }
}
