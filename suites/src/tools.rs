//! The `tools/` checks.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[];
