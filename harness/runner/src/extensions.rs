//! The extensions that a server declares and no check looks at.

use mcpgrill_core::check::Need;
use mcpgrill_core::report::Report;
use mcpgrill_protocol::text::clip;

use crate::Plan;

const MOST_NAMED: usize = 20;

/// A note that names them, so that a pass is not taken to cover them.
pub(crate) fn unexamined(plan: &Plan, report: &Report) -> Option<String> {
    let declared = report.surface.as_ref()?.capabilities["extensions"].as_object()?;
    let is_examined = |name: &str| {
        let needs_it =
            |need: &Need| matches!(need, Need::Capability(path) if path.strip_prefix("extensions.") == Some(name));
        let mut checks = plan.catalogue.iter().filter(|check| check.needs.iter().any(needs_it));
        checks.any(|check| report.revisions.iter().any(|revision| check.applies(*revision, report.transport)))
    };
    let names: Vec<_> =
        declared.keys().filter(|name| !is_examined(name)).take(MOST_NAMED).map(|name| clip(name, 100)).collect();
    (!names.is_empty()).then(|| format!("these declared extensions were not examined: {}", names.join(", ")))
}
