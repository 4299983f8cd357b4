//! Faults for the `sse/` checks.

use http::StatusCode;

use super::http::editing::edit_events;
use super::prelude::*;

pub(super) const FAULTS: &[Fault] = &[
    Fault::new(
        "sse/two-endpoints",
        &[OnHttpResponseTo(
            |_, message| message["method"] == "notifications/initialized",
            |response| *response.status_mut() = StatusCode::NOT_FOUND,
        )],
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
