//! Reads the envelope of a JSON-RPC message, and builds nothing of what it holds.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Unsuccessful, malformed};
use crate::client::Client;

/// Each member is JSON text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Message<'a> {
    Result {
        id: &'a str,
        result: &'a str,
    },
    /// Its id is missing where the server could not read the request.
    Error {
        id: Option<&'a str>,
        error: &'a str,
    },
    Request {
        id: &'a str,
        method: &'a str,
    },
    Notification,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

impl<'a> Deserialize<'a> for Message<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let Envelope { jsonrpc, id, method, result, error } = Envelope::deserialize(deserializer)?;
        let [jsonrpc, id, method, result, error] =
            [jsonrpc, id, method, result, error].map(|raw| raw.map(RawValue::get));
        match (id, method, result, error) {
            _ if jsonrpc != Some("\"2.0\"") => Err(D::Error::custom("`jsonrpc` is not \"2.0\"")),
            (Some(id), None, Some(result), None) => Ok(Self::Result { id, result }),
            (id, None, None, Some(error)) => Ok(Self::Error { id, error }),
            (Some(id), Some(method), ..) => Ok(Self::Request { id, method }),
            (None, Some(_), ..) => Ok(Self::Notification),
            _ => Err(D::Error::custom("a response needs an id, and either a result or an error")),
        }
    }
}

impl<'a> Message<'a> {
    /// The message in a line, event or body, or each message of a batch.
    pub fn read(bytes: &'a [u8]) -> Result<impl Iterator<Item = Self>, Unsuccessful> {
        let text = str::from_utf8(bytes).map_err(|_| malformed("not UTF-8"))?.trim_ascii_start();
        let read = match text.starts_with('[') {
            true => serde_json::from_str(text).map(|batch: Vec<Self>| (None, batch)),
            false => serde_json::from_str(text).map(|only| (Some(only), Vec::new())),
        };
        match read.map_err(|error| malformed(format_args!("not JSON-RPC ({error})")))? {
            (None, batch) if batch.is_empty() => Err(malformed("an empty batch")),
            (only, batch) => Ok(only.into_iter().chain(batch)),
        }
    }

    /// What would be the result, if `bytes` answer the call `id` in one of the two ways that SDKs write a response.
    /// Nothing of it has been read: they are that answer only if it proves to be one JSON value.
    pub fn likely_result(bytes: &'a [u8], id: &str) -> Option<&'a str> {
        let members = str::from_utf8(bytes).ok()?.strip_suffix('}')?;
        match members.strip_prefix(r#"{"jsonrpc":"2.0","id":"#) {
            Some(rest) => rest.strip_prefix(id)?.strip_prefix(r#","result":"#),
            None => members.strip_prefix(r#"{"result":"#)?.strip_suffix(id)?.strip_suffix(r#","jsonrpc":"2.0","id":"#),
        }
    }

    /// The id of the call that it answers, if mcpgrill could have sent that id.
    pub fn answers(&self) -> Option<u64> {
        let (Self::Result { id, .. } | Self::Error { id: Some(id), .. }) = self else { return None };
        id.parse().ok().or_else(|| crate::jsonrpc::whole_number(id.parse().ok()?)?.try_into().ok())
    }

    /// What a client with no capabilities answers, if this is a request.
    pub fn reply(&self) -> Option<Vec<u8>> {
        const LONGEST: usize = 1024;
        let Self::Request { id, method } = self else { return None };
        let read = |text: &str| (text.len() <= LONGEST).then(|| serde_json::from_str::<Value>(text).ok())?;
        let response = Client::default().respond(&json!({"id": read(id)?, "method": read(method)}))?;
        Some(response.to_string().into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::is_too_deep;

    fn with_result(result: &str) -> String {
        format!(r#"{{"result":{result}, "id": 7, "jsonrpc":"2.0"}}"#)
    }

    #[test]
    fn only_the_same_number_answers_a_call() {
        let answers = |text: &str| Message::read(text.as_bytes()).unwrap().last().unwrap().answers();
        assert_eq!(answers(&with_result(r#"{"id":8}"#)), Some(7));
        assert_eq!(answers(&format!(r#"[{{"jsonrpc":"2.0","method":"a"}},{}]"#, with_result("{}"))), Some(7));
        assert_eq!(answers(r#"{"jsonrpc":"2.0","id":"7","result":{}}"#), None);
        assert_eq!(answers(r#"{"jsonrpc":"2.0","id":7,"method":"ping"}"#), None);
    }

    #[test]
    fn a_likely_result_has_the_whole_id_and_all_that_follows_it() {
        let likely = |text: &'static str| Message::likely_result(text.as_bytes(), "7");
        assert_eq!(likely(r#"{"jsonrpc":"2.0","id":7,"result":{},"error":{}}"#), Some(r#"{},"error":{}"#));
        assert_eq!(likely(r#"{"result":{},"jsonrpc":"2.0","id":7}"#), Some("{}"));
        assert_eq!(likely(r#"{"jsonrpc":"2.0","id":77,"result":{}}"#), None);
        assert_eq!(likely(r#"{"result":{},"jsonrpc":"2.0","id":77}"#), None);
    }

    #[test]
    fn what_no_client_could_read_is_malformed() {
        let both = br#"{"jsonrpc":"2.0","id":1,"result":{},"error":{}}"#;
        for bytes in [both.as_slice(), b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"\xff\"}", b"{}", b"[]", b"<html>"] {
            assert!(matches!(Message::read(bytes), Err(Unsuccessful::Malformed(_))));
        }
    }

    #[test]
    fn a_message_of_any_depth_finds_its_call() {
        let deep = with_result(&("[".repeat(100_000) + &"]".repeat(100_000)));
        assert_eq!(Message::read(deep.as_bytes()).unwrap().last().unwrap().answers(), Some(7));
        assert!(is_too_deep(deep.as_bytes()));
        assert!(!is_too_deep(with_result(&format!(r#""\"{}""#, "[".repeat(300))).as_bytes()));
    }
}
