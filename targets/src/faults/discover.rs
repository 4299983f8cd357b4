//! Faults for the `discover/` checks.

use super::prelude::*;
use crate::protocol::STATELESS;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("discover/implemented", &[OnResult("server/discover", |result| remove(result, "supportedVersions"))]),
    Fault::new(
        "discover/versions-truthful",
        &[OnResult("server/discover", |result| result["supportedVersions"] = json!([STATELESS, "2027-01-01"]))],
    ),
];
