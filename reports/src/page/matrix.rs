//! The page of a matrix: one table, with a row for each check and a column for each target.

use std::collections::{BTreeMap, BTreeSet};

use mcpgrill_core::report::{CheckResult, Level, Report, Status};
use mcpgrill_protocol::Revision;

use super::{Block, Card, Page, Section, clients};
use crate::finding::Finding;
use crate::grade::Counts;
use crate::table::{Cell, Table, Tone};
use crate::words::{count, revisions, some_of};
use crate::{Conclusion, Ending, Matrix};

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
        let mut page = Self::new("matrix", some_of(names, 6), matrix.conclusion());
        page.overview.push(Block::Table(verdicts(matrix)));
        let mut rows = Row::all(reports);
        rows.sort_by_cached_key(|row| (row.rank(), row.level()));
        let (failing, passing) = rows.split_at(rows.partition_point(|row| row.rank() < Rank::NeverFails));
        let table = |rows: &[Row]| {
            let mut table = Table::new(["check".to_owned(), "level".to_owned()].into_iter().chain(titles(reports)));
            rows.iter().for_each(|row| table.row(row.cells(reports)));
            table
        };
        let mut main = table(failing);
        for revision in reports.iter().flat_map(|report| &report.revisions).collect::<BTreeSet<_>>() {
            let label = [Cell::new(Tone::Strong, format!("revision {revision}")), Level::Must.into()];
            main.row(label.into_iter().chain(reports.iter().map(|report| total(report, *revision))));
        }
        let differing = rows.partition_point(|row| row.rank() == Rank::Differs);
        let notes = [
            (differing > 0).then(|| format!("The targets differ in {}, shown first.", count(differing, "check"))),
            (!in_full && !passing.is_empty())
                .then(|| format!("No target fails {}, which --verbose shows.", count(passing.len(), "more check"))),
        ];
        let notes = notes.into_iter().flatten().map(|note| Block::Note(Tone::Dim, note));
        let guide = Block::Guide("The `revision` rows count the `must` rules of one revision alone.".to_owned());
        let blocks = [legend(), Block::Table(main), guide].into_iter().chain(notes);
        page.add([Section::new("", blocks).named("Side by side")]);
        page.add([Section::new("Clients", [clients::legend(), Block::Table(crate::clients::side_by_side(reports))])]);
        if in_full {
            page.add(reports.iter().map(failures));
            page.add([Section::new("No target fails these", [Block::Table(table(passing))])
                .counting(passing.len())
                .folded()]);
        }
        page
    }
}

fn verdicts(matrix: &Matrix) -> Table {
    let mut table = Table::new(["", "", ""]);
    let mut row = |name: &str, ending: Ending, text: &str| {
        table.row([Cell::new(Tone::Strong, name), Cell::new(ending.tone(), ending.word()), text.into()]);
    };
    for (name, conclusion) in titles(&matrix.reports).zip(matrix.reports.iter().map(Conclusion::of)) {
        row(&name, conclusion.ending, &conclusion.headline);
    }
    matrix.untested.keys().for_each(|name| row(name, Ending::CannotTest, ""));
    table
}

fn legend() -> Block {
    Block::Legend(vec![
        (Cell::new(Tone::Bad, "FAIL"), "fails the run"),
        (Cell::new(Tone::Warn, "warn"), "fails, but not the run"),
        (Cell::new(Tone::Good, "pass"), "holds"),
        (Cell::new(Tone::Dim, "untested"), "something was missing"),
        (Cell::new(Tone::Dim, "n/a"), "the server lacks the capability"),
        (Cell::new(Tone::Dim, "-"), "none of its revisions or transports has the rule"),
    ])
}

fn failures(report: &Report) -> Section {
    let card = |finding: &Finding| Block::Failure(Card { is_open: false, ..Card::new(finding, false) });
    let stale = report.stale.iter().map(|entry| Block::Note(Tone::Bad, format!("the baseline's {entry} passes")));
    Section::new(format!("To fix in {}", report.target), Finding::all(report).iter().map(card).chain(stale))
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
