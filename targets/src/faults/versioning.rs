//! Faults for the `versioning/` checks.

use super::prelude::*;
use crate::protocol::STATELESS;

pub(super) const AREA: Area = Area { faults: &[], profiles: PROFILES };

const PROFILES: &[Profile] = &[
    Profile {
        name: "handshake-only",
        about: "Speaks only the revisions that open with a handshake",
        apply: |settings| settings.revisions.retain(|revision| *revision < STATELESS),
        target: "",
    },
    Profile {
        name: "stateless-only",
        about: "Speaks only 2026-07-28",
        apply: |settings| settings.revisions = vec![STATELESS],
        target: "",
    },
];
