//! The bounds on every wait and read.

use std::time::Duration;

use serde::Deserialize;
use smart_default::SmartDefault;

use super::duration;
use crate::BadInput;

pub(crate) const MIB: usize = 1 << 20;

#[derive(Debug, Clone, Copy, Deserialize, SmartDefault, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How long an answer may take.
    #[serde(deserialize_with = "duration")]
    #[default(Duration::from_secs(10))]
    pub timeout: Duration,
    /// How long a launched server may take to open its port or give its first answer.
    #[serde(deserialize_with = "duration")]
    #[default(Duration::from_secs(30))]
    pub startup_timeout: Duration,
    /// How long to keep listening for an unwanted answer once a later request has been answered.
    #[serde(deserialize_with = "duration")]
    #[default(Duration::from_millis(100))]
    pub grace: Duration,
    /// The largest line, event or body.
    #[default(32)]
    pub max_message_mib: usize,
    /// The most pages of one list.
    #[default(2500)]
    pub max_pages: usize,
}

impl Limits {
    pub fn max_message_bytes(&self) -> usize {
        self.max_message_mib.saturating_mul(MIB)
    }

    /// A limit of zero would be blamed on the server.
    pub(super) fn validate(&self) -> Result<(), BadInput> {
        let zeros = [
            ("timeout", self.timeout.is_zero()),
            ("startup_timeout", self.startup_timeout.is_zero()),
            ("max_message_mib", self.max_message_mib == 0),
            ("max_pages", self.max_pages == 0),
        ];
        match zeros.into_iter().find(|(_, is_zero)| *is_zero) {
            Some((key, _)) => Err(BadInput(format!("limits.{key} (--{}) must be above 0", key.replace('_', "-")))),
            None => Ok(()),
        }
    }
}
