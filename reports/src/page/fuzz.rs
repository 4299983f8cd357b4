//! What a `fuzz` run sent to each tool, and to the rest of the server.

use mcpgrill_core::report::Report;
use mcpgrill_core::report::fuzz::{Coverage, LeftAlone};

use super::{Block, Section};
use crate::table::{Cell, Table, Tone};
use crate::words::{count, one_line, some_of};

/// A longer table shows only this many rows. The JSON report has them all.
const ROWS: usize = 60;
const NAME_BYTES: usize = 50;
const NOTE_BYTES: usize = 300;
const NAMED: usize = 8;
const GUIDE: &str = "`succeeded` is the share of the valid cases that got a result. `branches` counts the optional \
    members, enum values and alternatives of the schema that some input reached.";

pub fn sections(report: &Report) -> Vec<Section> {
    let Some(fuzz) = &report.fuzz else { return Vec::new() };
    let subjects: Vec<_> = fuzz.tools.iter().chain(&fuzz.others).collect();
    let cases: u64 = subjects.iter().map(|subject| subject.cases).sum();
    let (shown, hidden) = subjects.split_at(subjects.len().min(ROWS));
    let mut table = Table::new(["subject", ">cases", ">succeeded", ">branches"]);
    shown.iter().for_each(|subject| table.row(row(subject)));
    let mut blocks = vec![Block::Guide(GUIDE.to_owned()), Block::Table(table)];
    if !hidden.is_empty() {
        blocks.push(Block::Note(Tone::Dim, format!("and {} more, which --json shows", hidden.len())));
    }
    for subject in shown {
        let name = one_line(&subject.name, NAME_BYTES);
        let notes = subject.notes.iter().map(|note| format!("{name}: {}", one_line(note, NOTE_BYTES)));
        blocks.extend(notes.map(|note| Block::Note(Tone::Warn, note)));
    }
    let title = format!("{} with seed {}", count(cases as usize, "case"), fuzz.seed);
    [Section::new(title, blocks).named("Fuzzing")].into_iter().chain(left_alone(&fuzz.left_alone)).collect()
}

/// The share that succeeded is of the valid cases.
fn row(subject: &Coverage) -> [Cell; 4] {
    let succeeded = match (subject.succeeded * 100).checked_div(subject.valid) {
        Some(_) if subject.succeeded == 0 => Cell::new(Tone::Warn, "0%"),
        Some(share) => format!("{}%", share.max(1)).into(),
        None => "".into(),
    };
    let branches = (subject.branches > 0).then(|| format!("{}/{}", subject.branches_reached, subject.branches));
    [one_line(&subject.name, NAME_BYTES).into(), subject.cases.into(), succeeded, branches.unwrap_or_default().into()]
}

fn left_alone(all: &[LeftAlone]) -> Option<Section> {
    let mut sorted: Vec<_> = all.iter().collect();
    sorted.sort_by_key(|left| &left.reason);
    let describe = |alike: &[&LeftAlone]| {
        let names = some_of(alike.iter().map(|left| one_line(&left.name, NAME_BYTES)), NAMED);
        Block::Note(Tone::Plain, format!("{names}: {}", one_line(&alike[0].reason, NOTE_BYTES)))
    };
    let lines = sorted.chunk_by(|a, b| a.reason == b.reason).take(ROWS).map(describe);
    (!all.is_empty()).then(|| Section::new("Left alone", lines))
}
