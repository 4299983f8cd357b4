//! Faults for the `meta/` checks.

use super::prelude::*;
use super::tools::editing::replace;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "meta/key-format",
        &[OnResult("resources/list", |page| replace(page, "/resources/1/_meta", json!({"_owner": "marketing"})))],
    ),
    Fault::new(
        "meta/trace-context-format",
        &[OnResult("tools/call", |result| replace(result, "/_meta/traceparent", json!("trace-1")))],
    ),
];
