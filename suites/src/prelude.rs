//! What nearly every area needs.

pub(crate) use mcpgrill_core::check::*;
pub(crate) use mcpgrill_core::run;
pub(crate) use mcpgrill_core::session::{Reply, Session};
pub(crate) use mcpgrill_core::transcript::{Message, Transcript};
pub(crate) use mcpgrill_protocol::Revision::*;
pub(crate) use mcpgrill_protocol::jsonrpc::*;
pub(crate) use mcpgrill_protocol::listing::Listing;
pub(crate) use mcpgrill_protocol::{Revision, Transport};
pub(crate) use serde_json::{Value, json};
