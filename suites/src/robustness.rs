//! The `robustness/` checks.

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[mcpgrill_core::runner::SERVER_SURVIVES];
