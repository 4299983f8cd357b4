//! Phrases that every format shares.

use std::collections::BTreeSet;

pub use mcpgrill_protocol::words::count;
use mcpgrill_protocol::{Revision, text};

/// `a, b and 3 more`.
pub fn some_of<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A list of revisions, with three or more in a row as `first to last`.
pub fn revisions(revisions: impl IntoIterator<Item = Revision>) -> String {
    let present: BTreeSet<_> = revisions.into_iter().collect();
    let runs = Revision::ALL.split(|revision| !present.contains(revision)).filter(|run| !run.is_empty());
    let phrase = |run: &[Revision]| match run {
        [first, _, .., last] => format!("{first} to {last}"),
        _ => some_of(run.iter().map(|revision| revision.as_str()), run.len()),
    };
    runs.map(phrase).collect::<Vec<_>>().join(", ")
}

/// `text` on one line of at most `limit` bytes.
pub fn one_line(text: &str, limit: usize) -> String {
    text::clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// A check's id, followed by the subject if there is one.
pub fn named(id: &str, subject: Option<&str>) -> String {
    subject.map_or(id.to_owned(), |subject| format!("{id} ({subject})"))
}

/// Whether a link is safe to write into any format. A saved report may hold anything.
pub fn is_plain_link(link: &str) -> bool {
    link.starts_with("https://") && link.chars().all(|c| c.is_ascii_alphanumeric() || "/:#.-_%".contains(c))
}

#[cfg(test)]
mod tests {
    use Revision::*;

    use super::*;

    #[test]
    fn only_unbroken_runs_of_revisions_are_shortened() {
        assert_eq!(revisions(Revision::ALL), "2024-11-05 to 2026-07-28");
        assert_eq!(revisions([V2025_11_25, V2024_11_05, V2025_03_26]), "2024-11-05, 2025-03-26, 2025-11-25");
    }
}
