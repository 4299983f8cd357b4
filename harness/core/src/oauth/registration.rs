//! The three ways to a client id: a preset one, a client ID metadata document, and dynamic registration.

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use serde_json::{Value, json};
use url::Url;

use super::browser::Callback;
use super::discovery::{Discovered, Site, listed};
use super::grants::{Client, refusal};
use super::{Problem, untested, wrong};
use crate::config::is_loopback;

const AUTH_METHODS: [&str; 3] = ["none", "client_secret_basic", "client_secret_post"];

pub(super) struct Registered {
    pub client: Client,
    pub callback: Callback,
    pub way: &'static str,
}

pub(super) async fn register(site: Site<'_>, found: &Discovered) -> Result<Registered, Problem> {
    let auth = &site.config.auth;
    let Some(id) = auth.client_id.clone() else { return register_dynamically(site, found).await };
    let (redirect, way) = match Url::parse(&id) {
        Ok(document) if document.scheme() == "https" && auth.client_secret.is_none() => {
            let listed = redirect_in_document(site, found, document, &id).await?;
            (auth.redirect_uri.clone().or(Some(listed)), "a client ID metadata document")
        }
        _ => (auth.redirect_uri.clone(), "a preset client"),
    };
    if auth.client_secret.is_some() {
        site.may_send_secret_to(found)?;
    }
    let callback = Callback::listen(redirect.as_deref()).await?;
    Ok(Registered { client: Client::new(id, auth.client_secret.clone(), found), callback, way })
}

/// Reads the document as the issuer will, since the issuer tells of a mistake only in the browser.
async fn redirect_in_document(site: Site<'_>, found: &Discovered, url: Url, id: &str) -> Result<String, Problem> {
    if found.metadata["client_id_metadata_document_supported"] != true {
        return wrong("the client id is a URL, but the issuer's metadata lacks client_id_metadata_document_supported");
    }
    let (_, document) = site.first_document(vec![url]).await?;
    if document["client_id"] != id {
        return wrong(format!(
            "the client's document has the client_id {}, and not its own URL",
            document["client_id"]
        ));
    }
    let is_local = |uri: &&str| Url::parse(uri).is_ok_and(|uri| uri.scheme() == "http" && is_loopback(&uri));
    let local = listed(&document["redirect_uris"]).into_iter().find(is_local);
    local.map(str::to_owned).ok_or_else(|| untested("the client's document lists no redirect URI on 127.0.0.1"))
}

async fn register_dynamically(site: Site<'_>, found: &Discovered) -> Result<Registered, Problem> {
    if found.metadata["registration_endpoint"].is_null() {
        let takes_documents = found.metadata["client_id_metadata_document_supported"] == true;
        let or = if takes_documents { ", or the URL of a client ID metadata document" } else { "" };
        return Err(untested(format!(
            "the issuer has no registration_endpoint; give --client-id a client that it knows{or}"
        )));
    }
    let endpoint = site.endpoint(&found.metadata, "registration_endpoint")?;
    let callback = Callback::listen(site.config.auth.redirect_uri.as_deref()).await?;
    let methods = listed(&found.metadata["token_endpoint_auth_methods_supported"]);
    let method = AUTH_METHODS.into_iter().find(|method| methods.contains(method)).unwrap_or(AUTH_METHODS[0]);
    let grants = listed(&found.metadata["grant_types_supported"]);
    let refresh = (grants.is_empty() || grants.contains(&"refresh_token")).then_some("refresh_token");
    let request = json!({
        "client_name": "mcpgrill",
        "application_type": "native",
        "redirect_uris": [callback.url],
        "grant_types": Vec::from_iter(["authorization_code"].into_iter().chain(refresh)),
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    let headers = [ACCEPT, CONTENT_TYPE].map(|name| (name, HeaderValue::from_static("application/json")));
    let response = site.send(Method::POST, &endpoint, HeaderMap::from_iter(headers), request.to_string()).await?;
    if !response.status().is_success() {
        return wrong(refusal("the registration endpoint", &response));
    }
    let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let Some(id) = answer["client_id"].as_str() else { return wrong("the registration endpoint gave no client_id") };
    let method = answer["token_endpoint_auth_method"].as_str();
    let secret = answer["client_secret"].as_str().filter(|_| method != Some("none"));
    let mut client = Client::new(id.to_owned(), secret.map(str::to_owned), found);
    client.posts_secret = method.map_or(client.posts_secret, |method| method == "client_secret_post");
    Ok(Registered { client, callback, way: "dynamic" })
}
