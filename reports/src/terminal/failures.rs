//! Each failure once, with its next step.

use mcpgrill_core::report::Report;

use super::page::card;
use super::style::{draw, heading, line};
use crate::finding::Finding;
use crate::page::Card;
use crate::table::{Cell, Table, Tone};
use crate::words::one_line;

const REASON_BYTES: usize = 110;
const FOUND_BYTES: usize = 60;

pub(super) fn section(report: &Report, verbose: bool) -> String {
    let (accepted, open): (Vec<_>, Vec<_>) = Finding::all(report).into_iter().partition(Finding::is_accepted);
    let (brief, whole): (Vec<_>, Vec<_>) = open.iter().partition(|finding| finding.is_the_sdks() && !verbose);
    let mut text: String = whole.iter().map(|finding| card(&Card::new(finding, verbose))).collect();
    text += &(of_the_sdk(&brief) + &stale(report));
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

/// A row for each, since the author cannot mend them.
fn of_the_sdk(findings: &[&Finding]) -> String {
    let mut table = Table::new(["", "", ""]);
    for finding in findings {
        let (example, (tone, word)) =
            (finding.example(), if finding.gates { (Tone::Bad, "FAIL") } else { (Tone::Warn, "WARN") });
        let found = example.found.as_deref().and_then(|found| found.split(['\n', ';']).next()).unwrap_or_default();
        let remarks = [
            Some(one_line(found, FOUND_BYTES)),
            finding.consequences().map(|ids| format!("explains {ids}")),
            example.fixed_in.as_ref().map(|version| format!("fixed in {version}")),
        ];
        let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
        table.row([
            Cell::new(tone, format!("{word} {}", example.level)),
            (&example.id).into(),
            Cell::new(Tone::Dim, remarks),
        ]);
    }
    let way_out =
        if findings.iter().any(|finding| finding.gates) { "; with --accept-sdk they fail no run" } else { "" };
    let title = format!("The SDK's faults (--verbose shows each in full{way_out})");
    if findings.is_empty() { String::new() } else { heading(title) + &draw(&table) }
}

/// What the baseline accepts in vain.
pub(super) fn stale(report: &Report) -> String {
    let title = heading("In the baseline but no longer failing (take them out, or pass --update-baseline)");
    let entries: String = report.stale.iter().map(|entry| line(Tone::Bad, entry)).collect();
    if entries.is_empty() { entries } else { title + &entries }
}
