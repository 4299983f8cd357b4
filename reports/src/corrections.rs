//! The checks that release 0.1.0 failed wrongly. A baseline from then may accept them through no fault of its owner's.

use mcpgrill_core::report::Report;
use mcpgrill_protocol::Transport;

/// A baseline that says `corrections = 1` was written with these in force.
pub(crate) const KNOWN: u32 = 1;

/// An empty batch may get 202, an API key beside the token got bad tokens served, and any JSON passed for metadata.
const OVER_HTTP: &[&str] = &["batch/empty-batch-error", "auth/", "security/", "http/authenticates"];
/// It reported a content block of a later revision too, which these report.
const KEEPS_TO_VERSION: (&str, &[&str]) =
    ("lifecycle/keeps-to-version", &["tools/result-shape", "prompts/get-shape", "sampling/"]);

/// Whether the verdict of this check has been corrected for any server.
pub(crate) fn concern(id: &str) -> bool {
    id == KEEPS_TO_VERSION.0 || begins_with_any(id, OVER_HTTP)
}

/// Whether a correction may be why this check no longer fails in `report`.
pub(crate) fn may_explain(id: &str, report: &Report) -> bool {
    match id == KEEPS_TO_VERSION.0 {
        true => {
            !report.filters.is_empty()
                || report.failures().any(|failure| begins_with_any(&failure.id, KEEPS_TO_VERSION.1))
        }
        false => report.transport != Transport::Stdio && begins_with_any(id, OVER_HTTP),
    }
}

fn begins_with_any(id: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| id.starts_with(start))
}
