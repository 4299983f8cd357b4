//! Faults for the `meta/` checks.

use super::prelude::*;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "meta/key-format",
        &[Replaced("resources/list", "/resources/1/_meta", || json!({"_owner": "marketing"}))],
    ),
    Fault::new("meta/trace-context-format", &[Replaced("tools/call", "/_meta/traceparent", || json!("trace-1"))]),
];
