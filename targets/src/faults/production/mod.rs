//! Faults for authorization, policies and good practice, and the profiles that make those promises.

mod access;
mod bearer;
mod discovery;
mod limits;
mod lint;
mod operations;
mod tokens;

use std::sync::Arc;

use super::prelude::*;
use crate::production;
use crate::production::{Caller, account, audit, carrier};
use crate::settings::Settings;

pub(super) const FAULTS: &[&[Fault]] =
    &[tokens::FAULTS, discovery::FAULTS, access::FAULTS, limits::FAULTS, operations::FAULTS, lint::FAULTS];

pub(super) const PROFILES: &[Profile] = &[
    Profile {
        name: "authorized",
        about: "Wants a token from ORDERS_ISSUER over HTTP, and keeps users and tenants apart",
        apply: authorize,
        target: include_str!("../../production/authorized.toml"),
    },
    Profile {
        name: "confidential",
        about: "Names what its callers may not see",
        apply: |_| {},
        target: include_str!("../../production/confidential.toml"),
    },
    Profile {
        name: "limited",
        about: "Limits sessions, calls and the size of results",
        apply: limit,
        target: include_str!("../../production/limited.toml"),
    },
    Profile {
        name: "dependable",
        about: "Keeps an audit log in ORDERS_AUDIT, and copes when ORDERS_CARRIER fails",
        apply: depend,
        target: include_str!("../../production/dependable.toml"),
    },
    Profile {
        name: "protected",
        about: "Keeps every production promise",
        apply: |settings| [authorize, limit, depend].iter().for_each(|apply| apply(settings)),
        target: concat!(
            include_str!("../../production/authorized.toml"),
            include_str!("../../production/confidential.toml"),
            include_str!("../../production/limited.toml"),
            include_str!("../../production/dependable.toml"),
            "policy.downstream.own_credentials = true\n",
            "auth.issuer.leeway = '0s'",
        ),
    },
];

fn authorize(settings: &mut Settings) {
    settings.production.needs_tokens = true;
    add_tools(settings, account::tools());
}

fn limit(settings: &mut Settings) {
    settings.production.limits = production::limits::USUAL;
    add_tools(settings, vec![production::limits::tool()]);
}

fn depend(settings: &mut Settings) {
    settings.production.audit_fields = audit::FIELDS.to_vec();
    settings.production.carrier = Some(carrier::USUAL);
    add_tools(settings, vec![carrier::tool()]);
}

/// `protected` may be chosen beside one of its parts, so a tool that is there already is replaced.
fn add_tools(settings: &mut Settings, tools: Vec<crate::orders::Tool>) {
    settings.tools.retain(|known| tools.iter().all(|tool| tool.name() != known.name()));
    settings.tools.extend(tools);
}

/// A fault that shows only where tokens are needed.
const fn authorized(id: &'static str, flaws: &'static [Flaw]) -> Fault {
    Fault::new(id, flaws).under(&["authorized"])
}

/// Has `call` served as if it came from `tenant`.
fn act_for(call: &mut Call, tenant: &str) {
    call.caller = Arc::new(Caller { subject: call.caller.subject.clone(), tenant: tenant.to_owned() });
}
