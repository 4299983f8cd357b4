//! Faults for the `result/` checks.

use super::prelude::*;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("result/type-present", &[OnResult("prompts/list", |result| remove(result, "resultType"))]),
    Fault::new("result/type-known", &[OnResult("prompts/list", |result| result["resultType"] = json!("done"))]),
];
