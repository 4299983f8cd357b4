//! Reports, and the commands that start from files: `diff`, `matrix`, `render`, `init` and client configurations.

#[cfg(unix)]
mod action;
mod clients;
mod comparing;
mod files;
mod flags;
mod init;
mod output;

use crate::support::Folder;

/// A check that is quick, and a `should` in this revision.
const ONE_CHECK: &str = "--revision 2025-06-18 --only resources/not-found-error";
/// A `must` that the same traffic shows.
const MUST_FAULT: &str = "jsonrpc/version-member";
const TWO_CHECKS: &str = "--revision 2025-06-18 --only resources/not-found-error --only jsonrpc/version-member";

/// A folder with the target files `good.toml` and `bad.toml`, which breaks [`MUST_FAULT`].
fn good_and_bad() -> Folder {
    let folder = Folder::new();
    folder.reference("good.toml", "stdio", &[], None).reference("bad.toml", "stdio", &[], Some(MUST_FAULT));
    folder
}

/// A report, once it is known to follow the published schema.
#[track_caller]
fn valid(json: &str) -> serde_json::Value {
    let schema = serde_json::from_str(include_str!("../../../../../reports/report.schema.json")).unwrap();
    let report = serde_json::from_str(json).unwrap();
    jsonschema::validate(&schema, &report).unwrap();
    report
}
