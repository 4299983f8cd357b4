//! How a client's user could sign in.

use mcpgrill_clients::observed::SignIn;
use url::Url;

use super::documents::{self, is_same_origin, json};
use super::gate::{Gate, is_served};
use super::resource;
use crate::prelude::*;

pub async fn offered(cx: &Cx) -> SignIn {
    if cx.transport == Transport::Stdio {
        return SignIn::Open;
    }
    match find(cx).await {
        Ok(found) => found,
        Err(Stop::Untested(hint)) => SignIn::Unknown(hint),
        Err(_) => SignIn::Open,
    }
}

async fn find(cx: &Cx) -> Result<SignIn, Stop> {
    let gate = Gate::closed(cx).await?;
    if is_served(&gate.anonymous) {
        return Ok(SignIn::Open);
    }
    if !gate.advertises(cx).await {
        return Ok(SignIn::Key);
    }
    let document = resource::document(cx).await.ok();
    let named = document.and_then(|reply| Url::parse(json(&reply)["authorization_servers"][0].as_str()?).ok());
    let issuer = named.map_or_else(|| documents::at_origin(cx, "/"), Ok)?;
    let own = cx.server().fixtures().issuer().and_then(|issuer| Url::parse(&issuer.url()).ok());
    if own.is_some_and(|own| is_same_origin(&own, &issuer)) {
        return Err(Stop::untested(
            "the issuer is mcpgrill's own; test the server with the one that it has in production",
        ));
    }
    for url in metadata_urls(&issuer) {
        let reply = documents::fetch(cx, &url).await?;
        if json(&reply).is_object() {
            return Ok(SignIn::OAuth(json(&reply).clone()));
        }
    }
    Err(Stop::untested("the authorization server's metadata is at none of the well-known URLs"))
}

/// In the order in which the specification has clients try them.
fn metadata_urls(issuer: &Url) -> [Url; 3] {
    let path = issuer.path().trim_end_matches('/');
    let paths = [
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ];
    paths.map(|path| {
        let mut url = issuer.clone();
        url.set_path(&path);
        url
    })
}
