//! Faults for the `caching/` checks.

use super::prelude::*;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("caching/hints-present", &[OnResult("resources/read", |result| remove(result, "ttlMs"))]),
    Fault::new("caching/ttl-non-negative", &[OnResult("tools/list", |result| result["ttlMs"] = json!(-1))]),
    Fault::new("caching/scope-value", &[OnResult("tools/list", |result| result["cacheScope"] = json!("shared"))]),
    Fault::new(
        "caching/scope-same-across-pages",
        &[OnResult("tools/list", |page| {
            if page.get("nextCursor").is_none() {
                page["cacheScope"] = json!("private");
            }
        })],
    ),
];
