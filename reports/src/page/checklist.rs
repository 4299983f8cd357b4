//! The go-live checklist that ends a `check` summary.

use std::collections::BTreeSet;

use mcpgrill_core::report::{CheckResult, Kind, Level, Report, Status};

use super::{Block, Section};
use crate::table::{Cell, Table, Tone};
use crate::words::{count, some_of};

const NAMED_CHECKS: usize = 2;
const GUIDE: &str = "An untested item names what to add to the target file, which `mcpgrill init` writes.";

/// Each item, the beginnings of its checks' ids, and what would test it. A check counts under its first match.
const ITEMS: &[(&str, &[&str], &str)] = &[
    ("Audience is checked", &["auth/wrong-audience"], "add [auth]"),
    ("Dependencies may fail", &["downstream/", "auth/no-token-passthrough"], "add [policy.downstream]"),
    ("Callers are authorized", &["auth/", "security/", "http/authenticates"], "add [auth]"),
    ("Tenants are kept apart", &["tenant/", "caching/public-not-user", "caching/scope-is-not"], "add [policy.tenants]"),
    (
        "Access is controlled",
        &["tools/access-c", "resources/access-c", "completion/no-disclosure"],
        "add probes.forbidden",
    ),
    ("Rate limits hold", &["rate-limit/", "tools/rate-limited", "completion/rate-limited"], "add [policy.rate_limit]"),
    (
        "Failures are safe to show",
        &["tools/failure-as-iserror", "robustness/failure-reveals", "logging/no-sensitive"],
        "add probes.failing",
    ),
    ("Retries create nothing twice", &["idempotency/"], "add [policy.idempotency]"),
    ("Calls are audited", &["audit/"], "add [policy.audit]"),
    ("Replicas are interchangeable", &["replicas/"], "add [policy.replicas]"),
    ("Tool definitions pass the lint", &["lint/"], ""),
];

pub fn section(report: &Report) -> Option<Section> {
    let item_of = |id: &str| ITEMS.iter().position(|(_, starts, _)| starts.iter().any(|start| id.starts_with(start)));
    let is_whole = report.filters.is_empty() && report.obstacles.is_empty() && !report.partial;
    let mut table = Table::new(["", "", ""]);
    for (index, (title, _, hint)) in ITEMS.iter().enumerate().filter(|_| report.kind == Kind::Check) {
        let results: Vec<_> = report.results.iter().filter(|result| item_of(&result.id) == Some(index)).collect();
        if let Some((mark, detail)) = standing(&results, hint, is_whole) {
            table.row([mark, title.into(), Cell::new(Tone::Dim, detail)]);
        }
    }
    (!table.rows.is_empty())
        .then(|| Section::new("Go-live checklist", [Block::Guide(GUIDE.to_owned()), Block::Table(table)]))
}

/// An item's mark and its grounds, unless none of its checks applies.
fn standing(results: &[&CheckResult], hint: &str, is_whole_run: bool) -> Option<(Cell, String)> {
    let ids = |is_counted: &dyn Fn(&CheckResult) -> bool| -> BTreeSet<&str> {
        results.iter().filter(|result| is_counted(result)).map(|result| result.id.as_str()).collect()
    };
    let (failed, passed) = (ids(&|result| result.status == Status::Fail), ids(&|result| result.status == Status::Pass));
    let grave = ids(&|result| result.status == Status::Fail && Level::GATING_BY_DEFAULT.contains(&result.level));
    // A pass in one revision stands for the others, but one for a tool does not stand for another tool.
    let has_passed = |gap: &CheckResult| {
        results.iter().any(|it| {
            it.status == Status::Pass && it.id == gap.id && (gap.subject.is_none() || it.subject == gap.subject)
        })
    };
    let untested = ids(&|result| matches!(result.status, Status::Untested | Status::Error) && !has_passed(result));
    let tested = count(passed.len(), "check") + " passed";
    let (tone, mark, detail) = match (passed.len(), untested.len()) {
        _ if !grave.is_empty() => (Tone::Bad, "no", some_of(grave, NAMED_CHECKS)),
        _ if !failed.is_empty() => (Tone::Warn, "mostly", some_of(failed, NAMED_CHECKS)),
        (0, 0) => return None,
        (0, _) => (Tone::Dim, "untested", hint.to_owned()),
        (_, 0) if is_whole_run => (Tone::Good, "yes", tested),
        (_, 0) => (Tone::Plain, "so far", format!("{tested}, in a partial run")),
        (_, left) => (Tone::Plain, "so far", format!("{tested}, {left} untested")),
    };
    Some((Cell::new(tone, mark), detail))
}
