//! The page of a matrix: one table, with a row for each check and a column for each target.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::report::{CheckResult, Level, Report, Status};
use mcpgrill_protocol::Revision;

use super::{Block, Page};
use crate::Matrix;
use crate::grade::Counts;
use crate::table::{Cell, Table, Tone};
use crate::words::{count, revisions, some_of};

/// One check's results in each target.
struct Row<'a> {
    id: &'a str,
    columns: Vec<Vec<&'a CheckResult>>,
}

/// The order of the rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// It fails in one target and passes in another.
    Differs,
    /// It fails in one target, and another could not show it.
    FailsInSome,
    FailsInAll,
    NeverFails,
}

impl Page {
    pub fn of_matrix(matrix: &Matrix, in_full: bool) -> Self {
        let reports = &matrix.reports;
        let names = reports.iter().map(|report| &report.target).chain(matrix.untested.keys());
        let mut page = Self::new(some_of(names, 6), matrix.conclusion());
        let mut rows = Row::all(reports);
        rows.sort_by_cached_key(|row| (row.rank(), row.level()));
        let shown = if in_full { rows.len() } else { rows.partition_point(|row| row.rank() < Rank::NeverFails) };
        let mut table = Table::new(["check".to_owned(), "level".to_owned()].into_iter().chain(titles(reports)));
        rows[..shown].iter().for_each(|row| table.row(row.cells(reports)));
        for revision in reports.iter().flat_map(|report| &report.revisions).collect::<BTreeSet<_>>() {
            let label = [Cell::new(Tone::Strong, format!("revision {revision}")), Level::Must.into()];
            table.row(label.into_iter().chain(reports.iter().map(|report| total(report, *revision))));
        }
        let differing = rows.partition_point(|row| row.rank() == Rank::Differs);
        let notes = [
            (differing > 0).then(|| format!("The targets differ in {}, shown first.", count(differing, "check"))),
            (shown < rows.len()).then(|| {
                format!("No target fails {}, which --verbose shows.", count(rows.len() - shown, "more check"))
            }),
        ];
        page.add("", [Block::Table(table)].into_iter().chain(notes.into_iter().flatten().map(Block::Note)));
        page.add("Clients", [Block::Table(crate::clients::side_by_side(reports))]);
        for report in reports.iter().filter(|_| in_full) {
            page.add_failures(&format!("Failures of {}", report.target), report, false);
        }
        page
    }
}

/// They name the transport where the targets differ in it.
fn titles(reports: &[Report]) -> impl Iterator<Item = String> {
    let is_mixed = reports.windows(2).any(|pair| pair[0].transport != pair[1].transport);
    reports.iter().map(move |report| match is_mixed {
        true => format!("{} ({})", report.target, report.transport),
        false => report.target.clone(),
    })
}

fn total(report: &Report, revision: Revision) -> Cell {
    let musts = report.results.iter().filter(|result| result.revision == revision && result.level == Level::Must);
    match Counts::of(musts) {
        _ if !report.revisions.contains(&revision) => Cell::new(Tone::Dim, "-"),
        Counts { passed, failed: 0, .. } => Cell::new(Tone::Good, format!("{passed} pass")),
        Counts { passed, failed, .. } => Cell::new(Tone::Bad, format!("{failed} fail, {passed} pass")),
    }
}

impl<'a> Row<'a> {
    fn all(reports: &'a [Report]) -> Vec<Self> {
        let mut rows = BTreeMap::new();
        for (column, report) in reports.iter().enumerate() {
            for result in &report.results {
                rows.entry(result.id.as_str()).or_insert_with(|| vec![Vec::new(); reports.len()])[column].push(result);
            }
        }
        rows.into_iter().map(|(id, columns)| Self { id, columns }).collect()
    }

    fn rank(&self) -> Rank {
        let failing: Vec<_> = self.columns.iter().map(|results| revisions_with(results, Status::Fail)).collect();
        let anywhere: BTreeSet<_> = failing.iter().flatten().collect();
        // Checks that are not the specification's run in each server's newest revision, which need not be the same.
        let passes_there = |(results, failing): (&Vec<&CheckResult>, &BTreeSet<Revision>)| {
            let mut passing = revisions_with(results, Status::Pass).into_iter().filter(|it| !failing.contains(it));
            passing
                .any(|revision| anywhere.contains(&revision) || failing.is_empty() && !self.is_of_the_specification())
        };
        if anywhere.is_empty() {
            Rank::NeverFails
        } else if self.columns.iter().zip(&failing).any(passes_there) {
            Rank::Differs
        } else if failing.iter().any(BTreeSet::is_empty) {
            Rank::FailsInSome
        } else {
            Rank::FailsInAll
        }
    }

    fn is_of_the_specification(&self) -> bool {
        matches!(self.level(), Some(Level::Must | Level::Should))
    }

    /// The gravest level among its failures, or else among all its results.
    fn level(&self) -> Option<Level> {
        let results = self.columns.iter().flatten();
        results.map(|result| (result.status != Status::Fail, result.level)).min().map(|(_, level)| level)
    }

    fn cells(&self, reports: &[Report]) -> Vec<Cell> {
        let tone = if self.rank() == Rank::Differs { Tone::Strong } else { Tone::Plain };
        let label = [Cell::new(tone, self.id), self.level().map_or("".into(), Cell::from)];
        label
            .into_iter()
            .chain(self.columns.iter().zip(reports).map(|(results, report)| cell(results, report)))
            .collect()
    }
}

/// A failure names its revisions where others pass.
fn cell(results: &[&CheckResult], report: &Report) -> Cell {
    match results.iter().map(|result| result.status).min() {
        Some(Status::Fail) => {
            let gates = results.iter().any(|result| report.gates(result));
            let (tone, word) = if gates { (Tone::Bad, "FAIL") } else { (Tone::Warn, "warn") };
            let failing = revisions_with(results, Status::Fail);
            match revisions_with(results, Status::Pass).is_subset(&failing) {
                true => Cell::new(tone, word),
                false => Cell::new(tone, format!("{word} in {}", revisions(failing))),
            }
        }
        Some(Status::Pass) => Cell::new(Tone::Good, "pass"),
        Some(Status::NotApplicable) => Cell::new(Tone::Dim, "n/a"),
        Some(status) => Cell::new(Tone::Dim, status),
        None => Cell::new(Tone::Dim, "-"),
    }
}

fn revisions_with(results: &[&CheckResult], status: Status) -> BTreeSet<Revision> {
    results.iter().filter(|result| result.status == status).map(|result| result.revision).collect()
}
