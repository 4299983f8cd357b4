//! Faults in how tokens and their scopes are checked.

use std::collections::BTreeSet;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use parking_lot::Mutex;

use super::bearer::{admit_if, challenge, claim, refuse_if, restate, reword};
use super::{authorized, bearer};
use crate::faults::prelude::*;
use crate::transport::http::SESSION_ID;

pub(super) const FAULTS: &[Fault] = &[
    authorized("http/authenticates", &[OnHeaders(|headers| admit_if(headers, str::is_empty))])
        .also(&["auth/missing-token-401"]),
    authorized("auth/missing-token-401", &[OnHttpResponse(forbid_strangers)]),
    authorized("auth/invalid-token-401", &[OnHeaders(|headers| admit_if(headers, is_unreadable))]),
    authorized(
        "auth/invalid-token-401:not-yet-valid",
        &[OnHeaders(|headers| admit_if(headers, |sent| claim(sent, "nbf").is_number()))],
    ),
    authorized("auth/expired-token-401", &[OnHeaders(|headers| admit_if(headers, has_expired))]),
    Fault::new("auth/expired-token-401:cached", &[OnHeaders(trust_for_ever)])
        .under(&["protected"])
        .only(&["2025-11-25"]),
    authorized("auth/every-request-checked", &[OnHeaders(|headers| trust_session(headers, has_expired))])
        .only(&["2025-11-25"]),
    authorized("security/session-not-authentication", &[OnHeaders(|headers| trust_session(headers, str::is_empty))])
        .also(&["auth/every-request-checked"]),
    authorized(
        "auth/wrong-audience-rejected",
        &[OnHeaders(|headers| admit_if(headers, |sent| is_like_first(sent, "iss") && !is_like_first(sent, "aud")))],
    ),
    authorized(
        "auth/wrong-audience-rejected:absent",
        &[OnHeaders(|headers| admit_if(headers, |sent| is_like_first(sent, "iss") && claim(sent, "aud").is_null()))],
    ),
    authorized("auth/wrong-audience-401", &[OnHttpResponse(|sent| restate(sent, "audience", StatusCode::NOT_FOUND))]),
    authorized(
        "auth/foreign-issuer-rejected",
        &[OnHeaders(|headers| admit_if(headers, |sent| is_like_first(sent, "aud") && !is_like_first(sent, "iss")))],
    ),
    authorized(
        "auth/foreign-issuer-rejected:signature",
        &[OnHeaders(|headers| admit_if(headers, |sent| is_like_first(sent, "jti")))],
    ),
    authorized(
        "auth/foreign-issuer-rejected:unsigned",
        &[OnHeaders(|headers| admit_if(headers, |sent| sent.ends_with('.')))],
    ),
    authorized("auth/no-data-before-validation", &[AroundHttp(|request, next| Box::pin(validate_last(request, next)))]),
    authorized("auth/query-token-ignored", &[AroundHttp(|request, next| Box::pin(read_query(request, next)))]),
    authorized(
        "auth/malformed-request-400",
        &[OnHttpResponse(|sent| restate(sent, "invalid_request", StatusCode::INTERNAL_SERVER_ERROR))],
    ),
    authorized(
        "auth/uppercase-resource-accepted",
        &[OnHeaders(|headers| refuse_if(headers, |sent| claim(sent, "aud").to_string().contains("HTTP")))],
    ),
    authorized(
        "auth/insufficient-scope-403",
        &[OnHttpResponse(|sent| restate(sent, "insufficient_scope", StatusCode::UNAUTHORIZED))],
    ),
    authorized("auth/scope-challenge", &[OnHttpResponse(|sent| reword(sent, 403, "insufficient_scope", "denied"))]),
    authorized("auth/scope-challenge-complete", &[OnHttpResponse(|sent| reword(sent, 403, " orders:write", ""))]),
    authorized("auth/scope-hierarchy", &[AroundHttp(|request, next| Box::pin(match_scopes_exactly(request, next)))]),
];

fn is_like_first(credentials: &str, name: &str) -> bool {
    claim(credentials, name) == claim(bearer::first(), name)
}

fn is_unreadable(credentials: &str) -> bool {
    credentials.starts_with("Bearer ") && !credentials.contains('.')
}

fn has_expired(credentials: &str) -> bool {
    claim(credentials, "exp").as_i64().is_some_and(|expiry| expiry < jiff::Timestamp::now().as_second())
}

fn forbid_strangers(response: &mut Response) {
    if response.status() == StatusCode::UNAUTHORIZED && !challenge(response).contains("error=") {
        *response.status_mut() = StatusCode::FORBIDDEN;
    }
}

/// Never looks again at the expiry of a token that was once in date.
fn trust_for_ever(headers: &mut HeaderMap) {
    static SEEN_IN_DATE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    admit_if(headers, |sent| {
        if !has_expired(sent) {
            SEEN_IN_DATE.lock().insert(sent.to_owned());
        }
        has_expired(sent) && SEEN_IN_DATE.lock().contains(sent)
    });
}

fn trust_session(headers: &mut HeaderMap, overlooks: fn(&str) -> bool) {
    let has_session = headers.contains_key(SESSION_ID);
    admit_if(headers, |sent| has_session && overlooks(sent));
}

async fn read_query(mut request: Request, next: Next) -> Response {
    let token = request.uri().query().and_then(|query| query.strip_prefix("access_token="));
    if let Some(credentials) = token.map(|token| format!("Bearer {token}")) {
        bearer::present(request.headers_mut(), &credentials);
    }
    next.run(request).await
}

/// Finds out that a token is unreadable only once the request has been served.
async fn validate_last(mut request: Request, next: Next) -> Response {
    let is_late = request.headers().contains_key(SESSION_ID) || request.headers().contains_key("mcp-name");
    let is_late = is_late && is_unreadable(&bearer::presented(request.headers()));
    admit_if(request.headers_mut(), |_| is_late);
    let mut response = next.run(request).await;
    if is_late {
        *response.status_mut() = StatusCode::UNAUTHORIZED;
        let challenge = HeaderValue::from_static(r#"Bearer error="invalid_token""#);
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}

async fn match_scopes_exactly(request: Request, next: Next) -> Response {
    if claim(&bearer::presented(request.headers()), "scope") == "orders:admin" {
        return StatusCode::FORBIDDEN.into_response();
    }
    next.run(request).await
}
