//! The page of a diff.

use super::{Block, Card, Page, Plot, Rewording};
use crate::Diff;
use crate::diff::{Change, ChangeKind};
use crate::finding::Finding;
use crate::table::{Cell, Table, Tone};

impl Page {
    pub fn of_diff(diff: &Diff, in_full: bool) -> Self {
        let mut page = Self::new(format!("{} compared with {}", diff.new, diff.old), diff.conclusion());
        for changes in diff.changes.chunk_by(|a, b| a.kind == b.kind) {
            let mut table = Table::new(["", "", ""]);
            changes.iter().for_each(|change| table.row([mark(change), (&change.name).into(), (&change.detail).into()]));
            let rewordings = changes.iter().filter_map(rewording).map(Block::Rewording);
            page.add(changes[0].kind.title(), [Block::Table(table)].into_iter().chain(rewordings));
        }
        let findings = Finding::among(diff.results.iter(), |result| diff.is_regression(result));
        page.add(
            "The new failures in full",
            findings.iter().map(|finding| Block::Failure(Card::new(finding, in_full))),
        );
        page.add("Figures", [Block::Table(figures(diff))]);
        page.add("", diff.series.iter().map(|series| Block::Plots(Plot::compared(&series.old, &series.new))));
        page.add("Notes", diff.notes.iter().cloned().map(Block::Note));
        page
    }
}

fn figures(diff: &Diff) -> Table {
    let mut table = Table::new(["", ">old", ">new", ">change"]);
    for figure in &diff.figures {
        let spell = |value: f64| match figure.unit.as_str() {
            "ms" => crate::load::time(value),
            "%" => format!("{value:.2}%"),
            "MiB" => format!("{value:.0} MiB"),
            unit => format!("{value:.0}{unit}"),
        };
        let change = (figure.old > 0.0).then(|| format!("{:+.1}%", 100.0 * (figure.new / figure.old - 1.0)));
        table.row([figure.name.clone(), spell(figure.old), spell(figure.new), change.unwrap_or_default()]);
    }
    table
}

fn mark(change: &Change) -> Cell {
    match (change.kind, change.regression) {
        (ChangeKind::Surface, true) => Cell::new(Tone::Bad, "breaking"),
        (ChangeKind::Surface, false) => Cell::new(Tone::Dim, "not breaking"),
        (_, true) => Cell::new(Tone::Bad, "regression"),
        (ChangeKind::Fixed, _) => Cell::new(Tone::Good, "fixed"),
        (ChangeKind::Performance, _) => Cell::new(Tone::Good, "better"),
        (ChangeKind::Run | ChangeKind::Revision | ChangeKind::Client, _) => Cell::new(Tone::Dim, "changed"),
        (ChangeKind::NewFailure | ChangeKind::NewFinding | ChangeKind::NoLongerTested, _) => {
            Cell::new(Tone::Warn, "warning")
        }
    }
}

fn rewording(change: &Change) -> Option<Rewording> {
    Some(Rewording::new(change.name.clone(), change.before.as_ref()?, change.after.as_ref()?))
}
