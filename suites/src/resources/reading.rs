//! What reads return, and the URIs of resources wherever they occur.

use std::collections::HashSet;

use super::OF_RESOURCES;
use crate::completion::suggestion;
use crate::content::*;
use crate::lists::changes::UPDATED;
use crate::message_schemas::READ_RESOURCE_RESULT;
use crate::prelude::*;

const MOST_READ: usize = 8;
const MOST_EXPANDED: usize = 4;
/// A resource that says it is larger is not read.
const LARGEST: u64 = 1 << 20;
const NO_READ: &str = "no listed resource could be read";

pub(super) const SHAPE: Check = Check {
    id: "resources/read-shape",
    title: "What a read returns has a `uri`, and `text` or a `blob`",
    clauses: &[must(V2024_11_05, "server/resources#resource-contents")],
    sends: "resources/read for up to 8 listed resources of different MIME types, and for up to 4 simple templates.",
    passes: "Each result is a valid ReadResourceResult. It may hold several items, under other URIs.",
    fix: "Return `contents` as an array, and serialize JSON into `text`.",
    unseen: NO_READ,
    run: run!(read_some),
    watch: Some(shape),
    ..OF_RESOURCES
};

async fn read_some(cx: &Cx) -> Verdict {
    for uri in varied_uris(cx).into_iter().chain(expanded_templates(cx).await) {
        let reply = cx.session().read_resource(&uri).await;
        let is_large = reply.message.as_ref().is_some_and(|message| message.frame.bytes.len() as u64 > LARGEST);
        if reply.is_silent() || is_large {
            break;
        }
    }
    Err(Stop::untested(NO_READ))
}

/// Some listed URIs, with one of each MIME type first.
fn varied_uris(cx: &Cx) -> Vec<String> {
    let is_small = |resource: &&Value| resource["size"].as_u64().is_none_or(|size| size <= LARGEST);
    let mut types = HashSet::new();
    let (firsts, others): (Vec<_>, Vec<_>) =
        cx.surface().resources.iter().filter(is_small).partition(|resource| types.insert(&resource["mimeType"]));
    firsts
        .iter()
        .chain(&others)
        .filter_map(|resource| resource["uri"].as_str())
        .take(MOST_READ)
        .map(str::to_owned)
        .collect()
}

/// A URI for some of the templates that end in their one variable. One for the web is left alone.
async fn expanded_templates(cx: &Cx) -> Vec<String> {
    let templates = cx.surface().resource_templates.iter().filter_map(|template| template["uriTemplate"].as_str());
    let mut uris = Vec::new();
    for template in templates.filter(|template| !template.starts_with("http")).take(MOST_EXPANDED) {
        let Some((start, name)) = template.strip_suffix('}').and_then(|rest| rest.split_once('{')) else { continue };
        let by_id = name.to_lowercase().ends_with("id").then(|| "1".to_owned());
        let value = suggestion(cx, template, name).await.or(by_id).filter(|_| name.chars().all(is_plain));
        uris.extend(value.filter(|value| value.chars().all(is_plain)).map(|value| format!("{start}{value}")));
    }
    uris
}

/// Whether it stands for itself in a URI and in a template.
fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn shape(transcript: &Transcript, tally: &mut Tally) {
    for (message, result) in finished(transcript, "resources/read") {
        tally.record(READ_RESOURCE_RESULT.judge(transcript.revision, result).showing(message));
    }
}

pub(super) const BLOB_BASE64: Check = Check {
    id: "resources/blob-base64",
    title: "A `blob` is base64",
    clauses: &[must(V2024_11_05, "server/resources#security-considerations")],
    sends: "Nothing: it watches reads, and resources that tools embed.",
    passes: "Each blob decodes as standard base64. It may be empty.",
    fix: "Encode the bytes in the standard alphabet, with `+` and `/`, and add no `data:` prefix.",
    unseen: "no resource that was read is binary",
    watch: Some(blob_base64),
    ..OF_RESOURCES
};

fn blob_base64(transcript: &Transcript, tally: &mut Tally) {
    for (message, contents) in resource_contents(transcript).filter(|(_, contents)| contents["blob"].is_string()) {
        tally.record(expect_base64(contents, "blob").showing(message));
    }
}

pub(super) const URIS_WELL_FORMED: Check = Check {
    id: "resources/uris-well-formed",
    title: "A resource's URI follows RFC 3986",
    clauses: &[
        must(V2024_11_05, "server/resources#resource"),
        must(V2025_06_18, "server/resources#custom-uri-schemes"),
    ],
    sends: "Nothing: it watches lists, reads, links, update notices and resources that tools embed.",
    passes: "Any scheme, with or without an authority.",
    fix: "Start with a scheme, and percent-encode spaces and other letters than ASCII.",
    unseen: "the server named no resource",
    watch: Some(uris_well_formed),
    ..OF_RESOURCES
};

fn uris_well_formed(transcript: &Transcript, tally: &mut Tally) {
    let links = blocks(transcript).filter(of_type("resource_link"));
    let notices = transcript.calls_of(UPDATED).map(|message| (message, &message["params"]));
    let holders =
        listed(transcript, Listing::RESOURCES).chain(resource_contents(transcript)).chain(links).chain(notices);
    // A URI that only repeats the request's is not the server's doing.
    for (message, holder) in holders.filter(|(message, holder)| holder["uri"] != asked(message)["uri"]) {
        if holder["uri"].is_string() {
            tally.record(expect_uri(&holder["uri"]).showing(message));
        }
    }
}
