//! Resources: listing, reading and subscribing.

mod errors;
mod listing;
mod reading;
mod subscribing;

use crate::prelude::*;

const DECLARED: Need = Need::Capability("resources");
const OF_RESOURCES: Check = Check { needs: &[DECLARED], ..CHECK };

pub(crate) const CHECKS: &[Check] = &[
    listing::CAPABILITY_DECLARED,
    listing::LIST_SERVED,
    listing::CONNECTION_INDEPENDENT,
    listing::TEMPLATES_SHAPE,
    listing::LIST_CHANGED_SENT,
    reading::SHAPE,
    reading::BLOB_BASE64,
    reading::URIS_WELL_FORMED,
    errors::NOT_FOUND,
    errors::NOT_FOUND_NOT_EMPTY,
    errors::INTERNAL_ERROR_CODE,
    errors::URI_VALIDATED,
    errors::NO_PATH_TRAVERSAL,
    subscribing::SERVED,
    subscribing::UPDATES_DELIVERED,
    subscribing::UPDATES_ONLY_IF_SUBSCRIBED,
];

fn listed_uris(cx: &Cx) -> impl Iterator<Item = &str> {
    cx.surface().resources.iter().filter_map(|resource| resource["uri"].as_str())
}
