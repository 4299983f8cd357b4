//! Log messages, sent only to a client that asked for them.

use serde_json::{Value, json};

use super::meta;
use crate::call::Call;
use crate::rpc::{Answer, Error};

const LEVELS: &[&str] = &["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

pub fn severity(level: &Value) -> Result<usize, Error> {
    LEVELS.iter().position(|known| level == known).ok_or_else(|| Error::invalid_params("Unknown log level"))
}

pub fn set_level(call: &Call) -> Answer {
    call.peer.state().log_level = Some(severity(&call.params()["level"])?);
    Ok(json!({}))
}

impl Call {
    pub fn log(&self, level: &str, text: &str) {
        let wanted =
            if self.is_stateless() { severity(self.meta(meta::LOG_LEVEL)).ok() } else { self.peer.state().log_level };
        let is_wanted = wanted.is_some_and(|wanted| LEVELS[wanted..].contains(&level));
        if is_wanted && self.server.settings.declares("logging") {
            self.notify("notifications/message", json!({"level": level, "logger": "orders", "data": text}));
        }
    }
}
