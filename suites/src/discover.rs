//! `server/discover`, which takes the handshake's place from 2026-07-28 on.

use crate::prelude::*;
use crate::versioning::advertised_versions;

pub(crate) const CHECKS: &[Check] = &[IMPLEMENTED, VERSIONS_TRUTHFUL];

const MOST_VERSIONS_TRIED: usize = 8;

pub(crate) const IMPLEMENTED: Check = Check {
    id: "discover/implemented",
    title: "`server/discover` is served",
    clauses: &[must(V2026_07_28, "server/discover#response")],
    sends: "server/discover with the usual `_meta`.",
    passes: "A result with `supportedVersions`, a list of strings, and `capabilities`, an object.",
    fix: "Answer it with what initialize used to return, and the list of versions that you serve.",
    run: run!(implemented),
    ..CHECK
};

async fn implemented(cx: &Cx) -> Verdict {
    let reply = cx.session().request("server/discover", json!({})).await;
    let result = reply.expect_result()?;
    let (versions, capabilities) = (&result["supportedVersions"], &result["capabilities"]);
    let is_list = versions.as_array().is_some_and(|versions| versions.iter().all(Value::is_string));
    ensure(is_list, "supportedVersions as a list of strings", versions.to_string()).showing(&reply)?;
    ensure(capabilities.is_object(), "capabilities as an object", capabilities.to_string()).showing(&reply)
}

const VERSIONS_TRUTHFUL: Check = Check {
    id: "discover/versions-truthful",
    title: "The advertised versions are the ones that are served",
    clauses: &[must(V2026_07_28, "server/discover#discoverresult")],
    needs: &[Need::Passed(IMPLEMENTED.id)],
    sends: "server/discover, once in each advertised version that has no handshake.",
    passes: "The version in use is listed, and no listed version gets error -32022.",
    fix: "Build `supportedVersions` from the same list that requests are checked against.",
    run: run!(versions_truthful),
    ..CHECK
};

async fn versions_truthful(cx: &Cx) -> Verdict {
    let (listed, in_use) = (advertised_versions(cx), cx.revision.as_str());
    let is_listed = listed.iter().any(|version| version == in_use);
    let verdict = ensure(is_listed, format!("{in_use}, which is served, in the list"), json!(listed).to_string());
    cx.session().greeting().iter().fold(verdict, Verdict::showing)?;
    // Versions are dates, so they compare as text.
    for version in listed.iter().filter(|version| version.as_str() > in_use).take(MOST_VERSIONS_TRIED) {
        let question = cx.session().request("server/discover", json!({}));
        let reply = question.meta(meta::PROTOCOL_VERSION, json!(version)).broken().await;
        reply.expect(reply.error_code() != Some(UNSUPPORTED_VERSION), format!("service in the listed {version}"))?;
    }
    Ok(())
}
