//! Which function serves which method.

use serde_json::json;

use super::{handshake, logging, pages, stateless, subscriptions, task_extension, tasks};
use crate::call::Call;
use crate::orders::{completion, prompts, resources, tool};
use crate::rpc::{Answer, Error};

/// Answers a well-formed request.
pub async fn serve(call: &Call) -> Answer {
    if call.params().is_array() || call.params().get("_meta").is_some_and(|meta| !meta.is_object()) {
        return Err(Error::invalid_params("params and its _meta must be objects"));
    }
    if call.is_stateless() { serve_stateless(call).await } else { serve_after_handshake(call).await }
}

async fn serve_after_handshake(call: &Call) -> Answer {
    let declares = |capability| call.server.settings.declares(capability);
    match call.method() {
        "initialize" => handshake::initialize(call),
        "ping" => Ok(json!({})),
        "logging/setLevel" if declares("logging") => logging::set_level(call),
        "resources/subscribe" if declares("resources") => subscriptions::subscribe(call),
        "resources/unsubscribe" if declares("resources") => subscriptions::unsubscribe(call),
        _ if tasks::concerns(call) => tasks::serve(call).await,
        _ => serve_feature(call).await,
    }
}

async fn serve_stateless(call: &Call) -> Answer {
    stateless::admit(call)?;
    let result = match call.method() {
        "server/discover" => Ok(stateless::discover(call)),
        _ if task_extension::concerns(call) => task_extension::serve(call).await,
        "subscriptions/listen" => subscriptions::listen(call).await,
        _ => serve_feature(call).await,
    };
    result.map(|result| stateless::complete(call, result))
}

/// The methods that every revision has.
pub async fn serve_feature(call: &Call) -> Answer {
    let declares = |capability| call.server.settings.declares(capability);
    match call.method() {
        "tools/list" if declares("tools") => pages::page(call, "tools", tool::list(call)),
        "tools/call" if declares("tools") => tool::call(call).await,
        "resources/list" if declares("resources") => pages::page(call, "resources", resources::list(call)),
        "resources/templates/list" if declares("resources") => {
            pages::page(call, "resourceTemplates", resources::templates())
        }
        "resources/read" if declares("resources") => resources::read(call),
        "prompts/list" if declares("prompts") => pages::page(call, "prompts", prompts::list(call)),
        "prompts/get" if declares("prompts") => prompts::get(call),
        "completion/complete" if declares("completions") => completion::complete(call),
        _ => Err(Error::method_not_found()),
    }
}
