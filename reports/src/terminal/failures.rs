//! Each failure once, with its next step.

use mcpgrill_core::report::Report;

use super::page::card;
use super::style::{draw, heading, line};
use crate::finding::Finding;
use crate::page::Card;
use crate::table::{Cell, Table, Tone};
use crate::words::one_line;

const REASON_BYTES: usize = 110;

pub(super) fn section(report: &Report, verbose: bool) -> String {
    let (accepted, open): (Vec<_>, Vec<_>) = Finding::all(report).into_iter().partition(Finding::is_accepted);
    let mut text: String = open.iter().map(|finding| card(&Card::new(finding, verbose))).collect();
    if !report.stale.is_empty() {
        text += &heading("In the baseline but no longer failing (take them out, or pass --update-baseline)");
        text.extend(report.stale.iter().map(|entry| line(Tone::Bad, entry)));
    }
    if !accepted.is_empty() {
        let mut table = Table::new(["", "", ""]);
        for example in accepted.iter().map(Finding::example) {
            let reason = one_line(example.accepted.as_deref().unwrap_or_default(), REASON_BYTES);
            table.row([example.level.into(), (&example.id).into(), Cell::new(Tone::Dim, reason)]);
        }
        text += &(heading("Accepted by the baseline") + &draw(&table));
    }
    text
}
