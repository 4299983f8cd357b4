//! Protected-resource metadata (RFC 9728).

use url::Url;

use super::documents;
use super::documents::{is_loopback, is_same_origin, json};
use super::gate::Gate;
use crate::prelude::*;
use crate::production::blocked_by;

pub const CHECKS: &[Check] = &[DISCOVERABLE, DOCUMENT, LISTS_ISSUERS, URI_FORM];

const LOCATION: &str = "basic/authorization/authorization-server-discovery#authorization-server-location";

/// What a client finds where the challenge points, or else at a well-known URL.
async fn located(cx: &Cx) -> Result<Reply, Stop> {
    match Gate::advertised(cx).await?.metadata_url().and_then(|url| Url::parse(&url).ok()) {
        Some(url) => documents::fetch(cx, &url).await,
        None => documents::well_known_resource(cx).await.ok_or_else(|| blocked_by(DISCOVERABLE.id)),
    }
}

/// The reply whose body is the metadata.
pub(super) async fn document(cx: &Cx) -> Result<Reply, Stop> {
    let reply = located(cx).await?;
    if json(&reply).is_object() { Ok(reply) } else { Err(blocked_by(DOCUMENT.id)) }
}

const DISCOVERABLE: Check = Check {
    id: "auth/metadata-discoverable",
    title: "A client can find the resource metadata",
    clauses: &[
        must(V2025_06_18, LOCATION),
        must(
            V2025_11_25,
            "basic/authorization/authorization-server-discovery#protected-resource-metadata-discovery-requirements",
        ),
    ],
    sends: "A protected request with no token, and GETs for the well-known URLs.",
    passes: "A resource_metadata URL in the challenge. From 2025-11-25 on, a well-known document is enough.",
    fix: "Serve /.well-known/oauth-protected-resource, and name it in the challenge.",
    run: run!(discoverable),
    ..super::WITHOUT_TOKEN
};

async fn discoverable(cx: &Cx) -> Verdict {
    let gate = Gate::advertised(cx).await?;
    let is_well_known = cx.revision >= V2025_11_25 && documents::well_known_resource(cx).await.is_some();
    match gate.metadata_url() {
        Some(url) => {
            ensure(Url::parse(&url).is_ok(), "a whole URL as resource_metadata", url).showing(gate.unauthorized()?)
        }
        None if is_well_known => Ok(()),
        None if cx.revision < V2025_11_25 => {
            Err(gate.unauthorized()?.fail_finding("resource_metadata in the challenge", "none"))
        }
        None => Err(gate
            .unauthorized()?
            .fail_finding("resource_metadata in the challenge, or a well-known document", "neither")),
    }
}

const DOCUMENT: Check = Check {
    id: "auth/metadata-document",
    title: "The resource metadata is a JSON object whose resource is this server",
    clauses: &[must(V2025_06_18, LOCATION)],
    sends: "A GET for the metadata, with no credentials.",
    passes: "HTTP 200 and a resource that is the endpoint's URL. Its origin or a parent path earns a note.",
    fix: "Set resource to the URL that clients connect to, and leave the document outside the token check.",
    run: run!(names_this_server),
    ..super::WITHOUT_TOKEN
};

async fn names_this_server(cx: &Cx) -> Verdict {
    let (reply, endpoint) = (located(cx).await?, documents::endpoint(cx)?);
    reply.expect_status(200)?;
    let named = json(&reply)["resource"].as_str();
    let named = named.ok_or_else(|| reply.fail_finding("a JSON object with a resource", "none"))?;
    let stated = cx.target().auth.resource.as_deref();
    let own = stated.and_then(|stated| Url::parse(stated).ok()).unwrap_or_else(|| endpoint.clone());
    let mismatch = ensure(false, "this server's URL as the resource", named).showing(&reply);
    let Ok(resource) = Url::parse(named) else { return mismatch };
    if stated.is_none() && is_loopback(endpoint) && !is_loopback(&resource) {
        return Err(Stop::untested(format!("if the server's public URL is {named}, say so as auth.resource")));
    }
    let is_near = is_same_origin(&resource, &own) && resource.fragment().is_none();
    match own.path().trim_end_matches('/').strip_prefix(resource.path().trim_end_matches('/')).filter(|_| is_near) {
        Some("") => Ok(()),
        Some(rest) if rest.starts_with('/') => mismatch.only_notes(),
        _ => mismatch,
    }
}

const LISTS_ISSUERS: Check = Check {
    id: "auth/metadata-lists-issuers",
    title: "The resource metadata names an authorization server",
    clauses: &[must(V2025_06_18, LOCATION)],
    sends: "A GET for the metadata. The servers that it names are not contacted.",
    passes: "authorization_servers is an array of one or more URLs.",
    fix: "List the issuer of the tokens that the server accepts.",
    run: run!(lists_issuers),
    ..super::WITHOUT_TOKEN
};

async fn lists_issuers(cx: &Cx) -> Verdict {
    let reply = document(cx).await?;
    let issuers = &json(&reply)["authorization_servers"];
    let is_url = |issuer: &Value| issuer.as_str().is_some_and(|issuer| Url::parse(issuer).is_ok());
    let holds = issuers.as_array().is_some_and(|issuers| !issuers.is_empty() && issuers.iter().all(is_url));
    ensure(holds, "one or more URLs in authorization_servers", issuers.to_string()).showing(&reply)
}

const URI_FORM: Check = Check {
    id: "auth/resource-uri-form",
    title: "The resource identifier has no needless trailing slash",
    clauses: &[noted(V2025_06_18, "basic/authorization/index#canonical-server-uri")],
    sends: "A GET for the metadata.",
    passes: "A resource with no trailing slash, unless the endpoint's own path has one. Otherwise it earns a note.",
    fix: "Drop the slash, which URL types often add; clients compare audiences as text.",
    run: run!(uri_form),
    ..super::WITHOUT_TOKEN
};

async fn uri_form(cx: &Cx) -> Verdict {
    let (reply, path) = (document(cx).await?, documents::endpoint(cx)?.path());
    let resource = json(&reply)["resource"].as_str().ok_or_else(|| blocked_by(DOCUMENT.id))?;
    let is_meant = path.len() > 1 && path.ends_with('/');
    ensure(!resource.ends_with('/') || is_meant, "no trailing slash", resource).showing(&reply)
}
