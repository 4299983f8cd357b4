//! Faults for the `ping/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: FAULTS, profiles: &[] };

const FAULTS: &[Fault] = &[Fault::new("ping/empty-result", &[OnResult("ping", |result| result["pong"] = json!(true))])];
