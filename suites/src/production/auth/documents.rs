//! Fetching OAuth metadata. No request made here carries a credential, whatever origin it goes to.

pub use mcpgrill_core::config::is_loopback;
use mcpgrill_core::oauth::{AUTHORIZATION_SERVER_PATH, resource_metadata_urls};
use mcpgrill_core::session::Credential;
use url::{Position, Url};

use crate::prelude::*;

const MOST_REDIRECTS: usize = 2;

pub fn endpoint(cx: &Cx) -> Result<&Url, Stop> {
    cx.server().endpoint().map(|endpoint| endpoint.url()).ok_or_else(|| Stop::not_applicable("stdio has no URL"))
}

/// The URL of `path` at the server's own origin.
pub fn at_origin(cx: &Cx, path: &str) -> Result<Url, Stop> {
    let mut url = endpoint(cx)?.clone();
    url.set_path(path);
    url.set_query(None);
    Ok(url)
}

/// The body of a 200, or `null`.
pub fn json(reply: &Reply) -> &Value {
    let body = reply.body.as_ref().filter(|_| reply.status() == Some(200));
    body.and_then(|body| body.json.as_ref()).unwrap_or(&Value::Null)
}

/// Whether the body is OAuth metadata, however flawed. Many servers answer every path with some JSON.
pub fn is_metadata(reply: &Reply) -> bool {
    let is_telling = |(name, value): (&String, &Value)| match name.as_str() {
        "resource" | "issuer" => value.as_str().is_some_and(|url| url.contains("://")),
        "authorization_servers" | "authorization_endpoint" | "token_endpoint" | "jwks_uri" => true,
        "scopes_supported" | "response_types_supported" | "bearer_methods_supported" => true,
        _ => false,
    };
    json(reply).as_object().is_some_and(|members| members.iter().any(is_telling))
}

/// As [`Url::origin`] compares, but with every name for loopback alike.
pub fn is_same_origin(a: &Url, b: &Url) -> bool {
    a.origin() == b.origin() || (is_loopback(a) && is_loopback(b) && a.scheme() == b.scheme() && a.port() == b.port())
}

/// Where a request for `url` may go. The server chose it, so another origin is contacted only with the user's leave.
fn destination(cx: &Cx, url: &Url) -> Result<Url, Stop> {
    let (own, auth) = (endpoint(cx)?, &cx.target().auth);
    let public = auth.resource.as_deref().and_then(|resource| Url::parse(resource).ok());
    if is_same_origin(url, own) || public.is_some_and(|public| public.origin() == url.origin()) {
        let mut local = at_origin(cx, url.path())?;
        local.set_query(url.query());
        return Ok(local);
    }
    if auth.contact_endpoints && matches!(url.scheme(), "http" | "https") {
        return Ok(url.clone());
    }
    let origin = &url[..Position::BeforePath];
    Err(Stop::untested(format!(
        "the server points to {origin}; set auth.contact_endpoints = true to let mcpgrill ask there"
    )))
}

pub async fn request(cx: &Cx, method: Method, url: &Url) -> Result<Reply, Stop> {
    let place = cx.server().at(destination(cx, url)?).map_err(|cause| Stop::untested(cause.0))?;
    let session = place.connect(&cx.options().credential(Credential::None)).await?;
    let call = session.http(method).header("accept", "application/json");
    let reply = call.header("content-type", "application/x-www-form-urlencoded").send().head().await;
    session.close().await;
    if reply.status().is_none() || reply.is_throttled() {
        return Err(Stop::untested(format!("{} got {reply}", url.path())));
    }
    Ok(reply)
}

pub fn redirect(reply: &Reply) -> Option<Url> {
    let from = &reply.exchange.http.as_ref()?.url;
    from.join(reply.header("location").filter(|_| matches!(reply.status(), Some(300..=399)))?).ok()
}

/// GETs a document once for all checks, following redirects as a client would.
pub async fn fetch(cx: &Cx, url: &Url) -> Result<Reply, Stop> {
    let follow = async {
        let mut reply = request(cx, Method::GET, url).await?;
        for _ in 0..MOST_REDIRECTS {
            let Some(next) = redirect(&reply) else { break };
            reply = request(cx, Method::GET, &next).await?;
        }
        Ok(reply)
    };
    cx.once(url.as_str(), follow).await
}

/// The resource metadata at the well-known URL with the endpoint's path, or else at the one without.
pub async fn well_known_resource(cx: &Cx) -> Option<Reply> {
    for url in resource_metadata_urls(endpoint(cx).ok()?) {
        let reply = fetch(cx, &url).await;
        if let Some(reply) = reply.ok().filter(is_metadata) {
            return Some(reply);
        }
    }
    None
}

/// What the origin's well-known URL for authorization server metadata answers.
pub async fn authorization_server(cx: &Cx) -> Result<Reply, Stop> {
    fetch(cx, &at_origin(cx, AUTHORIZATION_SERVER_PATH)?).await
}
