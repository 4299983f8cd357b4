//! Markers that are made from call ids, so that any marker in an answer names its call without a table.

use std::sync::LazyLock;

use mcpgrill_protocol::marker::{DIGITS, PREFIX};
use memchr::memmem::Finder;

const MASK: u64 = (1 << (4 * DIGITS)) - 1;

static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(PREFIX));

pub(super) type Marker = [u8; PREFIX.len() + DIGITS];

#[derive(Debug)]
pub(super) struct Markers {
    /// It keeps the markers of other runs and machines apart from these.
    base: u64,
}

impl Markers {
    pub fn new() -> Self {
        Self { base: rand::random() }
    }

    pub fn of(&self, id: u64) -> Marker {
        let (mut marker, value): (Marker, _) = ([0; _], self.base.wrapping_add(id));
        let (prefix, digits) = marker.split_at_mut(PREFIX.len());
        prefix.copy_from_slice(PREFIX.as_bytes());
        for (place, digit) in digits.iter_mut().rev().enumerate() {
            *digit = b"0123456789abcdef"[(value >> (4 * place)) as usize & 15];
        }
        marker
    }

    /// The id behind each marker in `text`. For a marker of another run it is far above any that was sent.
    pub fn ids_in(&self, text: &str) -> impl Iterator<Item = u64> {
        FINDER.find_iter(text.as_bytes()).filter_map(move |at| {
            let digits = text.get(at + PREFIX.len()..)?.get(..DIGITS)?;
            Some(u64::from_str_radix(digits, 16).ok()?.wrapping_sub(self.base) & MASK)
        })
    }
}
