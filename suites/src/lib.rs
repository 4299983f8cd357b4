//! The checks of mcpgrill: a module for each area of the specification, and the message schemas.

mod asking;
mod batch;
mod behaviour;
mod caching;
mod calls;
mod cancel;
pub mod causes;
pub mod clients;
mod completion;
mod content;
mod discover;
mod elicitation;
mod errors;
mod flawed_request;
mod headers;
mod http;
mod jsonrpc;
pub mod leaks;
mod lifecycle;
mod lists;
mod logging;
pub mod message_schemas;
mod meta;
mod mrtr;
mod pagination;
mod ping;
mod prelude;
pub mod production;
mod progress;
mod prompts;
mod resources;
mod result;
mod robustness;
mod roots;
mod sampling;
mod sandboxed;
mod schema;
pub mod sdk;
mod session;
mod sse;
mod stateless;
mod stdio;
mod subscriptions;
mod task_extension;
mod tasks;
mod tools;
pub mod unautomated;
mod versioning;

use mcpgrill_core::check::Check;

const AREAS: &[&[Check]] = &[
    jsonrpc::CHECKS,
    batch::CHECKS,
    lifecycle::CHECKS,
    ping::CHECKS,
    stdio::CHECKS,
    cancel::CHECKS,
    progress::CHECKS,
    robustness::CHECKS,
    sse::CHECKS,
    http::CHECKS,
    session::CHECKS,
    headers::CHECKS,
    discover::CHECKS,
    versioning::CHECKS,
    stateless::CHECKS,
    result::CHECKS,
    errors::CHECKS,
    subscriptions::CHECKS,
    caching::CHECKS,
    schema::CHECKS,
    meta::CHECKS,
    pagination::CHECKS,
    tools::CHECKS,
    resources::CHECKS,
    prompts::CHECKS,
    completion::CHECKS,
    logging::CHECKS,
    sampling::CHECKS,
    roots::CHECKS,
    elicitation::CHECKS,
    mrtr::CHECKS,
    tasks::CHECKS,
    task_extension::CHECKS,
    sandboxed::CHECKS,
];

/// Every check that `mcpgrill check` runs, in a fixed order.
pub fn catalogue() -> impl Iterator<Item = &'static Check> {
    AREAS.iter().chain(production::AREAS).chain(&[behaviour::CHECKS]).copied().flatten()
}
