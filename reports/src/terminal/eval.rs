//! The figures of an evaluation, the tools that were mistaken for one another, and the cases that went wrong.

use mcpgrill_core::report::eval::{EvalReport, Outcome};
use mcpgrill_core::report::{CheckResult, Report};

use super::failures;
use super::style::{draw, field, heading, line};
use crate::eval::{self, Side};
use crate::table::{Cell, Table, Tone};
use crate::words::{count, one_line};

/// What shows without `--verbose`.
const CONFUSIONS: usize = 5;
const MISSES: usize = 10;
const DESCRIPTION_BYTES: usize = 240;
const LINE_BYTES: usize = 140;
/// Two descriptions fit side by side in 110 columns.
const COLUMN: usize = 48;

pub(super) fn section(report: &Report, verbose: bool) -> String {
    let is_told = |result: &&CheckResult| verbose || !eval::is_about_a_case(result) || report.gates(result);
    let told = Report { results: report.results.iter().filter(is_told).cloned().collect(), ..report.clone() };
    let Some(eval) = &report.eval else { return String::new() };
    [
        confusions(eval, verbose),
        misses(eval, Outcome::WrongTool, "The wrong tool", verbose),
        misses(eval, Outcome::WrongArguments, "The wrong arguments", verbose),
        failures::section(&told, verbose),
        figures(report, eval),
    ]
    .concat()
}

fn figures(report: &Report, eval: &EvalReport) -> String {
    let setting: String = eval::setting(report, eval).iter().map(|(label, text)| field(label, text)).collect();
    let table = draw(&eval::figures(eval));
    if table.is_empty() { format!("\n{setting}") } else { format!("\n{table}\n{setting}") }
}

fn confusions(eval: &EvalReport, verbose: bool) -> String {
    let (most, bytes) = if verbose { (usize::MAX, usize::MAX) } else { (CONFUSIONS, DESCRIPTION_BYTES) };
    let mut table = Table::new([">times", "the right tool", "the model's pick"]);
    for confusion in eval.confusions.iter().take(most) {
        let sides = eval::sides(confusion, eval);
        let names = sides.iter().map(|side| Cell::new(Tone::Strong, one_line(&side.name, LINE_BYTES)));
        table.row([Cell::from(confusion.count)].into_iter().chain(names));
        let columns = sides.map(|Side { description, .. }| wrapped(&one_line(&description, bytes)));
        for row in 0..columns[0].len().max(columns[1].len()) {
            let pieces = columns.iter().map(|lines| lines.get(row).map_or("", String::as_str));
            table.row([""].into_iter().chain(pieces));
        }
    }
    let rest = more(eval.confusions.len().saturating_sub(most), "confusion");
    if table.rows.is_empty() { String::new() } else { heading("Mistaken for one another") + &draw(&table) + &rest }
}

/// Lines of at most [`COLUMN`] characters. A longer word is broken, as is text that has no spaces.
fn wrapped(text: &str) -> Vec<String> {
    let words = text.split_whitespace().map(|word| Vec::from_iter(word.chars()));
    let mut lines: Vec<String> = Vec::new();
    for word in words.flat_map(|word| Vec::from_iter(word.chunks(COLUMN).map(String::from_iter))) {
        match lines.last_mut() {
            Some(last) if last.chars().count() + word.chars().count() < COLUMN => last.extend([" ", &word]),
            _ => lines.push(word),
        }
    }
    lines
}

fn misses(eval: &EvalReport, outcome: Outcome, title: &str, verbose: bool) -> String {
    let (most, bytes) = if verbose { (usize::MAX, usize::MAX) } else { (MISSES, LINE_BYTES) };
    let all: Vec<_> = eval::misses(eval, outcome).collect();
    let mut text =
        if all.is_empty() { String::new() } else { heading(format!("{title}: {}", count(all.len(), "case"))) };
    for miss in all.iter().take(most) {
        text += &line(Tone::Plain, format!("line {}: {}", miss.case.line, one_line(&miss.case.name, bytes)));
        text += &line(Tone::Warn, format!("  {}", miss.found(bytes)));
    }
    text + &more(all.len().saturating_sub(most), "case")
}

fn more(hidden: usize, noun: &str) -> String {
    let words = format!("and {}, which --verbose shows", count(hidden, &format!("more {noun}")));
    if hidden == 0 { String::new() } else { line(Tone::Dim, words) }
}
