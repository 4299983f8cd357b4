//! A changed text, word by word.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::table::{Cell, Tone};

/// After this long, the words that are left count as replaced.
const REWORDING_TIME: Duration = Duration::from_millis(200);

/// Removed pieces are [`Tone::Bad`] and added ones [`Tone::Good`].
pub struct Rewording {
    pub name: String,
    pub pieces: Vec<Cell>,
}

impl Rewording {
    pub(super) fn new(name: String, before: &str, after: &str) -> Self {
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
