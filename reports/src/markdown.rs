//! GitHub-flavoured Markdown, for a pull request or a job summary.

use mcpgrill_protocol::text::printable;

use crate::page::{Block, Card, Page, Rewording};
use crate::table::{Cell, Table, Tone};

/// A comment on a pull request holds 65,536 characters.
const BUDGET: usize = 60_000;
const ROWS: usize = 200;

pub fn render(page: &Page) -> String {
    let conclusion = &page.conclusion;
    let mut text = format!("## mcpgrill: {}\n\n", inline(&page.title));
    text += &format!("**{}:** {}\n\n", conclusion.ending.word(), inline(&conclusion.headline));
    text.extend(conclusion.obstacles.iter().map(|obstacle| fenced(obstacle)));
    let mut left_out = false;
    for section in &page.sections {
        let mut heading = (!section.title.is_empty()).then(|| format!("### {}\n\n", inline(&section.title)));
        for block in section.blocks.iter().map(block).filter(|block| !block.is_empty()) {
            if text.len() + block.len() > BUDGET {
                left_out = true;
            } else {
                text.extend(heading.take().into_iter().chain([block]));
            }
        }
    }
    if left_out {
        text += "The rest is too long for a comment. The HTML report has it all.\n";
    }
    text.trim_end().to_owned() + "\n"
}

fn block(block: &Block) -> String {
    match block {
        Block::Table(rows) => table(rows),
        Block::Note(_, note) => format!("{}\n\n", inline(note)),
        Block::Facts(facts) => facts.iter().map(|(label, text)| format!("{label}: {}\n\n", inline(text))).collect(),
        Block::Failure(failure) => card(failure),
        Block::Rewording(rewording) => reworded(rewording),
        _ => String::new(),
    }
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut text = line(table.columns.iter().map(|column| cell(&Cell::from(&column.title))).collect());
    text += &line(table.columns.iter().map(|column| if column.is_numeric { "--:" } else { "---" }.into()).collect());
    text.extend(table.rows.iter().take(ROWS).map(|row| line(row.iter().map(cell).collect())));
    match table.rows.len().saturating_sub(ROWS) {
        0 => text + "\n",
        more => format!("{text}\nAnd {more} more.\n\n"),
    }
}

fn cell(cell: &Cell) -> String {
    // Readers disagree on whether a backslash before the escape cancels it.
    let text = inline(&cell.text).replace("\\|", "\\ |").replace('|', "\\|");
    if cell.tone == Tone::Bad && !text.is_empty() { format!("**{text}**") } else { text }
}

fn card(card: &Card) -> String {
    let heading = inline(&format!("{} {}, {}", card.label, card.id, card.revisions));
    let link = card.link.as_ref().map(|link| format!(" ([rule]({link}))")).unwrap_or_default();
    let open = if card.tone == Tone::Bad { " open" } else { "" };
    let evidence = fenced(&card.evidence());
    let title = inline(&card.title);
    format!("#### {heading}\n\n{title}{link}\n\n<details{open}><summary>Evidence</summary>\n\n{evidence}</details>\n\n")
}

fn reworded(rewording: &Rewording) -> String {
    let piece = |piece: &Cell| match (piece.tone, inline(&piece.text)) {
        (_, text) if text.is_empty() => None,
        (Tone::Bad, text) => Some(format!("<del>{text}</del>")),
        (Tone::Good, text) => Some(format!("<ins>{text}</ins>")),
        (_, text) => Some(text),
    };
    let pieces: Vec<_> = rewording.pieces.iter().filter_map(piece).collect();
    format!("**{}:** {}\n\n", inline(&rewording.name), pieces.join(" "))
}

/// One line, in which each word that could be markup, a link or a mention is a code span.
fn inline(text: &str) -> String {
    let text = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    // A code span that is already there counts as one word.
    let mut is_in_span = false;
    let words = text.split(|c| {
        is_in_span ^= c == '`';
        c == ' ' && !is_in_span
    });
    let span = |word: &str| match (&word.split('`').collect::<Vec<_>>()[..], backticks(word, 1)) {
        ([whole], _) if is_inert(whole) => word.to_owned(),
        ([before, code, after], _) if is_inert(before) && !code.is_empty() && is_inert(after) => word.to_owned(),
        ([_], _) => format!("`{word}`"),
        (_, ticks) => format!("{ticks} {word} {ticks}"),
    };
    words.map(span).collect::<Vec<_>>().join(" ")
}

fn is_inert(word: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || !c.is_ascii() || ",.;:'\"()/-+=%?".contains(c);
    word.chars().all(is_plain) && !word.contains("://") && !word.to_ascii_lowercase().contains("www.")
}

fn fenced(text: &str) -> String {
    let fence = backticks(text, 3);
    format!("{fence}text\n{}\n{fence}\n\n", printable(text.trim_end()))
}

/// A run of backticks that is longer than any in `text`.
fn backticks(text: &str, fewest: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(fewest.max(longest + 1))
}
