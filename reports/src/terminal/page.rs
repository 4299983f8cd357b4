//! Drawing a page in a terminal.

use super::style::{draw, field, heading, line, paint};
use crate::page::{Block, Card, Page, Rewording, Section};
use crate::table::{Cell, Tone};

pub fn render(page: Page) -> String {
    let title = paint(Tone::Strong, Cell::from(&page.title).text);
    format!("{title}\n{}{}", sections(page.sections), super::closing(&page.conclusion, ""))
}

pub(super) fn sections(sections: impl IntoIterator<Item = Section>) -> String {
    let mut text = String::new();
    for section in sections {
        let mut body = String::new();
        for (index, next) in section.blocks.iter().enumerate() {
            let follows_facts = index > 0 && matches!(section.blocks[index - 1], Block::Facts(_));
            body.extend((follows_facts && matches!(next, Block::Table(_))).then_some('\n'));
            body += &block(next);
        }
        // A title such as "0 of 9 spans exported" tells something by itself.
        if !body.is_empty() || section.blocks.is_empty() {
            text += &if section.title.is_empty() { "\n".to_owned() } else { heading(&section.title) };
            text += &body;
        }
    }
    text
}

fn block(block: &Block) -> String {
    match block {
        Block::Table(table) => draw(table),
        Block::Note(tone, note) => line(*tone, note),
        Block::Facts(facts) => facts.iter().map(|(label, text)| field(label, text)).collect(),
        Block::Failure(failure) => card(failure),
        Block::Rewording(rewording) => reworded(rewording),
        _ => String::new(),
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
