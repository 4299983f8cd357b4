//! Faults for the `resources/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: FAULTS, profiles: &[] };

const FAULTS: &[Fault] =
    &[Fault::new("resources/not-found-error", &[OnError("resources/read", |error| error["code"] = json!(404))])];
