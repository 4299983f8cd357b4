//! The handshake of the revisions up to 2025-11-25.

use serde_json::json;

use super::{server_info, tasks};
use crate::call::Call;
use crate::orders::INSTRUCTIONS;
use crate::rpc::{Answer, Error};

pub fn initialize(call: &Call) -> Answer {
    let settings = &call.server.settings;
    let asked = call.text("protocolVersion")?;
    let agreed = settings.handshake_revisions().find(|revision| *revision == asked);
    let revision = agreed.or(settings.handshake_revisions().next_back()).ok_or_else(Error::method_not_found)?;

    let mut state = call.peer.state();
    state.revision = Some(revision);
    state.capabilities = call.params()["capabilities"].clone();
    let mut capabilities = settings.capabilities.clone();
    tasks::declare(settings, revision, &mut capabilities);
    Ok(json!({
        "protocolVersion": revision,
        "capabilities": capabilities,
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    }))
}
