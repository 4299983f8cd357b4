//! What mcpgrill sent, and the HTTP response that it opened.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use http::{HeaderMap, Method};
use mcpgrill_protocol::framing::TooLarge;
use mcpgrill_protocol::headers;
use serde_json::Value;
use url::Url;

use super::Seq;

/// One write to stdin, or one HTTP request.
#[derive(Debug)]
pub struct Exchange {
    pub seq: Seq,
    pub at: Instant,
    pub bytes: Bytes,
    /// `null` where `bytes` is not JSON.
    pub json: Value,
    pub http: Option<HttpRequest>,
    /// It breaks a client's duty on purpose, so monitors must not blame the server for a strange answer.
    pub broken: bool,
    /// The id of the check that sent it; empty for mcpgrill's own traffic.
    pub author: &'static str,
    pub(crate) head: OnceLock<Head>,
    pub(crate) end: OnceLock<(End, Instant)>,
}

impl Exchange {
    pub fn head(&self) -> Option<&Head> {
        self.head.get()
    }

    pub fn status(&self) -> Option<u16> {
        self.head().map(|head| head.status)
    }

    /// Whether HTTP itself turned the request away.
    pub fn is_refused(&self) -> bool {
        self.status().is_some_and(|status| status >= 300)
    }

    /// How the HTTP response ended, once it has.
    pub fn end(&self) -> Option<&End> {
        self.end.get().map(|(end, _)| end)
    }

    pub fn ended_at(&self) -> Option<Instant> {
        self.end.get().map(|(_, at)| *at)
    }

    pub fn uses(&self, method: &Method) -> bool {
        self.http.as_ref().is_some_and(|http| http.method == method)
    }

    /// A header of the request.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.http.as_ref()?.headers.get(name)?.to_str().ok()
    }
}

#[derive(Debug, Clone)]
pub struct HttpRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
}

/// The status and headers of an HTTP response.
#[derive(Debug, Clone)]
pub struct Head {
    pub status: u16,
    pub headers: HeaderMap,
}

impl Head {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The content type in lower case, without its parameters.
    pub fn media_type(&self) -> Option<String> {
        Some(self.header("content-type")?.split(';').next()?.trim().to_ascii_lowercase())
    }

    pub fn is_event_stream(&self) -> bool {
        self.headers.get("content-type").is_some_and(|value| headers::is_event_stream(value.as_bytes()))
    }
}

/// How a response body or a pipe ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    /// The server ended it properly.
    Finished,
    /// mcpgrill hung up.
    Dropped,
    /// No connection could be made.
    Unreachable(String),
    /// The connection failed part-way.
    Broken(String),
    /// The server sent more than mcpgrill keeps.
    OverLimit(String),
}

impl From<TooLarge> for End {
    fn from(error: TooLarge) -> Self {
        Self::OverLimit(error.to_string())
    }
}

/// One JSON-RPC message within an exchange. It dereferences to its JSON.
#[derive(Debug, Clone)]
pub struct Request {
    pub exchange: Arc<Exchange>,
    batch_index: Option<usize>,
}

impl Request {
    /// The exchange taken as one message, whatever it holds.
    pub(super) fn whole(exchange: &Arc<Exchange>) -> Self {
        Self { exchange: Arc::clone(exchange), batch_index: None }
    }

    pub(super) fn all_in(exchange: &Arc<Exchange>) -> impl Iterator<Item = Self> {
        let members = super::message::batch_indices(&exchange.json);
        let all = members.map(|batch_index| Self { exchange: Arc::clone(exchange), batch_index });
        all.filter(|request| request.get("method").is_some() || request.exchange.broken)
    }

    pub fn method(&self) -> Option<&str> {
        self["method"].as_str()
    }

    /// A member of `params._meta`, or `null`.
    pub fn meta(&self, key: &str) -> &Value {
        &self["params"]["_meta"][key]
    }
}

impl Deref for Request {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.batch_index.map_or(&self.exchange.json, |index| &self.exchange.json[index])
    }
}
