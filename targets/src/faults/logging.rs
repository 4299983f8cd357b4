//! Faults for the `logging/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: &[], profiles: &[] };
