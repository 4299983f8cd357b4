//! The page of a diff.

use super::{Block, Card, Page, Plot, Rewording, Section, Tally};
use crate::Diff;
use crate::diff::{Change, ChangeKind};
use crate::finding::Finding;
use crate::table::{Cell, Table, Tone};

impl Page {
    /// What got worse comes first.
    pub fn of_diff(diff: &Diff, in_full: bool) -> Self {
        let title = format!("From {} (old) to {} (new)", diff.old, diff.new);
        let mut page = Self::new("diff", title, diff.conclusion());
        page.overview = vec![Block::Sides(diff.old.clone(), diff.new.clone()), Block::Tally(tally(diff))];
        let is_worse =
            |it: &Change| it.regression || matches!(it.kind, ChangeKind::NewFailure | ChangeKind::NewFinding);
        let kinds = diff.changes.chunk_by(|a, b| a.kind == b.kind);
        let (worse, others): (Vec<_>, Vec<_>) = kinds.partition(|changes| changes.iter().any(is_worse));
        let findings = Finding::among(diff.results.iter(), |result| diff.is_regression(result));
        let cards = findings.iter().map(|finding| Block::Failure(Card::new(finding, in_full)));
        let plots = diff.series.iter().map(|series| Block::Plots(Plot::compared(&series.old, &series.new)));
        page.add(worse.into_iter().map(changes));
        page.add([Section::new("The new failures in full", cards)]);
        page.add(others.into_iter().map(changes));
        page.add([
            Section::new("Notes", diff.notes.iter().map(|note| Block::Note(Tone::Dim, note.clone()))),
            Section::new("Figures", [Block::Table(figures(diff))].into_iter().chain(plots)),
        ]);
        page
    }
}

fn tally(diff: &Diff) -> Tally {
    let groups =
        [(Tone::Bad, "regressed"), (Tone::Warn, "warned"), (Tone::Good, "improved"), (Tone::Dim, "only changed")];
    let number = |tone| diff.changes.iter().filter(|change| mark(change).tone == tone).count();
    let present = groups.into_iter().filter(|(tone, _)| number(*tone) > 0);
    Tally(present.map(|(tone, word)| (number(tone), word, tone)).collect())
}

/// They are all of one kind.
fn changes(changes: &[Change]) -> Section {
    let mut table = Table::new(["", "", ""]);
    changes.iter().for_each(|change| table.row([mark(change), (&change.name).into(), (&change.detail).into()]));
    let rewordings = changes.iter().filter_map(rewording).map(Block::Rewording);
    Section::new(changes[0].kind.title(), [Block::Table(table)].into_iter().chain(rewordings)).counting(changes.len())
}

fn figures(diff: &Diff) -> Table {
    let mut table = Table::new(["", ">old", ">new", ">change"]);
    for figure in &diff.figures {
        let spell = |value: f64| match figure.unit.as_str() {
            "ms" => crate::load::time(value),
            "%" => format!("{value:.2}%"),
            "/task" => format!("{value:.2}"),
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
        (ChangeKind::Performance | ChangeKind::Accuracy, _) => Cell::new(Tone::Good, "better"),
        (ChangeKind::Noise, _) => Cell::new(Tone::Dim, "noise"),
        (ChangeKind::Run | ChangeKind::Revision | ChangeKind::Client, _) => Cell::new(Tone::Dim, "changed"),
        (ChangeKind::NewFailure | ChangeKind::NewFinding | ChangeKind::NoLongerTested, _) => {
            Cell::new(Tone::Warn, "warning")
        }
    }
}

fn rewording(change: &Change) -> Option<Rewording> {
    Some(Rewording::new(change.name.clone(), change.before.as_ref()?, change.after.as_ref()?))
}
