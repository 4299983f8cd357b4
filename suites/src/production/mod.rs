//! What a server promises in production: authorization, policies and good practice.

mod access;
mod audit;
mod auth;
mod calls;
mod disclosure;
mod downstream;
mod idempotency;
mod lint;
mod own_credentials;
mod rate_limit;
mod replicas;
mod tenant;

pub(crate) use auth::documents::is_loopback;
pub(crate) use auth::sign_in;
pub(crate) use disclosure::{NAME_SECRETS, secrets};
pub use lint::collisions::{NAMES_DISTINCT, add_name_collisions};

use crate::prelude::*;

pub(crate) const AREAS: &[&[Check]] = &[
    auth::presence::CHECKS,
    auth::tokens::CHECKS,
    auth::scopes::CHECKS,
    auth::challenges::CHECKS,
    auth::resource::CHECKS,
    auth::endpoints::CHECKS,
    auth::hijacking::CHECKS,
    access::CHECKS,
    disclosure::CHECKS,
    tenant::CHECKS,
    rate_limit::CHECKS,
    rate_limit::caps::CHECKS,
    idempotency::CHECKS,
    downstream::CHECKS,
    own_credentials::CHECKS,
    audit::CHECKS,
    replicas::CHECKS,
    lint::CHECKS,
];

/// A promise holds whatever the revision.
const PROMISED: &[Clause] = &[policy(V2024_11_05)];

/// Leaves a check untested because of what another check reports.
fn blocked_by(id: &str) -> Stop {
    Stop::untested(format!("fix {id} first"))
}

/// The table of the target file that `Need::Promise` has found to be there.
fn stated<T>(promise: &Option<T>) -> Result<&T, Stop> {
    promise.as_ref().ok_or_else(|| Stop::Error("the check ran without its promise".to_owned()))
}
