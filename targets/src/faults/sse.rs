//! Faults for the `sse/` checks.

use axum::extract::Request;
use http::StatusCode;

use super::http::editing::{edit_events, with_response};
use super::prelude::*;

pub(super) const AREA: Area = Area { faults: FAULTS, profiles: &[] };

const FAULTS: &[Fault] = &[
    Fault::new(
        "sse/two-endpoints",
        &[AroundHttp(|request, next| {
            let confirms = |_: &Request, message: &Value| message["method"] == "notifications/initialized";
            with_response(request, next, confirms, |response| *response.status_mut() = StatusCode::NOT_FOUND)
        })],
    ),
    Fault::new(
        "sse/endpoint-event",
        &[OnHttpResponse(|response| {
            edit_events(response, |event| event.replace("data: /messages?", "data: /messages?shop=<my shop>&"));
        })],
    ),
    Fault::new(
        "sse/message-events",
        &[OnHttpResponse(|response| {
            edit_events(response, |event| event.replace("event: endpoint", "data: connected\n\nevent: endpoint"));
        })],
    ),
];
