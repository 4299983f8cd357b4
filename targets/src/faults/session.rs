//! Faults for the `session/` checks.

use axum::response::Response;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;

use super::http::editing::{set, swap_status, text};
use super::prelude::*;
use crate::transport::http::SESSION_ID;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "session/id-visible-ascii",
        &[
            OnHttpResponse(|response| rewrite_id(response.headers_mut(), |id| Some(format!("session {id}")))),
            OnHeaders(|headers| rewrite_id(headers, |id| Some(id.strip_prefix("session ")?.to_owned()))),
        ],
    ),
    Fault::new(
        "session/id-unique-and-secure",
        &[
            OnHttpResponse(|response| rewrite_id(response.headers_mut(), next_in_line)),
            OnHeaders(|headers| rewrite_id(headers, |id| IDS.lock().get(id.parse::<usize>().ok()?).cloned())),
        ],
    ),
    Fault::new(
        "session/missing-id-400",
        &[OnHttpResponseTo(
            |request, _| !request.headers().contains_key(SESSION_ID),
            |sent| swap_bare(sent, StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND),
        )],
    ),
    Fault::new(
        "session/ended-404",
        &[OnHttpResponse(|response| swap_bare(response, StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST))],
    ),
];

/// The real id behind each number that was given out.
static IDS: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn next_in_line(id: &str) -> Option<String> {
    let mut ids = IDS.lock();
    ids.push(id.to_owned());
    Some(format!("{:08}", ids.len() - 1))
}

fn rewrite_id(headers: &mut HeaderMap, rewrite: fn(&str) -> Option<String>) {
    if let Some(id) = Some(text(headers, SESSION_ID)).filter(|id| !id.is_empty()).and_then(rewrite) {
        set(headers, SESSION_ID, &id);
    }
}

/// Refusals that concern a session have no body.
fn swap_bare(response: &mut Response, due: StatusCode, sent: StatusCode) {
    if !response.headers().contains_key("content-type") {
        swap_status(response, due, sent);
    }
}
