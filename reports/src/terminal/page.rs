//! Drawing a page in a terminal.

use super::style::{draw, field, heading, line, paint};
use crate::page::{Block, Card, Page, Rewording};
use crate::table::{Cell, Tone};

pub fn render(page: &Page) -> String {
    let mut text = paint(Tone::Strong, Cell::from(&page.title).text) + "\n";
    for section in &page.sections {
        let body: String = section.blocks.iter().map(block).collect();
        if !body.is_empty() {
            text += &if section.title.is_empty() { "\n".to_owned() } else { heading(&section.title) };
            text += &body;
        }
    }
    text + &super::closing(&page.conclusion, "")
}

fn block(block: &Block) -> String {
    match block {
        Block::Table(table) => draw(table),
        Block::Note(note) => line(Tone::Dim, note),
        Block::Verbatim(text) => text.lines().map(|text| line(Tone::Plain, text)).collect(),
        Block::Failure(failure) => card(failure),
        Block::Rewording(rewording) => reworded(rewording),
        Block::Coverage(_) | Block::Plots(_) | Block::Filtered(_) => String::new(),
    }
}

pub(super) fn card(card: &Card) -> String {
    let head = [paint(card.tone, &card.label), paint(Tone::Strong, &card.id), paint(Tone::Dim, &card.revisions)];
    let mut text = format!("\n{} {}  {}\n{}", head[0], head[1], head[2], field("rule", &card.title));
    text.extend(card.link.iter().map(|link| field("", link)));
    text.extend(card.fields.iter().map(|(label, text)| field(label, text)));
    text
}

/// Marked as `git diff --word-diff` does, so that it reads without colour too.
fn reworded(rewording: &Rewording) -> String {
    let piece = |piece: &Cell| match piece.tone {
        Tone::Bad => paint(piece.tone, format!("[-{}-]", piece.text)),
        Tone::Good => paint(piece.tone, format!("{{+{}+}}", piece.text)),
        _ => paint(piece.tone, &piece.text),
    };
    let pieces: Vec<_> = rewording.pieces.iter().map(piece).collect();
    format!("\n{}    {}\n", line(Tone::Dim, &rewording.name), pieces.join(" "))
}
