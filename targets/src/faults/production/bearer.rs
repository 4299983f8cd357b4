//! What faults do to bearer tokens and challenges on their way past the gate.

use std::sync::OnceLock;

use axum::response::Response;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::Value;

use crate::faults::http::editing::set;

/// The first credentials that the server saw. A run begins with valid ones.
static FIRST: OnceLock<HeaderValue> = OnceLock::new();

/// The `Authorization` header as text, or "" where there is none.
pub fn presented(headers: &HeaderMap) -> String {
    let value = headers.get(AUTHORIZATION).inspect(|value| _ = FIRST.set((*value).clone()));
    value.and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned()
}

pub fn first() -> &'static str {
    FIRST.get().and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn present(headers: &mut HeaderMap, credentials: &str) {
    set(headers, "authorization", credentials);
}

/// Lets a request through, as the first caller, if `overlooks` its `Authorization` header.
pub fn admit_if(headers: &mut HeaderMap, overlooks: impl Fn(&str) -> bool) {
    if overlooks(&presented(headers)) {
        present(headers, first());
    }
}

/// Spoils the credentials of a request if `dislikes` them.
pub fn refuse_if(headers: &mut HeaderMap, dislikes: impl Fn(&str) -> bool) {
    if dislikes(&presented(headers)) {
        present(headers, "Bearer spoiled");
    }
}

/// A claim of the token in an `Authorization` header, unverified.
pub fn claim(credentials: &str, name: &str) -> Value {
    let claims = jsonwebtoken::dangerous::insecure_decode_claims::<Value>(credentials.trim_start_matches("Bearer "));
    claims.map_or(Value::Null, |claims| claims[name].clone())
}

pub fn challenge(response: &Response) -> &str {
    response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Changes the status of each refusal whose challenge holds `word`.
pub fn restate(response: &mut Response, word: &str, status: StatusCode) {
    if challenge(response).contains(word) {
        *response.status_mut() = status;
    }
}

/// Replaces text in the challenge of each refusal with this status.
pub fn reword(response: &mut Response, status: u16, old: &str, new: &str) {
    if let Ok(changed) = HeaderValue::try_from(challenge(response).replace(old, new))
        && response.status() == status
        && !changed.is_empty()
    {
        response.headers_mut().insert(WWW_AUTHENTICATE, changed);
    }
}
