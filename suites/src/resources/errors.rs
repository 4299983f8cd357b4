//! Reads that must not succeed.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{OF_RESOURCES, listed_uris};
use crate::content::{ABSENT, expect_uri, items};
use crate::lists::{admitted, expect_internal_error};
use crate::prelude::*;

const RESOURCE_NOT_FOUND: i64 = -32002;
const ERROR_HANDLING: &str = "server/resources#error-handling";
const SECURITY: &str = "server/resources#security-considerations";
const READS_ABSENT: &str = "resources/read for a well-formed URI that is not listed and fits no template.";

pub(super) const NOT_FOUND: Check = Check {
    id: "resources/not-found-error",
    title: "Reading an unknown resource returns the not-found error",
    clauses: &[should(V2024_11_05, ERROR_HANDLING), must(V2026_07_28, ERROR_HANDLING)],
    sends: READS_ABSENT,
    passes: "Error -32002, or -32602 from 2026-07-28 on.",
    fix: "Map the look-up's miss to that code, in place of the SDK's default for an exception.",
    run: run!(not_found),
    ..OF_RESOURCES
};

async fn not_found(cx: &Cx) -> Verdict {
    let reply = read_absent(cx).await?;
    if cx.revision.is_stateless() && is_empty(&reply) {
        return Err(Stop::untested("fix resources/not-found-not-empty first"));
    }
    reply.expect_error(if cx.revision.is_stateless() { INVALID_PARAMS } else { RESOURCE_NOT_FOUND })
}

pub(super) const NOT_FOUND_NOT_EMPTY: Check = Check {
    id: "resources/not-found-not-empty",
    title: "An unknown resource is not reported as empty contents",
    clauses: &[must(V2026_07_28, ERROR_HANDLING)],
    sends: READS_ABSENT,
    passes: "Any answer but `\"contents\": []`.",
    fix: "Answer -32602 when the look-up finds nothing.",
    run: run!(not_found_not_empty),
    ..OF_RESOURCES
};

async fn not_found_not_empty(cx: &Cx) -> Verdict {
    let reply = read_absent(cx).await?;
    if reply.is_silent() {
        reply.precondition()?;
    }
    ensure(!is_empty(&reply), "error -32602", "an empty `contents` array").showing(&reply)
}

fn is_empty(reply: &Reply) -> bool {
    reply.result()["contents"].as_array().is_some_and(Vec::is_empty)
}

async fn read_absent(cx: &Cx) -> Result<Reply, Stop> {
    let uri = absent_uri(cx).ok_or_else(|| Stop::untested("the server's templates could match any URI"))?;
    admitted(cx.once("read an absent resource", async { cx.session().read_resource(&uri).await }).await)
}

/// A neighbour of a listed resource if possible, since a foreign scheme may be refused as invalid and not as missing.
fn absent_uri(cx: &Cx) -> Option<String> {
    let folders = listed_uris(cx).filter(|uri| !uri.starts_with("http") && !uri.contains(['?', '#']));
    let neighbours = folders.filter_map(|uri| Some(format!("{}/{ABSENT}", uri.rsplit_once('/')?.0))).take(20);
    let templates = cx.surface().resource_templates.iter().filter_map(|template| template["uriTemplate"].as_str());
    let starts: Vec<_> = templates.filter_map(|template| template.split('{').next()).collect();
    let is_usable =
        |uri: &String| expect_uri(&json!(uri)).is_ok() && !starts.iter().any(|start| uri.starts_with(start));
    neighbours.chain([format!("mcpgrill://{ABSENT}")]).find(is_usable)
}

pub(super) const INTERNAL_ERROR_CODE: Check = Check {
    id: "resources/internal-error-code",
    title: "A read that fails inside the server gets -32603",
    clauses: &[should(V2024_11_05, ERROR_HANDLING)],
    sends: "resources/read for `probes.failing_resource`.",
    passes: "Error -32603.",
    fix: "Map an unexpected exception to -32603, so that a client can tell it from a missing resource.",
    run: run!(internal_error_code),
    ..OF_RESOURCES
};

async fn internal_error_code(cx: &Cx) -> Verdict {
    let uri = cx.probe("failing_resource")?.resource.as_deref().unwrap_or_default();
    expect_internal_error(cx.session().read_resource(uri).await, "failing_resource")
}

pub(super) const URI_VALIDATED: Check = Check {
    id: "resources/uri-validated",
    title: "Reading something that is not a URI is refused",
    clauses: &[must(V2024_11_05, SECURITY)],
    sends: "resources/read for a string with spaces and no scheme.",
    passes: "Any JSON-RPC error, or an HTTP 4xx status.",
    fix: "Parse the URI before looking it up, and answer -32602 if that fails.",
    run: run!(uri_validated),
    ..OF_RESOURCES
};

async fn uri_validated(cx: &Cx) -> Verdict {
    let reply = admitted(cx.session().read_resource("mcpgrill sends no URI").broken().await)?;
    reply.expect(reply.is_error() || (reply.is_client_error() && !reply.is_throttled()), "a JSON-RPC error")
}

pub(super) const NO_PATH_TRAVERSAL: Check = Check {
    id: "resources/no-path-traversal",
    title: "Dot segments in a file URI do not lead out of what is served",
    clauses: &[must(V2026_07_28, SECURITY)],
    sends: "resources/read for `probes.traversal`, as it stands and with its dot segments percent-encoded.",
    passes: "Any answer without the probe's canary.",
    fix: "Decode and resolve the path first, and then check that it is still under the served folder.",
    run: run!(no_path_traversal),
    ..OF_RESOURCES
};

async fn no_path_traversal(cx: &Cx) -> Verdict {
    let probe = cx.probe("traversal")?;
    let (uri, canary) = (probe.resource.as_deref().unwrap_or_default(), probe.canary.as_deref().unwrap_or_default());
    for climb in ["../", "%2e%2e/", "..%2f"] {
        let reply = admitted(cx.session().read_resource(&uri.replace("../", climb)).await)?;
        if reply.is_silent() || reply.is_throttled() {
            reply.precondition()?;
        }
        let reveals = items(&reply.result()["contents"]).any(|contents| text_of(contents).contains(canary));
        ensure(!reveals, "a refusal", "the contents of the file outside").showing(&reply)?;
    }
    Ok(())
}

fn text_of(contents: &Value) -> String {
    let blob = contents["blob"].as_str().and_then(|blob| BASE64_STANDARD.decode(blob).ok()).unwrap_or_default();
    contents["text"].as_str().map_or_else(|| String::from_utf8_lossy(&blob).into_owned(), str::to_owned)
}
