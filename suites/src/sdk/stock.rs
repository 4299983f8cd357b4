//! What the least server on each release of each SDK does. `targets/real/stock/record.py` writes the table.

use std::sync::LazyLock;

use super::Marks;
use super::way::UNEXPLAINED;

/// One release over one transport.
#[derive(Debug, Default)]
pub(super) struct Release<'a> {
    pub sdk: &'a str,
    pub version: &'a str,
    pub transport: &'a str,
    pub marks: Marks,
    pub failures: Vec<Failure<'a>>,
    /// The checks that fail until a setting is made, each with that setting.
    pub settings: Vec<(&'a str, &'a str)>,
}

#[derive(Debug)]
pub(super) struct Failure<'a> {
    pub id: &'a str,
    way: &'a str,
    pub fixed_in: Option<&'a str>,
}

/// Each SDK's releases come oldest first.
pub(super) fn releases() -> &'static [Release<'static>] {
    static RELEASES: LazyLock<Vec<Release>> = LazyLock::new(|| parse(include_str!("stock.tsv")));
    &RELEASES
}

pub(super) fn parse(table: &str) -> Vec<Release<'_>> {
    let mut releases: Vec<Release> = Vec::new();
    for line in table.lines() {
        match (&line.split('\t').collect::<Vec<_>>()[..], releases.last_mut()) {
            (&["release", sdk, version, transport], _) => {
                releases.push(Release { sdk, version, transport, ..Release::default() });
            }
            (&["mark", name, mark], Some(release)) => _ = release.marks.insert(name.to_owned(), mark.to_owned()),
            (&["fails", id, way, ref fixed_in @ ..], Some(release)) => {
                release.failures.push(Failure { id, way, fixed_in: fixed_in.first().copied() });
            }
            (&["setting", id, setting], Some(release)) => release.settings.push((id, setting)),
            _ => {}
        }
    }
    releases
}

impl Release<'_> {
    pub fn failure(&self, id: &str, way: &str) -> Option<&Failure<'_>> {
        self.failures.iter().find(|failure| failure.id == id && failure.way == way && !way.ends_with(UNEXPLAINED))
    }

    /// Whether it once died with this error, of no one input.
    pub fn died_of(&self, error: &str) -> bool {
        self.failures.iter().any(|failure| failure.way.strip_suffix(error).is_some_and(|way| way.ends_with(" with ")))
    }

    pub fn setting_for(&self, id: &str) -> Option<&str> {
        self.settings.iter().find(|(cured, _)| *cured == id).map(|(_, setting)| *setting)
    }
}
