//! Faults for the `sampling/` checks.

use std::time::Duration;

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: &[], profiles: PROFILES };

const PROFILES: &[Profile] = &[Profile {
    name: "impatient",
    about: "Waits only half a second for the client's input",
    apply: |settings| settings.asking.patience = Duration::from_millis(500),
    target: "probes.samples.patience = '500ms'\nprobes.elicits.patience = '500ms'",
}];
