//! Faults in rate limits.

use super::act_for;
use crate::faults::prelude::*;
use crate::faults::tools::editing::replace;
use crate::production::limits::TOOL;

pub(super) const FAULTS: &[Fault] = &[
    limited("tools/rate-limited", &[Set(|settings| settings.production.limits.calls = None)]),
    limited("completion/rate-limited", &[Set(|settings| settings.production.limits.completions = None)]),
    limited("rate-limit/starts-near-limit", &[Set(|settings| settings.production.limits.calls = Some(2))]),
    limited("rate-limit/error-data", &[OnError("tools/call", |error| replace(error, "/data/remaining", Value::Null))]),
    limited(
        "rate-limit/wait-works",
        &[OnError("tools/call", |error| replace(error, "/data/retry_after_seconds", json!(0)))],
    ),
    limited("rate-limit/sessions-capped", &[Set(|settings| settings.production.limits.sessions = None)]),
    limited("rate-limit/result-capped", &[Set(|settings| settings.production.limits.result_bytes = None)]),
    Fault::new("rate-limit/tenants-separate", &[Before("tools/call", share_one_quota)])
        .under(&["authorized", "limited"]),
];

const fn limited(id: &'static str, flaws: &'static [Flaw]) -> Fault {
    Fault::new(id, flaws).under(&["limited"])
}

fn share_one_quota(call: &mut Call) {
    if call.calls(TOOL) {
        act_for(call, "everyone");
    }
}
