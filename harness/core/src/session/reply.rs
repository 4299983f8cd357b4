//! What came back for something that was sent: an answer, an HTTP refusal, or nothing.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_protocol::json::TOO_DEEP;
use mcpgrill_protocol::rate_limit::Refusal;
use serde_json::Value;

use crate::transcript::stalls::Stall;
use crate::transcript::{End, Exchange, Frame, Message};

#[derive(Debug, Clone)]
pub struct Reply {
    pub exchange: Arc<Exchange>,
    /// The JSON-RPC response.
    pub message: Option<Message>,
    /// The HTTP body, unless it was empty or an event stream.
    pub body: Option<Arc<Frame>>,
    /// How the pipe or the HTTP+SSE stream ended, if it has.
    pub closed: Option<End>,
    /// The wait, if it ran out.
    pub timed_out: Option<Duration>,
    /// A response came, but was too deep to read, so there is no `message`.
    pub is_too_deep: bool,
    /// The wait was cut short, since a request like this one had already waited out the time-out.
    pub stall: Option<Stall>,
}

impl Reply {
    /// `null` where there is no result.
    pub fn result(&self) -> &Value {
        self.message.as_ref().map_or(&Value::Null, |message| &message["result"])
    }

    /// `null` where there is no error.
    pub fn error(&self) -> &Value {
        self.message.as_ref().map_or(&Value::Null, |message| &message["error"])
    }

    pub fn refusal(&self) -> Refusal<'_> {
        Refusal { result: self.result(), error: self.error() }
    }

    pub fn is_result(&self) -> bool {
        !self.is_error() && self.message.as_ref().is_some_and(|message| message.get("result").is_some())
    }

    pub fn is_error(&self) -> bool {
        !self.error().is_null()
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error()["code"].as_i64()
    }

    /// A result with `isError: true`.
    pub fn is_tool_error(&self) -> bool {
        self.result()["isError"] == true
    }

    pub fn needs_input(&self) -> bool {
        self.result()["resultType"] == "input_required"
    }

    /// A result that reports no failure and asks for nothing more.
    pub fn is_success(&self) -> bool {
        self.is_result() && !self.is_tool_error() && !self.needs_input()
    }

    /// Turned down in any way: an HTTP error status, a JSON-RPC error, or `isError`.
    pub fn is_refusal(&self) -> bool {
        self.is_error() || self.is_tool_error() || self.status().is_some_and(|status| status >= 400)
    }

    /// Neither a response nor an HTTP error status came.
    pub fn is_silent(&self) -> bool {
        self.message.is_none() && !self.exchange.is_refused()
    }

    pub fn status(&self) -> Option<u16> {
        self.exchange.status()
    }

    /// An HTTP 4xx status.
    pub fn is_client_error(&self) -> bool {
        self.status().is_some_and(|status| (400..500).contains(&status))
    }

    /// A header of the HTTP response.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.exchange.head()?.header(name)
    }

    /// Whether `text` occurs anywhere in the response or body.
    pub fn mentions(&self, text: &str) -> bool {
        let mut frames = self.message.iter().map(|message| &message.frame).chain(&self.body);
        frames.any(|frame| memchr::memmem::find(&frame.bytes, text.as_bytes()).is_some())
    }

    /// Which limit of mcpgrill's kept the answer from being read, if one did.
    pub fn over_limit(&self) -> Option<&str> {
        if self.is_too_deep {
            return Some(TOO_DEEP);
        } else if self.stall == Some(Stall::Alike) {
            return Some("a request like it had waited out the time-out, so it was not waited for");
        }
        self.closed.iter().chain(self.exchange.end()).filter(|_| self.message.is_none()).find_map(|end| match end {
            End::OverLimit(limit) => Some(limit.as_str()),
            _ => None,
        })
    }

    fn describe_silence(&self) -> String {
        if let Some(limit) = self.over_limit() {
            return format!("no answer that could be read: {limit}");
        }
        match (self.closed.as_ref().or(self.exchange.end()), self.timed_out) {
            (Some(End::Unreachable(cause)), _) => format!("no connection ({cause})"),
            (Some(End::Broken(cause)), _) => format!("no answer: the connection broke ({cause})"),
            (Some(End::Finished), _) if self.closed.is_some() => "no answer: the server closed its output".to_owned(),
            _ if self.stall.is_some() => "no answer, as when it first waited out the time-out".to_owned(),
            // Rounded, so that a report does not vary with the time that a server took to start.
            (_, Some(waited)) if waited.as_secs() >= 5 => format!("no answer within {:.0}s", waited.as_secs_f64()),
            (_, Some(waited)) => format!("no answer within {waited:?}"),
            _ => "no answer".to_owned(),
        }
    }
}

/// A few words for a failure's "found".
impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answer = match &self.message {
            Some(_) if self.is_error() => format!("error {} {}", self.error()["code"], self.error()["message"]),
            Some(_) if self.is_tool_error() => "a result with isError".to_owned(),
            Some(_) if self.needs_input() => "an input_required result".to_owned(),
            Some(_) if self.is_result() => "a result".to_owned(),
            Some(_) => "a response with neither result nor error".to_owned(),
            None => self.describe_silence(),
        };
        let is_request = self.exchange.json.get("id").is_some();
        match self.status() {
            Some(status) if self.message.is_none() && (status >= 300 || !is_request) => write!(f, "HTTP {status}"),
            Some(status) if status >= 300 || self.message.is_none() => write!(f, "HTTP {status} with {answer}"),
            _ => f.write_str(&answer),
        }
    }
}
