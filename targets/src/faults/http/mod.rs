//! Faults for the `http/` checks.

pub(super) mod editing;
mod streams;

use axum::extract::Request;
use axum::response::{IntoResponse, Redirect};
use editing::{edit_events, set, swap_status, text};
use http::{Method, StatusCode, header};

use super::prelude::*;
use crate::protocol::{STATELESS, meta};
use crate::settings::Settings;
use crate::transport::http::{LAST_EVENT_ID, SESSION_ID};

pub(super) const PROFILES: &[Profile] = &[
    Profile {
        name: "streaming",
        about: "Answers with an event stream even where JSON would do",
        apply: |settings| settings.http.always_streams = true,
        target: "",
    },
    Profile {
        name: "polling",
        about: "Closes a POST's stream after its first event, so that a client of 2025-11-25 polls for the rest",
        apply: |settings| settings.http.polls = true,
        target: "",
    },
    Profile {
        name: "sessionless",
        about: "Keeps no HTTP sessions, and so offers neither tasks nor change notifications",
        apply: drop_sessions,
        target: "probes.slow.cancellable = false",
    },
];

fn drop_sessions(settings: &mut Settings) {
    settings.http.is_sessionless = true;
    settings.offers_tasks = false;
    for feature in ["tools", "resources", "prompts"] {
        settings.capabilities.get_mut(feature).and_then(Value::as_object_mut).map(serde_json::Map::clear);
    }
}

pub(super) const FAULTS: &[Fault] = &[
    Fault::new("http/origin-validated", &[OnHeaders(|headers| drop(headers.remove(header::ORIGIN)))]),
    Fault::new(
        "http/origin-validated:prefix",
        &[OnHeaders(|headers| {
            if text(headers, "origin").starts_with("http://localhost") {
                headers.remove(header::ORIGIN);
            }
        })],
    )
    .only(&["http", "2025-06-18"]),
    Fault::new(
        "http/origin-validated:same-as-host",
        &[OnHeaders(|headers| {
            if text(headers, "origin") == format!("http://{}", text(headers, "host")) {
                headers.remove(header::ORIGIN);
            }
        })],
    )
    .only(&["http", "2025-06-18"]),
    Fault::new("http/origin-403", &[Restated(StatusCode::FORBIDDEN, StatusCode::BAD_REQUEST)]),
    Fault::new(
        "http/single-endpoint",
        &[OnHttpResponseTo(
            |request, message| {
                let is_stateless = text(request.headers(), "mcp-protocol-version") == STATELESS;
                is_fresh_get(request, message) || (is_stateless && is_notification(request, message))
            },
            |response| {
                if response.status().is_success() {
                    *response = Redirect::temporary("/elsewhere").into_response();
                }
            },
        )],
    ),
    Fault::new(
        "http/request-content-type",
        &[OnHttpResponse(|response| {
            if text(response.headers(), "content-type") == "application/json" {
                set(response.headers_mut(), "content-type", "text/plain");
            }
        })],
    ),
    Fault::new(
        "http/json-body-is-one-response",
        &[OnResponse("prompts/list", |_, response| *response = json!([response]))],
    )
    .also(&["batch/never-sent"]),
    Fault::new(
        "http/notification-202",
        &[OnHttpResponseTo(is_notification, |response| *response.body_mut() = "Accepted".into())],
    ),
    Fault::new(
        "http/client-response-202",
        &[OnHttpResponseTo(
            |_, message| message.get("result").is_some(),
            |response| {
                swap_status(response, StatusCode::ACCEPTED, StatusCode::OK);
            },
        )],
    ),
    Fault::new(
        "http/get-stream-or-405",
        &[OnHttpResponseTo(is_fresh_get, |response| *response = StatusCode::NOT_FOUND.into_response())],
    ),
    Fault::new("http/get-stream-or-405:unrouted", &[Restated(StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_FOUND)])
        .under(&["sessionless"]),
    Fault::new(
        "http/get-stream-no-responses",
        &[OnResponse("prompts/list", |call, sent| call.peer.push(sent.clone()))],
    )
    .also(&["jsonrpc/no-stray-response"]),
    Fault::new("http/get-stream-unrelated", &[Around(|call| streams::progress_on_get_stream(call, false))]),
    Fault::new("http/no-broadcast", &[Around(|call| streams::progress_on_get_stream(call, true))])
        .also(&["http/get-stream-unrelated"]),
    Fault::new(
        "http/stream-delivers-response",
        &[AroundHttp(|request, next| streams::cut_short(request, next, "id: lost\nretry: 10\ndata:\n\n"))],
    ),
    Fault::new("http/stream-not-closed-early", &[AroundHttp(|request, next| streams::cut_short(request, next, ":\n"))])
        .also(&["http/stream-delivers-response"]),
    Fault::new(
        "http/early-close-needs-event-id",
        &[AroundHttp(|request, next| streams::cut_short(request, next, ":\n"))],
    )
    .under(&["polling"])
    .also(&["http/stream-delivers-response"]),
    Fault::new(
        "http/retry-before-close",
        &[OnHttpResponse(|response| edit_events(response, |event| event.replace("retry: ", ": ")))],
    )
    .under(&["polling"]),
    Fault::new(
        "http/priming-event",
        &[OnHttpResponse(|response| {
            edit_events(response, |event| if event.ends_with("data:\n\n") { ":\n" } else { event }.to_owned());
        })],
    )
    .under(&["streaming"]),
    Fault::new(
        "http/stream-ends-after-response",
        &[OnHttpResponseTo(|_, message| message["method"] == "tools/call", streams::hold_open)],
    ),
    Fault::new("http/stream-messages-related", &[Before("tools/call", streams::report_on_previous_call)])
        .only(&["2025-11-25"]),
    Fault::new(
        "http/stream-messages-related:change",
        &[Before("prompts/list", |call| call.notify("notifications/prompts/list_changed", json!({})))],
    )
    .only(&[STATELESS]),
    Fault::new(
        "http/disconnect-is-not-cancel",
        &[Before("initialize", streams::remember_peer), AroundHttp(streams::cancel_on_disconnect)],
    ),
    Fault::new("http/event-ids-unique", &[OnHttpResponse(|response| edit_events(response, streams::count_per_stream))]),
    Fault::new(
        "http/replay-same-stream-only",
        &[OnResponse("tools/call", streams::remember_response), AroundHttp(streams::replay_whole_session)],
    ),
    Fault::new(
        "http/no-proxy-buffering",
        &[OnHttpResponse(|response| drop(response.headers_mut().remove("x-accel-buffering")))],
    ),
    Fault::new("http/legacy-verbs-405", &[Restated(StatusCode::METHOD_NOT_ALLOWED, StatusCode::BAD_REQUEST)])
        .under(&["stateless-only"]),
    Fault::new(
        "http/session-header-ignored",
        &[OnHttpResponseTo(
            |request, _| request.headers().contains_key(SESSION_ID),
            |response| *response = StatusCode::NOT_FOUND.into_response(),
        )],
    )
    .under(&["stateless-only"]),
    Fault::new(
        "http/last-event-id-ignored",
        &[OnHttpResponseTo(
            |request, _| request.headers().contains_key(LAST_EVENT_ID),
            |response| *response = StatusCode::BAD_REQUEST.into_response(),
        )],
    )
    .under(&["stateless-only"]),
    Fault::new("http/unknown-method-404", &[Restated(StatusCode::NOT_FOUND, StatusCode::OK)]),
    Fault::new(
        "http/missing-meta-400",
        &[OnHttpResponseTo(
            |_, message| {
                let fields = &message["params"]["_meta"];
                fields[meta::PROTOCOL_VERSION].is_string() && fields[meta::CLIENT_CAPABILITIES].is_null()
            },
            |response| *response.status_mut() = StatusCode::OK,
        )],
    ),
];

fn is_fresh_get(request: &Request, _: &Value) -> bool {
    let headers = request.headers();
    request.method() == Method::GET && headers.contains_key(SESSION_ID) && !headers.contains_key(LAST_EVENT_ID)
}

fn is_notification(_: &Request, message: &Value) -> bool {
    message["method"].is_string() && message.get("id").is_none()
}
