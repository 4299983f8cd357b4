//! Faults for the `cancel/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: &[], profiles: &[] };
