//! The `pagination/` checks.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[];
