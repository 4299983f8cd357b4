//! The Model Context Protocol as every command of mcpgrill speaks it. Nothing here does I/O.

pub mod argument;
pub mod client;
pub mod error_text;
pub mod framing;
pub mod generate;
mod globs;
pub mod handshake;
pub mod harmless;
pub mod headers;
pub mod json;
pub mod jsonrpc;
pub mod listing;
pub mod marker;
pub mod meta;
pub mod rate_limit;
pub mod raw;
mod revision;
pub mod scenario;
pub mod schema;
pub mod surface;
pub mod text;
pub mod tokens;
pub mod tool_policy;
pub mod uri_template;
pub mod words;

pub use globs::{GlobError, Globs};
pub use revision::{Revision, Transport};
