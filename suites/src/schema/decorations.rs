//! Annotations and icons, which many kinds of object may carry.

use std::sync::LazyLock;

use regex::Regex;

use crate::content::{Found, blocks, descriptions, items, listed, of_type, pattern, quoted};
use crate::message_schemas;
use crate::prelude::*;

const WATCHES_ANNOTATED: &str = "Nothing: it watches resources, templates and content blocks.";

pub(super) const ANNOTATIONS: Check = Check {
    id: "schema/annotations",
    title: "An `audience` is user or assistant, and a `priority` is from 0 to 1",
    clauses: &[must(V2024_11_05, "schema#annotations"), must(V2025_06_18, "server/resources#annotations")],
    sends: WATCHES_ANNOTATED,
    passes: "Each `annotations` object has those types, or is absent.",
    fix: "Make `audience` an array of roles, and scale `priority` into 0 to 1.",
    unseen: "no resource or content block had annotations",
    watch: Some(annotations),
    ..CHECK
};

fn annotations(transcript: &Transcript, tally: &mut Tally) {
    for (message, annotations) in all_annotations(transcript) {
        tally.record(message_schemas::ANNOTATIONS.judge(transcript.revision, annotations).showing(message));
    }
}

fn all_annotations(transcript: &Transcript) -> impl Iterator<Item = Found<'_>> {
    let holders = listed(transcript, Listing::RESOURCES).chain(listed(transcript, Listing::TEMPLATES));
    holders.chain(blocks(transcript)).filter_map(|(message, holder)| Some((message, holder.get("annotations")?)))
}

pub(super) const LAST_MODIFIED: Check = Check {
    id: "schema/last-modified-format",
    title: "`lastModified` is an ISO 8601 time",
    clauses: &[should(V2025_06_18, "server/resources#annotations")],
    sends: WATCHES_ANNOTATED,
    passes: "Any ISO 8601 date, with or without a time and a zone.",
    fix: "Format it like 2025-01-12T15:00:58Z, in place of a number of seconds or the locale's form.",
    unseen: "no annotation had lastModified",
    watch: Some(last_modified),
    ..CHECK
};

fn last_modified(transcript: &Transcript, tally: &mut Tally) {
    for (message, annotations) in all_annotations(transcript) {
        let stamp = &annotations["lastModified"];
        if let Some(text) = stamp.as_str() {
            tally.expect(message, is_iso_8601(text), "an ISO 8601 time", || quoted(stamp));
        }
    }
}

fn is_iso_8601(text: &str) -> bool {
    const DATE: &str = r"([+-]\d\d)?\d{4}-?((0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])|W[0-5]\d-?[1-7]|[0-3]\d\d)";
    const TIME: &str = r"([01]\d|2[0-4])(:?[0-5]\d(:?([0-5]\d|60))?)?([.,]\d+)?([Zz]|[+-]\d\d(:?\d\d)?)?";
    static STAMP: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{DATE}([Tt ]{TIME})?$")));
    STAMP.is_match(text)
}

pub(super) const ICONS: Check = Check {
    id: "schema/icons",
    title: "An icon has a URI in `src`, and a `theme` is light or dark",
    clauses: &[must(V2025_11_25, "basic/index#icons")],
    sends: "Nothing: it watches the server's description, its lists and resource links.",
    passes: "`icons` is an array of valid icons, each with an absolute URI such as https: or data:.",
    fix: "Give a whole URL in place of a path, and make `sizes` an array.",
    unseen: "nothing had icons",
    watch: Some(icons),
    ..CHECK
};

fn icons(transcript: &Transcript, tally: &mut Tally) {
    let holders = descriptions(transcript).chain(blocks(transcript).filter(of_type("resource_link")));
    for (message, icons) in holders.filter_map(|(message, holder)| Some((message, holder.get("icons")?))) {
        // As a browser reads it, since it is browsers that load icons.
        let absolute = |icon: &Value| {
            let is_absolute = icon["src"].as_str().is_some_and(|src| url::Url::parse(src).is_ok());
            ensure(is_absolute, "an absolute URI in `src`", quoted(&icon["src"]))
        };
        let typed = message_schemas::ICONS.judge(transcript.revision, icons);
        tally.record(typed.and_then(|()| items(icons).try_for_each(absolute)).showing(message));
    }
}

#[cfg(test)]
mod tests {
    use super::is_iso_8601;

    #[test]
    fn iso_8601_has_more_forms_than_rfc_3339() {
        let stamps = ["2025-01-12T15:00:58.5+01:00", "20250112T150058Z", "2025-01-12T15:00", "2025-W02-7", "2025-012"];
        assert!(stamps.into_iter().all(is_iso_8601));
        let others = ["1736694058", "12/01/2025", "Sun, 12 Jan 2025 15:00:58 GMT", "2025-13-01", "2025-01-12T25:00"];
        assert!(!others.into_iter().any(is_iso_8601));
    }
}
