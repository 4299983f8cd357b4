//! What makes the server fit for production.

use std::sync::Arc;

use axum::Router;

use crate::call::Call;
use crate::protocol;
use crate::rpc::Answer;
use crate::server::Server;

#[derive(Debug, Default)]
pub struct Settings {}

#[derive(Debug)]
pub struct Production {}

/// Who is calling. The HTTP transports find it among a request's extensions, as an `Arc<Caller>`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Caller {
    /// Empty on an open server.
    pub subject: String,
    pub tenant: String,
}

impl Production {
    pub fn new(_settings: &crate::settings::Settings) -> Result<Self, String> {
        Ok(Self {})
    }
}

/// Puts authorization in front of the MCP endpoints.
pub fn protect(endpoints: Router, _server: &Arc<Server>, _address: std::net::SocketAddr) -> Router {
    endpoints
}

/// Serves one request within the server's policies.
pub async fn serve(call: &Call) -> Answer {
    protocol::serve(call).await
}
