//! Faults in challenges and in OAuth metadata.

use axum::Json;
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use http::{StatusCode, header};

use super::authorized;
use super::bearer::reword;
use crate::faults::prelude::*;

const RESOURCE: &str = "/.well-known/oauth-protected-resource";
const SERVER: &str = "/.well-known/oauth-authorization-server";

const NO_CHALLENGE: Flaw = OnHttpResponse(|response| {
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().remove(header::WWW_AUTHENTICATE);
    }
});

/// Answers 404 at every path that begins with one of these.
macro_rules! hiding {
    ($($path:expr),+) => {
        AroundHttp(|request, next| Box::pin(hide(request, next, &[$($path),+])))
    };
}

/// Rewrites the document at a path.
macro_rules! editing {
    ($path:expr, $change:expr) => {
        AroundHttp(|request, next| Box::pin(edit(request, next, $path, $change)))
    };
}

pub(super) const FAULTS: &[Fault] = &[
    authorized("auth/follows-framework", &[NO_CHALLENGE, hiding!(RESOURCE, SERVER)]),
    authorized("auth/challenge-header", &[NO_CHALLENGE]),
    authorized("auth/challenge-error-code", &[OnHttpResponse(|sent| reword(sent, 401, "invalid_token", "denied"))]),
    authorized("auth/challenge-names-scope", &[OnHttpResponse(|sent| reword(sent, 401, "scope=", "realm="))]),
    authorized(
        "auth/metadata-discoverable",
        &[OnHttpResponse(|sent| reword(sent, 401, "resource_metadata=", "realm=")), hiding!(RESOURCE)],
    ),
    authorized("auth/metadata-document", &[editing!(RESOURCE, |document| append(document, "resource", "-old"))]),
    authorized("auth/resource-uri-form", &[editing!(RESOURCE, |document| append(document, "resource", "/"))]),
    authorized(
        "auth/metadata-lists-issuers",
        &[editing!(RESOURCE, |document| document["authorization_servers"] = json!([]))],
    ),
    authorized(
        "auth/no-offline-access-scope",
        &[editing!(RESOURCE, |document| document["scopes_supported"][1] = json!("offline_access"))],
    ),
    authorized(
        "auth/endpoints-https",
        &[editing!(SERVER, |document| document["token_endpoint"] = json!("http://login.orders.invalid/token"))],
    ),
    authorized("auth/server-metadata", &[hiding!(SERVER)]),
    authorized("auth/fallback-endpoints", &[hiding!(SERVER, RESOURCE, "/token")]).also(&["auth/server-metadata"]),
    authorized("auth/dynamic-registration", &[editing!(SERVER, |document| remove(document, "registration_endpoint"))]),
    authorized(
        "auth/redirect-uris-validated",
        &[AroundHttp(|request, next| Box::pin(redirect_anywhere(request, next)))],
    ),
];

async fn hide(request: Request, next: Next, paths: &[&str]) -> Response {
    if paths.iter().any(|path| request.uri().path().starts_with(path)) {
        return StatusCode::NOT_FOUND.into_response();
    }
    next.run(request).await
}

async fn edit(request: Request, next: Next, path: &str, change: fn(&mut Value)) -> Response {
    let is_meant = request.uri().path().starts_with(path);
    let response = next.run(request).await;
    if !is_meant || !response.status().is_success() {
        return response;
    }
    let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let mut document = serde_json::from_slice(&body).unwrap_or_default();
    change(&mut document);
    Json(document).into_response()
}

fn append(document: &mut Value, member: &str, ending: &str) {
    document[member] = json!(format!("{}{ending}", document[member].as_str().unwrap_or_default()));
}

async fn redirect_anywhere(request: Request, next: Next) -> Response {
    let query = axum::extract::Query::<Value>::try_from_uri(request.uri()).map(|query| query.0).unwrap_or_default();
    match query["redirect_uri"].as_str() {
        Some(uri) => Redirect::to(&format!("{uri}?code=1")).into_response(),
        None => next.run(request).await,
    }
}
