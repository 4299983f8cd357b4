//! Reads the envelope of a JSON-RPC message, and builds nothing of what it holds.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Failure, Kind};

/// As deep as serde_json, and so the rest of mcpgrill, reads.
pub(super) const DEEPEST: usize = 127;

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

impl<'a> Message<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Failure> {
        let malformed = |problem: &dyn std::fmt::Display| Kind::Malformed.quoting(problem, bytes);
        let text = str::from_utf8(bytes).map_err(|_| malformed(&"not UTF-8"))?.trim_ascii_start();
        // 2025-03-26 lets a server put its answer in a batch.
        let envelope = match text.starts_with('[') {
            true => serde_json::from_str(text).map(|[only]: [Envelope; 1]| only),
            false => serde_json::from_str(text),
        };
        let Envelope { jsonrpc, id, method, result, error } =
            envelope.map_err(|error| malformed(&format_args!("not JSON-RPC ({error})")))?;
        let [jsonrpc, id, method, result, error] =
            [jsonrpc, id, method, result, error].map(|raw| raw.map(RawValue::get));
        match (id, method, result, error) {
            _ if jsonrpc != Some("\"2.0\"") => Err(malformed(&"not JSON-RPC 2.0")),
            (Some(id), None, Some(result), None) => Ok(Self::Result { id, result }),
            (id, None, None, Some(error)) => Ok(Self::Error { id, error }),
            (Some(id), Some(method), ..) => Ok(Self::Request { id, method }),
            (None, Some(_), ..) => Ok(Self::Notification),
            _ => Err(malformed(&"a response needs an id, and either a result or an error")),
        }
    }

    /// The id of the call that it answers, if mcpgrill could have sent that id.
    pub fn answers(&self) -> Option<u64> {
        let (Self::Result { id, .. } | Self::Error { id: Some(id), .. }) = self else { return None };
        id.strip_suffix(".0").unwrap_or(id).parse().ok()
    }

    /// What a client with no capabilities answers, if this is a request.
    pub(crate) fn reply(&self) -> Option<Vec<u8>> {
        const LONGEST_ID: usize = 1024;

        let outcome = match self {
            Self::Request { method: "\"ping\"", .. } => r#""result":{}"#,
            _ => r#""error":{"code":-32601,"message":"Method not found"}"#,
        };
        let Self::Request { id, .. } = self else { return None };
        (id.len() <= LONGEST_ID).then(|| format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#).into_bytes())
    }
}

/// serde_json sets no limit on what it merely skips.
pub(super) fn is_too_deep(json: &[u8]) -> bool {
    if json.len() <= 2 * DEEPEST || memchr::memchr2_iter(b'[', b'{', json).nth(DEEPEST).is_none() {
        return false;
    }
    let (mut depth, mut is_in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next().filter(|_| depth <= DEEPEST) {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > DEEPEST
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_result(result: &str) -> String {
        format!(r#"{{"result":{result}, "id": 7, "jsonrpc":"2.0"}}"#)
    }

    #[test]
    fn only_the_same_number_answers_a_call() {
        let answers = |text: &str| Message::read(text.as_bytes()).unwrap().answers();
        assert_eq!(answers(&with_result(r#"{"id":8}"#)), Some(7));
        assert_eq!(answers(&format!("[{}]", with_result("{}"))), Some(7));
        assert_eq!(answers(r#"{"jsonrpc":"2.0","id":"7","result":{}}"#), None);
        assert_eq!(answers(r#"{"jsonrpc":"2.0","id":7,"method":"ping"}"#), None);
    }

    #[test]
    fn what_no_client_could_read_is_malformed() {
        let both = br#"{"jsonrpc":"2.0","id":1,"result":{},"error":{}}"#;
        for bytes in [both.as_slice(), b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"\xff\"}", b"{}", b"<html>"] {
            assert_eq!(Message::read(bytes).unwrap_err().kind, Kind::Malformed);
        }
    }

    #[test]
    fn a_message_of_any_depth_finds_its_call() {
        let deep = with_result(&("[".repeat(100_000) + &"]".repeat(100_000)));
        assert_eq!(Message::read(deep.as_bytes()).unwrap().answers(), Some(7));
        assert!(is_too_deep(deep.as_bytes()));
        assert!(!is_too_deep(with_result(&format!(r#""\"{}""#, "[".repeat(300))).as_bytes()));
    }
}
