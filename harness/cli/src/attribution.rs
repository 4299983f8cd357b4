//! The last step of a run: whose fault each failure is, and which follows from which.

use std::sync::Arc;

use mcpgrill_core::report::{Kind, Report};
use mcpgrill_core::target::Target;
use mcpgrill_suites::{causes, sdk};
use tokio_util::sync::CancellationToken;

/// Recognising the SDK costs a launch, so a `check` or `fuzz` with no failure goes without.
pub async fn attribute(target: &Arc<Target>, report: &mut Report, interrupt: &CancellationToken) {
    report.accept_sdk |= target.accept_sdk && report.kind == Kind::Check;
    if (report.kind == Kind::Review || report.failures().next().is_some())
        && let Some(Some(marks)) = interrupt.run_until_cancelled(sdk::observe(&untraced(target))).await
    {
        sdk::attribute(report, &marks);
    }
    causes::link(report);
    report.partial |= interrupt.is_cancelled();
    report.run.stop_clock();
}

/// The report has already counted its spans.
fn untraced(target: &Target) -> Arc<Target> {
    let mut target = target.clone();
    target.tracing = None;
    Arc::new(target)
}
