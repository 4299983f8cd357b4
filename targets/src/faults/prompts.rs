//! Faults for the `prompts/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: &[], profiles: &[] };
