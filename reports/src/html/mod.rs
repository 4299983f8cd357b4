//! One self-contained page. It runs no script: even its filters are CSS.

mod svg;

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use mcpgrill_protocol::text::printable;

use crate::page::{Block, Filtered, Page};
use crate::table::Tone;

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page,
}

pub fn render(page: &Page) -> String {
    printable(&Html { page }.render().unwrap_or_default().replace("\r\n", "\n")) + "\n"
}

/// The CSS class of each value of each facet. They are numbered, since a value may be any text.
struct Facets<'a>(BTreeMap<&'static str, BTreeMap<&'a str, String>>);

impl<'a> Facets<'a> {
    fn of(filtered: &'a Filtered) -> Self {
        let tags: BTreeSet<_> = filtered.tags.iter().flatten().collect();
        let mut facets: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for (number, (facet, value)) in tags.into_iter().enumerate() {
            facets.entry(*facet).or_default().insert(value.as_str(), format!("t{number}"));
        }
        Self(facets)
    }

    fn classes(&self, tags: &[(&'static str, String)]) -> String {
        let classes = tags.iter().filter_map(|(facet, value)| self.0.get(facet)?.get(value.as_str()));
        classes.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}
