//! Faults for the `completion/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: &[], profiles: &[] };
