//! The MCP headers of Streamable HTTP.

mod arguments;
mod standard;
mod version;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    version::BAD,
    version::ABSENT,
    version::MATCHES_BODY,
    standard::METHOD_REQUIRED,
    standard::METHOD_MATCHES_BODY,
    standard::NAME_REQUIRED,
    standard::NAME_MATCHES_BODY,
    standard::NAME_DECODED,
    standard::CASE_INSENSITIVE,
    arguments::MATCHES_BODY,
    arguments::REQUIRED,
    arguments::ABSENT_OK,
    arguments::DECODED,
    arguments::INVALID_CHARACTERS,
    arguments::INTEGERS_NUMERIC,
];

const VALUE_ENCODING: &str = "basic/transports/streamable-http#value-encoding";

const VALIDATION: Check = Check {
    clauses: &[must(V2026_07_28, "basic/transports/streamable-http#server-validation")],
    passes: "HTTP 400 with error -32020.",
    ..STREAMABLE
};

fn expect_mismatch(reply: &Reply) -> Verdict {
    let is_mismatch = reply.status() == Some(400) && reply.error_code() == Some(HEADER_MISMATCH);
    reply.expect(is_mismatch, "HTTP 400 with error -32020")
}

/// Passes on any answer that shows the headers were accepted.
fn expect_no_mismatch(reply: &Reply) -> Verdict {
    let is_mismatch = reply.error_code().map_or(reply.status() == Some(400), |code| code == HEADER_MISMATCH);
    reply.expect(!is_mismatch, "any answer but a header mismatch")?;
    reply.message.as_ref().map(drop).ok_or_else(|| Stop::untested(format!("the request got {reply}")))
}
