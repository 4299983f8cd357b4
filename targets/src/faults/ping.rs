//! Faults for the `ping/` checks.

use super::prelude::*;

pub(super) const FAULTS: &[Fault] =
    &[Fault::new("ping/empty-result", &[OnResult("ping", |result| result["pong"] = json!(true))])];
