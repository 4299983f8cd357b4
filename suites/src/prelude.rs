//! What nearly every area needs.

pub(crate) use std::time::Duration;

pub(crate) use futures_util::future::join_all;
pub(crate) use http::Method;
pub(crate) use mcpgrill_core::check::*;
pub(crate) use mcpgrill_core::config::Probe;
pub(crate) use mcpgrill_core::config::auth::TokenKind;
pub(crate) use mcpgrill_core::run;
pub(crate) use mcpgrill_core::session::{Call, Pending, Reply, Session};
pub(crate) use mcpgrill_core::transcript::{Exchange, Message, Request, Transcript};
pub(crate) use mcpgrill_protocol::Revision::*;
pub(crate) use mcpgrill_protocol::jsonrpc::*;
pub(crate) use mcpgrill_protocol::listing::Listing;
pub(crate) use mcpgrill_protocol::{Revision, Transport, marker, meta};
pub(crate) use serde_json::{Value, json};

/// A check of Streamable HTTP alone.
pub(crate) const STREAMABLE: Check = Check { transports: HTTP, ..CHECK };
