//! The report as a server's author reads it in a terminal. The caller strips the colour where there is none.

pub mod clients;
mod eval;
mod failures;
mod load;
pub mod offer;
pub(crate) mod page;
mod review;
mod style;

use std::collections::BTreeMap;

use mcpgrill_core::report::{Kind, Report, Status};

use self::style::{draw, field, heading, line, paint};
use crate::conclusion::{Conclusion, Ending};
use crate::finding::Gap;
use crate::page::{checklist, fuzz, scenarios, traces, traffic};
use crate::table::{Cell, Table, Tone};
use crate::words::{count, one_line, revisions, some_of};
use crate::{grade, scope};

/// What shows of the untested checks without `--verbose`.
const GAPS: usize = 6;
const REASON_BYTES: usize = 200;

pub fn render(report: &Report, verbose: bool) -> String {
    let details = match report.kind {
        Kind::Review if !verbose => review::section(report),
        Kind::Eval => eval::section(report, verbose),
        _ => details(report, verbose),
    };
    let scope: String = scope::lines(report).iter().map(|(label, text)| field(label, text)).collect();
    let scope = if report.kind == Kind::Review && !verbose { clients::lines(report) + &scope } else { scope };
    [
        paint(Tone::Strong, Cell::from(grade::subject(report)).text) + "\n",
        details,
        if scope.is_empty() { scope } else { format!("\n{scope}") },
        closing(&Conclusion::of(report), &format!(" in {:.1} s", report.run.seconds)),
    ]
    .concat()
}

fn details(report: &Report, verbose: bool) -> String {
    let verdicts = draw(&grade::table(report));
    [
        if verdicts.is_empty() { verdicts } else { format!("\n{verdicts}") },
        page::sections(fuzz::sections(report)),
        load::section(report),
        page::sections(scenarios::section(report)),
        page::sections(traffic::section(report)),
        clients::section(report, verbose),
        failures::section(report, verbose),
        if verbose { listing(report, Status::Pass, "Passed") } else { String::new() },
        if verbose { listing(report, Status::NotApplicable, "Not applicable") } else { String::new() },
        page::sections(traces::section(report)),
        untested(report, verbose),
        page::sections(checklist::section(report)),
    ]
    .concat()
}

/// One line for each check that has results with `status`.
fn listing(report: &Report, status: Status, title: &str) -> String {
    let mut checks = BTreeMap::new();
    for result in report.results.iter().filter(|result| result.status == status) {
        checks.entry(&result.id).or_insert((result, Vec::new())).1.push(result.revision);
    }
    let mut table = Table::new(["", "", ""]);
    for (id, (result, seen_in)) in checks {
        let tone = if status == Status::Pass { Tone::Good } else { Tone::Plain };
        let about = result.reason.as_ref().unwrap_or(&result.title);
        table.row([Cell::new(tone, id), Cell::new(Tone::Dim, revisions(seen_in)), about.into()]);
    }
    if table.rows.is_empty() { String::new() } else { heading(title) + &draw(&table) }
}

fn untested(report: &Report, verbose: bool) -> String {
    let gaps = Gap::all(report);
    if gaps.is_empty() {
        return String::new();
    }
    let checks_in = |gaps: &[Gap]| count(gaps.iter().map(|gap| gap.ids.len()).sum(), "check");
    let (shown, hidden) = gaps.split_at(if verbose { gaps.len() } else { gaps.len().min(GAPS) });
    let (reason_bytes, named) = if verbose { (usize::MAX, usize::MAX) } else { (REASON_BYTES, 2) };
    let mut text = heading(format!("Not tested: {}", checks_in(&gaps)));
    for gap in shown {
        text += &line(Tone::Plain, one_line(gap.reason, reason_bytes));
        text += &line(Tone::Dim, format!("  {}", some_of(&gap.ids, named)));
    }
    if !hidden.is_empty() {
        text += &line(Tone::Plain, format!("and {} for other reasons, which --verbose shows", checks_in(hidden)));
    }
    text
}

fn closing(Conclusion { ending, headline, obstacles }: &Conclusion, duration: &str) -> String {
    let obstacles: String = obstacles.iter().map(|obstacle| line(Tone::Plain, obstacle)).collect();
    let (word, headline) = (paint(ending.tone(), ending.word()), paint(Tone::Plain, headline));
    match ending {
        Ending::NoToolTested => format!("\n{headline}{duration}\n{word}\n"),
        _ => format!("\n{word}: {headline}{duration}\n{obstacles}"),
    }
}
