//! Faults for the `jsonrpc/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: FAULTS, profiles: &[] };

const FAULTS: &[Fault] = &[Fault::new(
    "jsonrpc/version-member",
    &[OnResponse("tools/list", |_, response| response["jsonrpc"] = json!("1.0"))],
)];
