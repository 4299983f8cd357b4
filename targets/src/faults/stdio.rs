//! Faults for the `stdio/` checks.

use super::prelude::*;

pub(super) const AREA: Area = Area { faults: &[], profiles: &[] };
