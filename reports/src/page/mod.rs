//! A document laid out for people, in no format yet. All its text is raw: each format escapes it.

mod card;
mod diff;
mod load;
mod matrix;
mod plots;
mod report;
mod results;

use std::time::Duration;

pub use card::Card;
pub use plots::Plot;
pub use results::{Area, Filtered};
use similar::{ChangeTag, TextDiff};

use crate::Conclusion;
use crate::table::{Cell, Table, Tone};

/// After this long, the words that are left count as replaced.
const REWORDING_TIME: Duration = Duration::from_millis(200);

pub struct Page {
    pub title: String,
    pub conclusion: Conclusion,
    pub sections: Vec<Section>,
    /// When and by what it was made.
    pub footer: String,
}

pub struct Section {
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Table(Table),
    Note(String),
    /// Text that is already set in columns.
    Verbatim(String),
    Failure(Card),
    Rewording(Rewording),
    /// Only HTML draws this block and the next two.
    Coverage(Vec<Area>),
    Plots(Vec<Plot>),
    Filtered(Filtered),
}

/// A changed text, word by word. Removed pieces are [`Tone::Bad`] and added ones [`Tone::Good`].
pub struct Rewording {
    pub name: String,
    pub pieces: Vec<Cell>,
}

impl Page {
    fn new(title: String, conclusion: Conclusion) -> Self {
        Self { title, conclusion, sections: Vec::new(), footer: String::new() }
    }

    /// Leaves out the blocks that are empty, and the section if all are.
    fn add(&mut self, title: impl Into<String>, blocks: impl IntoIterator<Item = Block>) {
        let blocks: Vec<_> = blocks.into_iter().filter(|block| !block.is_empty()).collect();
        if !blocks.is_empty() {
            self.sections.push(Section { title: title.into(), blocks });
        }
    }
}

impl Block {
    fn is_empty(&self) -> bool {
        match self {
            Self::Table(table) => table.rows.is_empty(),
            Self::Note(text) | Self::Verbatim(text) => text.trim().is_empty(),
            Self::Coverage(areas) => areas.is_empty(),
            Self::Plots(plots) => plots.is_empty(),
            Self::Filtered(filtered) => filtered.table.rows.is_empty(),
            Self::Failure(_) | Self::Rewording(_) => false,
        }
    }
}

impl Rewording {
    fn new(name: String, before: &str, after: &str) -> Self {
        let [before, after] = [before, after].map(|text| text.split_whitespace().collect::<Vec<_>>());
        let mut pieces: Vec<Cell> = Vec::new();
        for change in TextDiff::configure().timeout(REWORDING_TIME).diff_slices(&before, &after).iter_all_changes() {
            let tone = match change.tag() {
                ChangeTag::Equal => Tone::Plain,
                ChangeTag::Delete => Tone::Bad,
                ChangeTag::Insert => Tone::Good,
            };
            match pieces.last_mut() {
                Some(last) if last.tone == tone => last.text.extend([" ", change.value()]),
                _ => pieces.push(Cell::new(tone, change.value())),
            }
        }
        Self { name, pieces }
    }
}
