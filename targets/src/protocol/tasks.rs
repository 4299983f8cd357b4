//! The tasks of 2025-11-25.

use serde_json::Value;

use crate::call::Call;
use crate::rpc::Answer;

#[derive(Debug, Default)]
pub struct Settings {}

#[derive(Debug, Default)]
pub struct Tasks {}

/// Adds what the server offers in `revision` to the capabilities of its handshake.
pub fn declare(_settings: &Settings, _revision: &str, _capabilities: &mut Value) {}

/// Whether the request is about a task, or must be run as one.
pub fn concerns(_call: &Call) -> bool {
    false
}

pub async fn serve(call: &Call) -> Answer {
    super::routes::serve_feature(call).await
}
