//! Requests that are rendered once, so that a call only fills in its id and marker.

use mcpgrill_protocol::marker::PLACEHOLDER;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::{Revision, headers, meta};
use serde_json::{Value, json};

use crate::wire::text::header_lines;

/// As the value of `progressToken`, it stands for the id of the call.
pub(super) const OWN_ID: &str = "\0id";
const OWN_ID_IN_JSON: &str = r#""\u0000id""#;
/// As a member of the params, it stands for those of a scenario's step.
const STEP_PARAMS: &str = "\0step";
const STEP_PARAMS_IN_JSON: &str = r#""\u0000step":null"#;

/// A message that is ready to be sent.
#[derive(Debug, Clone, Default)]
pub(crate) struct Draft {
    /// The header lines that belong to this message, and not to its session.
    pub headers: Vec<u8>,
    pub body: Vec<u8>,
    /// It would do no harm if the server got it twice.
    pub only_reads: bool,
}

#[derive(Debug)]
pub(crate) struct Template {
    headers: Vec<Piece>,
    body: Vec<Piece>,
    is_marked: bool,
}

#[derive(Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Marker,
    Id,
    StepParams,
}

impl Draft {
    pub fn of(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::default() }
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
        let body = cut(&format!(r#"{{"jsonrpc":"2.0","id":{OWN_ID_IN_JSON},"method":"{method}","params":{params}}}"#));
        Self { headers: cut(&String::from_utf8_lossy(&header_text)), is_marked: body.contains(&Piece::Marker), body }
    }

    /// For a step whose params change, while its headers stay those of `example`. `more` is sent beside them.
    pub fn of_step(method: &str, example: Value, mut more: Value, revision: Revision, surface: &Surface) -> Self {
        more[STEP_PARAMS] = Value::Null;
        Self {
            headers: Self::new(method, example, revision, surface).headers,
            ..Self::new(method, more, revision, surface)
        }
    }

    pub fn is_marked(&self) -> bool {
        self.is_marked
    }

    /// Whether a header may hold the marker's place in base64, where it cannot be filled in.
    pub fn hides_marker(&self) -> bool {
        self.is_marked
            && self.headers.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains("=?base64?")))
    }

    pub fn fill(&self, id: u64, marker: &[u8], draft: &mut Draft) {
        self.fill_step(id, marker, draft, |_| {});
    }

    /// `write_params` appends a JSON object that has members.
    pub fn fill_step(&self, id: u64, marker: &[u8], draft: &mut Draft, write_params: impl Fn(&mut Vec<u8>)) {
        for (pieces, joined) in [(&self.headers, &mut draft.headers), (&self.body, &mut draft.body)] {
            joined.clear();
            for piece in pieces {
                match piece {
                    Piece::Text(text) => joined.extend_from_slice(text.as_bytes()),
                    Piece::Marker => joined.extend_from_slice(marker),
                    Piece::Id => joined.extend_from_slice(itoa::Buffer::new().format(id).as_bytes()),
                    Piece::StepParams => {
                        let start = joined.len();
                        write_params(joined);
                        joined.pop();
                        joined.remove(start);
                    }
                }
            }
        }
    }
}

fn cut(mut text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    loop {
        let holes =
            [(PLACEHOLDER, Piece::Marker), (OWN_ID_IN_JSON, Piece::Id), (STEP_PARAMS_IN_JSON, Piece::StepParams)];
        let found = holes.into_iter().filter_map(|(name, hole)| Some((text.split_once(name)?, hole)));
        let Some(((before, after), hole)) = found.min_by_key(|((before, _), _)| before.len()) else { break };
        pieces.extend([Piece::Text(before.to_owned()), hole]);
        text = after;
    }
    pieces.extend((!text.is_empty()).then(|| Piece::Text(text.to_owned())));
    pieces
}
