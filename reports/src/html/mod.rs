//! One self-contained page. It runs no script: even its filters are CSS.

mod facets;
mod prose;
mod svg;

use askama::Template;
use mcpgrill_core::report::{CheckResult, Direction, Level, Owner};
use mcpgrill_protocol::text::printable;

use self::facets::Facets;
use self::prose::prose;
use crate::page::{Block, Page, Section, smallest_input};
use crate::table::{Cell, Column, Tone};
use crate::words::{one_line, some_of};

/// A coloured cell of at most this length is drawn as a label.
const MARK_BYTES: usize = 18;
const NAMED_SUBJECTS: usize = 4;
const NAME_BYTES: usize = 50;

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page,
}

pub fn render(page: &Page) -> String {
    printable(&Html { page }.render().unwrap_or_default().replace("\r\n", "\n")) + "\n"
}

fn name(section: &Section) -> &str {
    section.name.unwrap_or(&section.title)
}

/// What the title says beyond the name.
fn subtitle(section: &Section) -> &str {
    let rest = section.title.strip_prefix(name(section)).unwrap_or(&section.title);
    rest.trim_start_matches(": ")
}

fn has_filters(section: &Section) -> bool {
    section.blocks.iter().any(|block| matches!(block, Block::Filtered(_)))
}

fn is_mark(cell: &Cell, column: &Column) -> bool {
    matches!(cell.tone, Tone::Good | Tone::Warn | Tone::Bad) && !column.is_numeric && cell.text.len() <= MARK_BYTES
}

fn subjects(failures: &[CheckResult]) -> String {
    let subject = |failure: &CheckResult| one_line(failure.subject.as_deref().unwrap_or("the server"), NAME_BYTES);
    some_of(failures.iter().map(subject), NAMED_SUBJECTS)
}

fn other_fix<'a>(failure: &'a CheckResult, example: &CheckResult) -> Option<&'a String> {
    failure.fix.as_ref().filter(|_| failure.fix != example.fix)
}

fn meaning(level: &Level) -> &'static str {
    match level {
        Level::Must => "The specification requires it",
        Level::Robustness => "The server died, hung, leaked, answered 5xx to a mistake, or mixed up clients",
        Level::Policy => "The target file, a scenario or a threshold promises it",
        Level::Should => "The specification recommends it",
        Level::Advice => "Good practice",
    }
}
