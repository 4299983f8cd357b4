//! What nearly every area needs.

pub(crate) use mcpgrill_core::Revision::{self, *};
pub(crate) use mcpgrill_core::check::*;
pub(crate) use mcpgrill_core::session::{Listing, Reply, Session};
pub(crate) use mcpgrill_core::transcript::{Message, Transcript};
pub(crate) use mcpgrill_core::{Transport, run};
pub(crate) use serde_json::{Value, json};

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const MISSING_CAPABILITY: i64 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;
