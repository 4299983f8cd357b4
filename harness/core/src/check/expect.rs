//! What checks expect of a reply.

use serde_json::Value;

use super::{Stop, Verdict};
use crate::session::Reply;

impl Reply {
    /// A failure that shows this exchange. A reply that a limit cut short proves nothing, and is untested.
    pub fn fail(&self, expected: impl Into<String>) -> Stop {
        self.fail_finding(expected, self.to_string())
    }

    /// As [`Self::fail`], in the check's own words for what was found.
    pub fn fail_finding(&self, expected: impl Into<String>, found: impl Into<String>) -> Stop {
        match self.over_limit() {
            Some(limit) => Stop::untested(limit),
            None if self.is_throttled() => Stop::untested("the server's rate limit kept refusing the request"),
            None => Stop::fail(expected, found).showing(self),
        }
    }

    pub fn expect(&self, holds: bool, expected: impl Into<String>) -> Verdict {
        if holds { Ok(()) } else { Err(self.fail(expected)) }
    }

    pub fn expect_result(&self) -> Result<&Value, Stop> {
        self.expect(self.is_result(), "a result").map(|()| self.result())
    }

    /// A result or an error.
    pub fn expect_answer(&self) -> Verdict {
        self.expect(self.message.is_some() && !self.is_throttled(), "a response")
    }

    pub fn expect_error(&self, code: i64) -> Verdict {
        self.expect(self.error_code() == Some(code), format!("error {code}"))
    }

    pub fn expect_any_error(&self) -> Verdict {
        self.expect(self.is_error() && !self.is_throttled(), "a JSON-RPC error")
    }

    pub fn expect_refusal(&self) -> Verdict {
        self.expect(self.is_refusal() && !self.is_throttled(), "a refusal")
    }

    pub fn expect_status(&self, status: u16) -> Verdict {
        let found = self.status().map_or_else(|| self.to_string(), |status| format!("HTTP {status}"));
        if self.status() == Some(status) { Ok(()) } else { Err(self.fail_finding(format!("HTTP {status}"), found)) }
    }

    /// The result of a step that only prepares for the real one. Without it the check is untested, not failed.
    pub fn precondition(&self) -> Result<&Value, Stop> {
        let step = self.exchange.json["method"].as_str().unwrap_or("the first request");
        if self.is_success() { Ok(self.result()) } else { Err(Stop::untested(format!("{step} got {self}"))) }
    }
}
