//! The words of names and descriptions.

use std::collections::BTreeSet;

pub use mcpgrill_protocol::words::split;

const FILLERS: &[&str] = &["a", "an", "the", "this", "that", "to", "of", "for", "tool", "function", "it"];

/// The words that carry meaning, without the endings of plurals and of the third person.
pub fn stems(text: &str) -> BTreeSet<String> {
    let telling = split(text).into_iter().filter(|word| !FILLERS.contains(&word.as_str()));
    telling.map(|word| word.trim_end_matches('s').trim_end_matches('e').to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_and_its_rewording_have_the_same_stems() {
        assert_eq!(stems("searchOrders"), stems("Searches the orders."));
    }
}
