//! Versions and extensions without a handshake, and what is left of the revisions that had one.

use mcpgrill_core::session::{NotOpened, SessionOptions};

use crate::errors::expect_unknown;
use crate::flawed_request::{Flawed, UNKNOWN_VERSION};
use crate::meta::is_key;
use crate::prelude::*;
use crate::result::is_core_type;

pub(crate) const CHECKS: &[Check] =
    &[UNSUPPORTED, INITIALIZE_ERROR, REMOVED_METHODS, EXTENSION_ID_FORMAT, EXTENSION_FALLBACK];

const COMPATIBILITY: &str = "basic/versioning#backward-compatibility-with-initialization-based-versions";
const EXTENSIONS: &str = "basic/versioning#extension-negotiation";

/// How a server takes an `initialize` from a new client.
#[derive(Debug, Clone)]
pub(crate) enum Handshake {
    /// It answered with this version.
    Agreed(String),
    Refused(Box<Reply>),
}

pub(crate) async fn handshake(cx: &Cx, asked: Revision) -> Result<Handshake, Stop> {
    let ask = async {
        let newcomer = cx.connect(&SessionOptions::new(asked)).await?;
        match newcomer.adopt(newcomer.initialize(asked.as_str()).await) {
            Ok(()) => Ok(Handshake::Agreed(asked.to_string())),
            Err(NotOpened::Offered(version)) => Ok(Handshake::Agreed(version)),
            Err(NotOpened::Refused(reply)) if reply.is_refusal() && !reply.is_throttled() => {
                Ok(Handshake::Refused(reply))
            }
            Err(cause) => Err(cause.into()),
        }
    };
    cx.once(&format!("handshake in {asked}"), ask).await
}

/// The refusal of `initialize` by a server that has no handshake. To any other server the check does not apply.
pub(crate) async fn stateless_only(cx: &Cx) -> Result<Reply, Stop> {
    let is_old = |version: &String| version.parse().is_ok_and(|revision: Revision| !revision.is_stateless());
    if !advertised_versions(cx).iter().any(is_old)
        && let Handshake::Refused(reply) = handshake(cx, Revision::NEWEST_HANDSHAKE).await?
    {
        return Ok(*reply);
    }
    Err(Stop::not_applicable("the server also speaks revisions that open with a handshake"))
}

/// What `server/discover` listed.
pub(crate) fn advertised_versions(cx: &Cx) -> Vec<String> {
    let listed = cx.session().greeting().map(|greeting| greeting.result()["supportedVersions"].clone());
    listed.and_then(|listed| serde_json::from_value(listed).ok()).unwrap_or_default()
}

const UNSUPPORTED: Check = Check {
    id: "versioning/unsupported-version-error",
    title: "An unknown version gets error -32022 with the versions that are supported",
    clauses: &[must(V2026_07_28, "basic/versioning#protocol-version-negotiation")],
    sends: "A request for the version 1999-01-01.",
    passes: "Error -32022 whose data holds `supported`, a list of versions, and `requested`.",
    fix: "Compare the version in `_meta` with your list before dispatching, and put that list in the error.",
    run: run!(unsupported),
    ..CHECK
};

async fn unsupported(cx: &Cx) -> Verdict {
    let reply = Flawed::UnknownVersion.without_context(cx).await?;
    reply.expect_error(UNSUPPORTED_VERSION)?;
    let data = &reply.error()["data"];
    let has_list = data["supported"].as_array().is_some_and(|all| !all.is_empty() && all.iter().all(Value::is_string));
    ensure(has_list, "data.supported with the server's versions", data["supported"].to_string()).showing(&reply)?;
    let requested = &data["requested"];
    ensure(requested == UNKNOWN_VERSION, format!("data.requested of \"{UNKNOWN_VERSION}\""), requested.to_string())
        .showing(&reply)
}

const INITIALIZE_ERROR: Check = Check {
    id: "versioning/initialize-error-names-versions",
    title: "A server with no handshake names its versions when it refuses `initialize`",
    clauses: &[should(V2026_07_28, COMPATIBILITY)],
    sends: "The initialize of 2025-11-25, from a new client.",
    passes: "Any error that has a supported version in its message or data.",
    fix: "Answer initialize with error -32022 and its list, since an old client can show its user nothing else.",
    run: run!(initialize_error),
    ..CHECK
};

async fn initialize_error(cx: &Cx) -> Verdict {
    let refusal = stateless_only(cx).await?;
    let mut versions = advertised_versions(cx).into_iter().chain([cx.revision.to_string()]);
    refusal.expect(versions.any(|version| refusal.mentions(&version)), "an error that names a supported version")
}

const REMOVED_METHODS: Check = Check {
    id: "versioning/removed-methods",
    title: "The methods that 2026-07-28 removed are unknown to its requests",
    clauses: &[should(V2026_07_28, COMPATIBILITY)],
    sends: "ping, logging/setLevel and resources/subscribe as 2026-07-28 requests.",
    passes: "Error -32601. Serving one only earns a note, since no text forbids it.",
    fix: "Choose the table of methods by the request's revision.",
    run: run!(removed_methods),
    ..CHECK
};

async fn removed_methods(cx: &Cx) -> Verdict {
    let removed = [
        ("ping", json!({})),
        ("logging/setLevel", json!({"level": "emergency"})),
        ("resources/subscribe", json!({"uri": "test://absent"})),
    ];
    for (method, params) in removed {
        let reply = cx.session().request(method, params).broken().await;
        let verdict = expect_unknown(cx, &reply, method).await;
        if reply.is_result() { verdict.only_notes() } else { verdict }?;
    }
    Ok(())
}

const EXTENSION_ID_FORMAT: Check = Check {
    id: "versioning/extension-id-format",
    title: "Each extension has a prefixed id and an object of settings",
    clauses: &[must(V2026_07_28, EXTENSIONS)],
    needs: &[Need::Capability("extensions")],
    sends: "server/discover.",
    passes: "Each key of `capabilities.extensions` is a `_meta` key with a prefix, and each value is an object.",
    fix: "Name the extension after your domain, as in `com.example/receipts`, and give `{}` for no settings.",
    run: run!(extension_id_format),
    ..CHECK
};

async fn extension_id_format(cx: &Cx) -> Verdict {
    let extensions = cx.surface().capabilities["extensions"].as_object().filter(|all| !all.is_empty());
    let extensions = extensions.ok_or_else(|| Stop::not_applicable("the server declares no extension"))?;
    let verdict = extensions.iter().try_for_each(|(id, settings)| {
        ensure(id.contains('/') && is_key(id), "an id of the form com.example/name", json!(id).to_string())?;
        ensure(settings.is_object(), format!("an object of settings for {id}"), settings.to_string())
    });
    cx.session().greeting().iter().fold(verdict, Verdict::showing)
}

const EXTENSION_FALLBACK: Check = Check {
    id: "versioning/extension-fallback",
    title: "A client that lacks an extension gets core behaviour or an error",
    clauses: &[must(V2026_07_28, EXTENSIONS)],
    needs: &[Need::Capability("extensions")],
    sends: "The `extension` probe, from a client that declares no extension.",
    passes: "Any error, or a result whose resultType the core protocol defines.",
    fix: "Look for the extension in the request's client capabilities before using it.",
    run: run!(extension_fallback),
    ..CHECK
};

async fn extension_fallback(cx: &Cx) -> Verdict {
    let reply = cx.session().call_tool(cx.probe("extension")?).one_round().await;
    if reply.message.is_none() {
        return Err(Stop::untested(format!("the probe got {reply}")));
    }
    match reply.result()["resultType"].as_str() {
        Some(kind) if !is_core_type(kind) => {
            Err(reply.fail_finding("a core result or an error", format!("a result of type {}", json!(kind))))
        }
        _ => Ok(()),
    }
}
