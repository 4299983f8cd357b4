//! Faults for the `http/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: &[], profiles: PROFILES };

const PROFILES: &[Profile] = &[Profile {
    name: "streaming",
    about: "Answers every request with an event stream",
    apply: |settings| settings.http.always_streams = true,
    target: "",
}];
