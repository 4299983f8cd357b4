//! How each scenario of a `test` run ended.

use mcpgrill_core::report::{CheckResult, Report, Status};

use super::{Block, Section};
use crate::table::{Cell, Table, Tone};
use crate::words::count;

pub fn section(report: &Report) -> Option<Section> {
    let results: Vec<_> = report.results.iter().filter(|result| result.id.starts_with("scenario/")).collect();
    let gravest = |rows: &[&CheckResult]| rows.iter().map(|row| row.status).min();
    let (mut table, mut passed) = (Table::new(["", ""]), 0);
    for rows in results.chunk_by(|a, b| a.id == b.id) {
        passed += usize::from(gravest(rows) == Some(Status::Pass));
        let verdict = match gravest(rows) {
            Some(Status::Pass) => Cell::new(Tone::Good, "pass"),
            Some(Status::Fail) if rows.iter().any(|row| report.gates(row)) => Cell::new(Tone::Bad, "FAIL"),
            Some(Status::Fail) => Cell::new(Tone::Warn, "fail"),
            _ => Cell::new(Tone::Warn, "untested"),
        };
        table.row([verdict, (&rows[0].title).into()]);
    }
    if table.rows.is_empty() {
        return None;
    }
    let calls = report.run.figures.get("calls").and_then(|calls| calls.as_u64()).unwrap_or_default();
    let (scenarios, calls) = (count(table.rows.len(), "scenario"), count(calls as usize, "call"));
    Some(Section::new(format!("{passed} of {scenarios} passed, in {calls}"), [Block::Table(table)]).named("Scenarios"))
}
