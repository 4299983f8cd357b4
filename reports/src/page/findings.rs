//! A run's failures, in the order in which to fix them.

use mcpgrill_core::report::Report;

use super::{Block, Card, Section};
use crate::finding::Finding;
use crate::table::Tone;
use crate::totals::{Standing, Totals};
use crate::words::count;

/// How many warnings are laid open when nothing of the author's fails the run.
const OPEN_WARNINGS: usize = 3;

/// What fails the run.
pub fn gating(report: &Report, in_full: bool) -> [Section; 2] {
    let stale = report.stale.iter().map(|entry| Block::Note(Tone::Bad, entry.clone()));
    let advice = Block::Guide("Take these out of the baseline, or pass `--update-baseline`.".to_owned());
    [
        section("To fix first", report, Standing::Failed, usize::MAX, in_full),
        Section::new("In the baseline but no longer failing", [advice].into_iter().chain(stale))
            .named("Stale baseline")
            .counting(report.stale.len()),
    ]
}

/// The failures that do not fail the run.
pub fn others(report: &Report, in_full: bool) -> [Section; 3] {
    let has_graver = Finding::all(report).iter().any(|finding| finding.gates && !finding.is_the_sdks());
    let open = if has_graver || report.load.is_some() || report.eval.is_some() { 0 } else { OPEN_WARNINGS };
    let warnings = if report.load.is_some() { "Diagnoses and warnings" } else { "Warnings" };
    [
        section(warnings, report, Standing::Warned, open, in_full),
        section("Left to the SDK", report, Standing::LeftToTheSdk, 0, in_full),
        section("Accepted by the baseline", report, Standing::Accepted, 0, in_full),
    ]
}

/// The author's findings, of which the first `open` are laid open, and then the SDK's.
fn section(title: &str, report: &Report, standing: Standing, open: usize, in_full: bool) -> Section {
    let mut findings = Finding::all(report);
    findings.retain(|it| standing == if it.gates { Standing::Failed } else { Standing::of(report, it.example()) });
    let checks = Totals::of(report, &report.results).count(&[standing]);
    let mut blocks = Vec::new();
    if findings.len() < checks {
        let (checks, causes) = (count(checks, "check"), count(findings.len(), "cause"));
        blocks.push(Block::Guide(format!("{checks} with {causes}. What follows from a failure is named under it.")));
    } else if findings.len() > checks && checks > 0 {
        let (checks, findings) = (count(checks, "check"), count(findings.len(), "finding"));
        blocks
            .push(Block::Guide(format!("{findings}. The heading counts {checks}, each once and by its worst result.")));
    }
    let own = findings.iter().take_while(|finding| !finding.is_the_sdks()).count();
    for (index, finding) in findings.iter().enumerate() {
        if index == own {
            blocks.push(Block::Guide(on_the_sdk(report, standing)));
        }
        // The diagnoses are what a load report is read for.
        let is_diagnosis = standing == Standing::Warned && finding.example().id.starts_with("load/");
        let is_open = is_diagnosis || index < open.min(own) || (index == 0 && finding.gates);
        let mut card = Card { is_open, ..Card::new(finding, in_full) };
        if standing == Standing::LeftToTheSdk {
            // The verdict does not count it among the warnings.
            (card.tone, card.label) = (Tone::Plain, card.example.level.to_string());
        }
        blocks.push(Block::Failure(card));
    }
    Section::new(title, blocks).counting(checks)
}

fn on_the_sdk(report: &Report, standing: Standing) -> String {
    let sdk = report.sdk.as_ref().map(|sdk| format!(" ({sdk})")).unwrap_or_default();
    let way_out = if standing == Standing::Failed { " With `--accept-sdk` they fail no run." } else { "" };
    format!("These come from the SDK{sdk}: the least server built on it fails in the same way.{way_out}")
}
