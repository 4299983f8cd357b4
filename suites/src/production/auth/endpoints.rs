//! The authorization server's endpoints, which 2025-03-26 expects at the MCP server's own origin.

use url::Url;

use super::documents::{at_origin, is_loopback, is_metadata, is_same_origin, json};
use super::gate::Gate;
use super::{documents, resource};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[USE_HTTPS, METADATA, FALLBACK, REGISTRATION, REDIRECTS];

const SECURITY: &str = "basic/authorization#security-considerations";
const UNREGISTERED_REDIRECT: &str = "https://elsewhere.invalid/callback";
/// The example of RFC 7636, so that a server which requires PKCE gets as far as the redirect URI.
const CODE_CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

async fn server_metadata(cx: &Cx) -> Result<Reply, Stop> {
    Gate::advertised(cx).await?;
    documents::authorization_server(cx).await
}

/// Passes if something answers at a default path in another way than at a path that does not exist.
async fn exists(cx: &Cx, method: Method, path: &str) -> Verdict {
    let reply = documents::request(cx, method.clone(), &at_origin(cx, path)?).await?;
    reply.expect(reply.status() != Some(404), format!("metadata, or else an endpoint at {path}"))?;
    let nowhere = documents::request(cx, method, &at_origin(cx, "/mcpgrill-absent")?).await?;
    if nowhere.status() == reply.status() {
        return Err(Stop::untested(format!("{path} gets {reply}, as a path that does not exist does")));
    }
    Ok(())
}

const USE_HTTPS: Check = Check {
    id: "auth/endpoints-https",
    title: "Advertised authorization endpoints use https",
    clauses: &[
        must(V2025_03_26, SECURITY),
        must(V2025_06_18, "basic/authorization/security-considerations#communication-security"),
    ],
    sends: "GETs for the metadata at the server's origin.",
    passes: "Every issuer and endpoint is https. Loopback earns a note, and mcpgrill's own addresses are left out.",
    fix: "Advertise the public https URLs, also behind a proxy that ends TLS.",
    run: run!(use_https),
    ..super::WITHOUT_TOKEN
};

async fn use_https(cx: &Cx) -> Verdict {
    Gate::advertised(cx).await?;
    let issuer = cx.server().fixtures().issuer().and_then(|issuer| Url::parse(&issuer.url()).ok());
    let launched = cx.target().is_launched().then_some(documents::endpoint(cx)?);
    let is_ours = |url: &Url| issuer.iter().chain(launched).any(|ours| is_same_origin(ours, url));
    let replies = [server_metadata(cx).await.ok(), resource::document(cx).await.ok()];
    let mut urls: Vec<_> = replies.iter().flatten().flat_map(advertised).filter(|(url, _)| !is_ours(url)).collect();
    urls.sort_by_key(|(url, _)| (url.scheme() == "https", is_loopback(url)));
    let (worst, reply) =
        urls.first().ok_or_else(|| Stop::untested("the metadata names only addresses of this test"))?;
    let verdict = ensure(worst.scheme() == "https", "an https URL", worst.as_str()).showing(*reply);
    if is_loopback(worst) { verdict.only_notes() } else { verdict }
}

fn advertised(reply: &Reply) -> impl Iterator<Item = (Url, &Reply)> {
    let members = json(reply).as_object().into_iter().flatten();
    let endpoints = members.filter(|(name, _)| name.ends_with("_endpoint") || *name == "issuer").map(|(_, url)| url);
    let issuers = json(reply)["authorization_servers"].as_array().into_iter().flatten();
    endpoints.chain(issuers).filter_map(move |url| Some((Url::parse(url.as_str()?).ok()?, reply)))
}

const METADATA: Check = Check {
    id: "auth/server-metadata",
    title: "Authorization server metadata is published at the server's origin",
    clauses: &[should(V2025_03_26, "basic/authorization#server-metadata-discovery"), dropped(V2025_06_18)],
    sends: "GET /.well-known/oauth-authorization-server.",
    passes: "A JSON object with issuer and response_types_supported.",
    fix: "Serve your issuer's metadata there, or stop agreeing to 2025-03-26.",
    run: run!(metadata),
    ..super::WITHOUT_TOKEN
};

async fn metadata(cx: &Cx) -> Verdict {
    let reply = server_metadata(cx).await?;
    reply.expect_status(200)?;
    let is_whole = json(&reply)["issuer"].is_string() && json(&reply)["response_types_supported"].is_array();
    ensure(is_whole, "issuer and response_types_supported", "a document without them").showing(&reply)
}

const FALLBACK: Check = Check {
    id: "auth/fallback-endpoints",
    title: "Without metadata, the default OAuth paths exist at the server's origin",
    clauses: &[
        must(V2025_03_26, "basic/authorization#fallbacks-for-servers-without-metadata-discovery"),
        dropped(V2025_06_18),
    ],
    sends: "Where there is no metadata, GET /authorize and an empty POST /token.",
    passes: "Metadata, or anything but 404 from both. It does not apply where the resource metadata of later \
             revisions names an issuer elsewhere.",
    fix: "Publish the metadata, or stop agreeing to 2025-03-26, whose clients look nowhere else.",
    run: run!(fallback),
    ..super::WITHOUT_TOKEN
};

async fn fallback(cx: &Cx) -> Verdict {
    if is_metadata(&server_metadata(cx).await?) {
        return Ok(());
    }
    is_its_own_issuer(cx).await?;
    exists(cx, Method::GET, "/authorize").await?;
    exists(cx, Method::POST, "/token").await
}

/// To follow this revision's flow is only a SHOULD, whose breach auth/server-metadata reports. Its other rules do not
/// bind a server that follows the later one, and leaves signing in to an issuer elsewhere.
async fn is_its_own_issuer(cx: &Cx) -> Verdict {
    let (Ok(document), own) = (resource::document(cx).await, documents::endpoint(cx)?) else { return Ok(()) };
    let issuers = json(&document)["authorization_servers"].as_array().into_iter().flatten();
    let issuers: Vec<_> = issuers.filter_map(|issuer| Url::parse(issuer.as_str()?).ok()).collect();
    if issuers.is_empty() || issuers.iter().any(|issuer| is_same_origin(issuer, own)) {
        return Ok(());
    }
    Err(Stop::not_applicable("the server names an authorization server elsewhere, as later revisions have it"))
}

const REGISTRATION: Check = Check {
    id: "auth/dynamic-registration",
    title: "Clients can register themselves",
    clauses: &[should(V2025_03_26, "basic/authorization#dynamic-client-registration"), dropped(V2025_06_18)],
    sends: "A GET for the metadata, or else an empty POST /register, which registers nothing.",
    passes: "A registration_endpoint, or with no metadata anything but 404.",
    fix: "Offer registration as RFC 7591 describes.",
    run: run!(registration),
    ..super::WITHOUT_TOKEN
};

async fn registration(cx: &Cx) -> Verdict {
    let reply = server_metadata(cx).await?;
    if !is_metadata(&reply) {
        is_its_own_issuer(cx).await?;
        return exists(cx, Method::POST, "/register").await;
    }
    ensure(json(&reply).get("registration_endpoint").is_some(), "a registration_endpoint", "none").showing(&reply)
}

const REDIRECTS: Check = Check {
    id: "auth/redirect-uris-validated",
    title: "The authorization endpoint redirects only to registered URIs",
    clauses: &[must(V2025_03_26, SECURITY), dropped(V2025_06_18)],
    sends: "An authorization request for auth.client_id with a redirect URI that it did not register.",
    passes: "No redirect to that URI.",
    fix: "Compare the redirect URI with the registered ones exactly, before anything else.",
    run: run!(redirects),
    ..STREAMABLE
};

async fn redirects(cx: &Cx) -> Verdict {
    let metadata = server_metadata(cx).await?;
    let client = cx.target().auth.client_id.as_deref();
    let client = client.ok_or_else(|| Stop::untested("name a registered client: auth.client_id = \"…\""))?;
    let named = json(&metadata)["authorization_endpoint"].as_str().and_then(|url| Url::parse(url).ok());
    let mut url = named.map_or_else(|| at_origin(cx, "/authorize"), Ok)?;
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("client_id", client),
        ("redirect_uri", UNREGISTERED_REDIRECT),
        ("code_challenge", CODE_CHALLENGE),
        ("code_challenge_method", "S256"),
    ]);
    let reply = documents::request(cx, Method::GET, &url).await?;
    match documents::redirect(&reply) {
        Some(to) if to.as_str().starts_with(UNREGISTERED_REDIRECT) => {
            Err(reply.fail_finding("no redirect to an unregistered URI", "a redirect to it"))
        }
        None if reply.status() != Some(404) => Ok(()),
        _ => Err(Stop::untested(format!("the authorization endpoint decided nothing: it got {reply}"))),
    }
}
