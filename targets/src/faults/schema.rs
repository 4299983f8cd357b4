//! Faults for the `schema/` and `jsonschema/` checks.

use super::prelude::*;
use super::tools::editing::replace;
use super::tools::list_returning;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("schema/messages-conform", &[OnResult("prompts/list", |page| page["nextCursor"] = Value::Null)]),
    Fault::new(
        "schema/messages-conform:notification",
        &[OnSent("notifications/progress", |sent| replace(sent, "/params/total", Value::Null))],
    ),
    Fault::new("schema/annotations", &[Replaced("resources/list", "/resources/1/annotations/priority", || json!(20))]),
    Fault::new(
        "schema/last-modified-format",
        &[Replaced("resources/list", "/resources/1/annotations/lastModified", || json!("12/01/2025"))],
    ),
    Fault::new("schema/icons", &[Replaced("resources/list", "/resources/1/icons/0/src", || json!("icons/logo.png"))]),
    Fault::new(
        "jsonschema/valid-for-dialect",
        &[OnResult("tools/list", |page| {
            // Valid in draft-04 alone.
            let count = json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true});
            list_returning(page, json!({"type": "object", "properties": {"count": count}}));
        })],
    ),
];
