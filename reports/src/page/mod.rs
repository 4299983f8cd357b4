//! A document laid out for people, in no format yet. All its text is raw: each format escapes it.
//!
//! A command's own figures are a function from a report to [`Section`]s, in a file of its own here. The terminal,
//! Markdown and HTML can each draw those.

mod card;
pub mod checklist;
mod clients;
mod diff;
mod eval;
mod findings;
pub mod fuzz;
mod load;
mod matrix;
mod plots;
mod report;
mod results;
mod rewording;
pub mod scenarios;
mod smallest_input;
pub mod traces;
pub mod traffic;

use std::fmt::Display;

pub use card::Card;
pub use plots::Plot;
pub use results::{Filtered, Tally};
pub use rewording::Rewording;
pub use smallest_input::smallest_input;

use crate::Conclusion;
use crate::table::{Cell, Table, Tone};

pub struct Page {
    /// The command that made it.
    pub command: &'static str,
    pub title: String,
    pub conclusion: Conclusion,
    /// What HTML sets beside the verdict.
    pub overview: Vec<Block>,
    pub sections: Vec<Section>,
    /// When and by what it was made.
    pub footer: String,
}

#[derive(Default)]
pub struct Section {
    pub title: String,
    /// What HTML calls it, where the title is empty or a whole sentence.
    pub name: Option<&'static str>,
    /// How many checks or changes it is about.
    pub count: Option<usize>,
    /// HTML hides it until the reader opens it.
    pub is_folded: bool,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Table(Table),
    Note(Tone, String),
    /// A label and a text for each.
    Facts(Vec<(&'static str, String)>),
    Failure(Card),
    Rewording(Rewording),
    /// Only HTML draws this block and those below. It says how to read what follows.
    Guide(String),
    /// What each mark in the next table means.
    Legend(Vec<(Cell, &'static str)>),
    Figures(Vec<Figure>),
    Tally(Tally),
    /// The checks of each area.
    Coverage(Vec<(String, Tally)>),
    /// The names of the old and the new report.
    Sides(String, String),
    Plots(Vec<Plot>),
    Filtered(Filtered),
}

/// A number that is set large.
pub struct Figure {
    pub tone: Tone,
    pub value: String,
    pub label: &'static str,
}

impl Page {
    fn new(command: &'static str, title: String, conclusion: Conclusion) -> Self {
        Self { command, title, conclusion, overview: Vec::new(), sections: Vec::new(), footer: String::new() }
    }

    /// Leaves out the sections that are empty.
    fn add(&mut self, sections: impl IntoIterator<Item = Section>) {
        self.sections.extend(sections.into_iter().filter(|section| !section.blocks.is_empty()));
    }
}

impl Section {
    /// Leaves out the blocks that are empty, and all if the rest only explain those.
    pub fn new(title: impl Into<String>, blocks: impl IntoIterator<Item = Block>) -> Self {
        let mut blocks: Vec<_> = blocks.into_iter().filter(|block| !block.is_empty()).collect();
        if blocks.iter().all(|block| matches!(block, Block::Guide(_) | Block::Legend(_))) {
            blocks.clear();
        }
        Self { title: title.into(), blocks, ..Self::default() }
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    pub fn counting(self, count: usize) -> Self {
        Self { count: Some(count).filter(|count| *count > 0), ..self }
    }

    pub fn folded(self) -> Self {
        Self { is_folded: true, ..self }
    }
}

impl Block {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Table(table) => table.rows.is_empty(),
            Self::Note(_, text) | Self::Guide(text) => text.trim().is_empty(),
            Self::Facts(facts) => facts.is_empty(),
            Self::Figures(figures) => figures.is_empty(),
            Self::Tally(tally) => tally.total() == 0,
            Self::Coverage(areas) => areas.is_empty(),
            Self::Plots(plots) => plots.is_empty(),
            Self::Filtered(filtered) => filtered.table.rows.is_empty(),
            Self::Failure(_) | Self::Rewording(_) | Self::Legend(_) | Self::Sides(..) => false,
        }
    }
}

impl Figure {
    pub fn new(tone: Tone, value: impl Display, label: &'static str) -> Self {
        Self { tone, value: value.to_string(), label }
    }
}
