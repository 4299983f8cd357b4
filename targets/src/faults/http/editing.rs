//! What faults at the level of HTTP have in common.

use axum::body;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde_json::Value;

pub type Served = BoxFuture<'static, Response>;

/// The request with its body read, and that body's JSON or `null`.
pub async fn opened(request: Request) -> (Request, Value) {
    let (head, body) = request.into_parts();
    let bytes = body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let message = serde_json::from_slice(&bytes).unwrap_or_default();
    (Request::from_parts(head, bytes.into()), message)
}

/// Lets `change` rewrite a request's headers in the light of its message.
pub fn with_headers(request: Request, next: Next, change: fn(&mut HeaderMap, &Value)) -> Served {
    Box::pin(async move {
        let (mut request, message) = opened(request).await;
        change(request.headers_mut(), &message);
        next.run(request).await
    })
}

/// Serves a request, and lets `change` rewrite the response if the request `is_meant`.
pub fn with_response(
    request: Request,
    next: Next,
    is_meant: fn(&Request, &Value) -> bool,
    change: fn(&mut Response),
) -> Served {
    Box::pin(async move {
        let (request, message) = opened(request).await;
        let is_meant = is_meant(&request, &message);
        let mut response = next.run(request).await;
        if is_meant {
            change(&mut response);
        }
        response
    })
}

pub fn swap_status(response: &mut Response, due: StatusCode, sent: StatusCode) {
    if response.status() == due {
        *response.status_mut() = sent;
    }
}

/// Rewrites the text of each event, if the response is a stream of them.
pub fn edit_events(response: &mut Response, edit: fn(&str) -> String) {
    if text(response.headers(), header::CONTENT_TYPE.as_str()) == "text/event-stream" {
        let events = std::mem::take(response.body_mut()).into_data_stream();
        let edited = events.map_ok(move |event| Bytes::from(edit(&String::from_utf8_lossy(&event))));
        *response.body_mut() = Body::from_stream(edited);
    }
}

/// A header's value, which is empty where there is none.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn set(headers: &mut HeaderMap, name: &'static str, value: &str) {
    if let Ok(value) = HeaderValue::try_from(value) {
        headers.insert(name, value);
    }
}
