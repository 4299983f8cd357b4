//! Reaching a URL: TCP, TLS and proxies.

mod endpoint;
mod fetch;
mod proxy;
mod tls;

pub use endpoint::{Endpoint, Socket};
pub use fetch::fetch;
use http::HeaderValue;
pub(crate) use tls::tls_advice;

pub(crate) const AGENT: HeaderValue = HeaderValue::from_static(concat!("mcpgrill/", env!("CARGO_PKG_VERSION")));
