//! Completing order ids in prompts and resource templates.

use serde_json::json;

use super::{prompts, resources};
use crate::call::Call;
use crate::rpc::{Answer, Error};

const MOST_VALUES: usize = 100;

pub fn complete(call: &Call) -> Answer {
    let (reference, argument) = (&call.params()["ref"], &call.params()["argument"]);
    let is_known = match reference["type"].as_str() {
        Some("ref/prompt") if reference["name"] == prompts::OF_THE_ARCHIVE => return Err(resources::archive_offline()),
        Some("ref/prompt") => prompts::list(call).iter().any(|prompt| prompt["name"] == reference["name"]),
        Some("ref/resource") => resources::templates().iter().any(|known| known["uriTemplate"] == reference["uri"]),
        _ => false,
    };
    let (true, Some(name), Some(start)) = (is_known, argument["name"].as_str(), argument["value"].as_str()) else {
        return Err(Error::invalid_params("ref must name a prompt or template, and argument a name and value"));
    };
    let ids: Vec<_> = call.server.orders.store.with(&call.caller.tenant, |orders| {
        orders.iter().map(|order| order.id.clone()).filter(|id| name == "id" && id.starts_with(start)).collect()
    });
    let values = &ids[..ids.len().min(MOST_VALUES)];
    Ok(json!({"completion": {"values": values, "total": ids.len(), "hasMore": ids.len() > MOST_VALUES}}))
}
