//! The verdict on each revision.

use std::collections::BTreeMap;

use mcpgrill_core::report::{CheckResult, Kind, Level, Report, Status};
use mcpgrill_protocol::Revision;

use crate::table::{Cell, Table, Tone};
use crate::totals::{Standing, Totals};
use crate::words::count;

/// The check that judges whatever a tool returns.
const TOOL_RESULTS: &str = "tools/result-shape";

/// How many checks ended each way. One with several results counts once, by its gravest.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub untested: usize,
}

impl Counts {
    pub fn of<'a>(results: impl Iterator<Item = &'a CheckResult>) -> Self {
        let mut gravest = BTreeMap::new();
        for result in results {
            let status = gravest.entry(&result.id).or_insert(result.status);
            *status = result.status.min(*status);
        }
        let number = |statuses: &[Status]| gravest.values().filter(|status| statuses.contains(status)).count();
        Self {
            passed: number(&[Status::Pass]),
            failed: number(&[Status::Fail]),
            untested: number(&[Status::Untested, Status::Error]),
        }
    }
}

/// One row for each revision, and one for all, in which a check counts once. Only `check` grades revisions.
pub fn table(report: &Report) -> Table {
    let mut columns: Vec<(_, &[_])> = vec![
        (">passed", &[Standing::Passed]),
        (">failed", &[Standing::Failed]),
        (">warned", &[Standing::Warned]),
        (">SDK's", &[Standing::LeftToTheSdk]),
        (">accepted", &[Standing::Accepted]),
        (">untested", &[Standing::Untested, Standing::Broken]),
        (">n/a", &[Standing::NotApplicable]),
    ];
    let has_accepted = report.failures().any(|failure| failure.accepted.is_some());
    columns.retain(|(title, _)| (*title != ">SDK's" || report.accept_sdk) && (*title != ">accepted" || has_accepted));
    let mut table = Table::new(["revision", "verdict"].into_iter().chain(columns.iter().map(|(title, _)| *title)));
    let figures = |totals: Totals| Vec::from_iter(columns.iter().map(|(_, standings)| totals.count(standings).into()));
    for &revision in report.revisions.iter().filter(|_| report.kind == Kind::Check) {
        let totals = Totals::of(report, report.results.iter().filter(|result| result.revision == revision));
        table.row([vec![revision.into(), verdict(report, revision)], figures(totals)].concat());
    }
    if table.rows.len() > 1 {
        table.row([vec![Cell::from("all"), "".into()], figures(Totals::of(report, &report.results))].concat());
    }
    table
}

/// It says "conforms" only where every `must` rule had its turn, and then of those that could be tested.
pub fn verdict(report: &Report, revision: Revision) -> Cell {
    let results = || report.results.iter().filter(|result| result.revision == revision);
    let musts = Counts::of(results().filter(|result| result.level == Level::Must));
    let unbroken = |scope: &str| Cell::new(Tone::Warn, format!("no must rule broken {scope}"));
    let has_tools = report.surface.as_ref().is_some_and(|surface| !surface.tools.is_empty());
    let scope = if musts.untested == 0 { "" } else { " as far as tested" };
    if musts.failed > 0 {
        Cell::new(Tone::Bad, format!("does not conform: {} broken", count(musts.failed, "must rule")))
    } else if musts.passed == 0 {
        Cell::new(Tone::Warn, "no must rule tested")
    } else if report.partial {
        unbroken("before the interruption")
    } else if !report.obstacles.is_empty() || results().any(|result| result.status == Status::Error) {
        unbroken("in an incomplete run")
    } else if !report.filters.is_empty() {
        unbroken("among the selected checks")
    } else if has_tools && !results().any(|result| result.id == TOOL_RESULTS && result.is_tested()) {
        Cell::new(Tone::Warn, "no must rule broken, but no tool was tested")
    } else if results().any(|result| report.gates(result)) {
        Cell::new(Tone::Warn, format!("conforms{scope}, but fails other checks"))
    } else {
        Cell::new(Tone::Good, format!("conforms{scope}"))
    }
}

/// The target, its transport, and what the server calls itself.
pub fn subject(report: &Report) -> String {
    let server = report.surface.iter().flat_map(|surface| [&surface.server["name"], &surface.server["version"]]);
    let identity = server.filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ");
    let identity = if identity.is_empty() { identity } else { format!(" ({})", crate::words::one_line(&identity, 80)) };
    let revisions = match report.kind {
        Kind::Check => String::new(),
        _ => format!(", {}", crate::words::revisions(report.revisions.iter().copied())),
    };
    format!("{}{identity} over {}{revisions}", report.target, report.transport)
}
