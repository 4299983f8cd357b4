//! The `subscriptions/` checks.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[];
