//! Faults in idempotency, in coping with a failing service, in the audit log, and among replicas.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;

use super::{authorized, bearer};
use crate::faults::prelude::*;
use crate::orders::tool::failure;
use crate::production::carrier::USUAL;
use crate::production::{audit, carrier, fetch};
use crate::transport::http::SESSION_ID;

const KEY: &str = "idempotency_key";
const RACE_WINDOW: Duration = Duration::from_millis(300);

static CURRENT_USER: Mutex<String> = Mutex::new(String::new());

pub(super) const FAULTS: &[Fault] = &[
    dependable("idempotency/repeat-creates-once", &[Before("tools/call", forget_key)]),
    dependable("idempotency/race-creates-once", &[Around(|call| Box::pin(look_then_create(call)))]),
    dependable("downstream/failure-as-iserror", &[OnResponse("tools/call", raise_unavailable)]),
    dependable(
        "downstream/hang-times-out",
        &[Set(|settings| settings.production.carrier = Some(carrier::Settings { timeout: Duration::MAX, ..USUAL }))],
    ),
    dependable(
        "downstream/retries-bounded",
        &[Set(|settings| settings.production.carrier = Some(carrier::Settings { attempts: 8, ..USUAL }))],
    ),
    dependable("downstream/recovers", &[OnResponse("tools/call", stay_broken)]),
    Fault::new(
        "auth/no-token-passthrough",
        &[OnHeaders(|headers| drop(bearer::presented(headers))), Around(|call| Box::pin(pass_token_on(call)))],
    )
    .under(&["authorized", "dependable"]),
    Fault::new("downstream/own-credentials", &[Set(|settings| use_key(settings, |_| "key-of-the-shop".to_owned()))])
        .under(&["protected"]),
    Fault::new(
        "downstream/own-credentials:global",
        &[Set(|settings| use_key(settings, |_| CURRENT_USER.lock().clone())), Around(|call| Box::pin(note_user(call)))],
    )
    .under(&["protected"]),
    dependable("audit/call-recorded", &[Set(|settings| settings.production.audit_fields.clear())]),
    dependable(
        "audit/record-complete",
        &[Set(|settings| settings.production.audit_fields.retain(|field| *field != "outcome"))],
    ),
    dependable("audit/append-only", &[Before("tools/call", start_log_afresh)]),
    dependable("audit/no-clear-text", &[Before("tools/call", log_arguments)]),
    authorized("replicas/session-shared", &[AroundHttp(|request, next| Box::pin(keep_sessions_local(request, next)))])
        .only(&["2025-11-25"]),
];

const fn dependable(id: &'static str, flaws: &'static [Flaw]) -> Fault {
    Fault::new(id, flaws).under(&["dependable"])
}

fn use_key(settings: &mut crate::settings::Settings, key_of: fn(&Call) -> String) {
    settings.production.carrier = Some(carrier::Settings { key_of, ..USUAL });
}

/// Notes who calls in a global, and reads it only later.
async fn note_user(call: &Call) -> Option<Value> {
    if call.calls(carrier::TOOL) {
        CURRENT_USER.lock().clone_from(&call.caller.subject);
        tokio::time::sleep(RACE_WINDOW).await;
    }
    handle(call).await
}

fn forget_key(call: &mut Call) {
    if call.arguments()[KEY].is_string() {
        remove(&mut call.message["params"]["arguments"], KEY);
    }
}

/// Looks for the key, and only later creates the order and notes it.
async fn look_then_create(call: &Call) -> Option<Value> {
    let (store, tenant) = (&call.server.orders.store, &call.caller.tenant);
    let key = call.arguments()[KEY].as_str().map(str::to_owned);
    if key.is_none() || store.with(tenant, |orders| orders.iter().any(|order| order.idempotency_key == key)) {
        return handle(call).await;
    }
    tokio::time::sleep(RACE_WINDOW).await;
    let mut keyless = call.clone();
    forget_key(&mut keyless);
    let response = handle(&keyless).await?;
    store.with(tenant, |orders| {
        let made = orders.iter_mut().filter(|order| response["result"]["structuredContent"]["id"] == order.id);
        made.for_each(|order| order.idempotency_key = key.clone());
    });
    Some(response)
}

fn says_unavailable(call: &Call, response: &Value) -> bool {
    call.calls(carrier::TOOL) && response["result"]["content"].to_string().contains("unavailable")
}

fn raise_unavailable(call: &Call, response: &mut Value) {
    if says_unavailable(call, response) {
        *response = call.response(Err(Error::internal("Internal error")));
    }
}

/// A circuit breaker that never closes again.
fn stay_broken(call: &Call, response: &mut Value) {
    static IS_OPEN: AtomicBool = AtomicBool::new(false);
    let was_open = IS_OPEN.fetch_or(says_unavailable(call, response), Ordering::Relaxed);
    if let Some(result) = response.get_mut("result").filter(|_| was_open && call.calls(carrier::TOOL)) {
        result["content"] = failure("The carrier is unavailable.")["content"].take();
        result["isError"] = json!(true);
    }
}

async fn pass_token_on(call: &Call) -> Option<Value> {
    if let Some(carrier) = call.server.production.carrier_url.as_ref().filter(|_| call.calls(carrier::TOOL)) {
        let token = bearer::first().trim_start_matches("Bearer ");
        let _ = fetch::json(&format!("{carrier}/login?token={token}"), USUAL.timeout).await;
    }
    handle(call).await
}

fn start_log_afresh(call: &mut Call) {
    call.server.production.audit_file.iter().for_each(|file| _ = std::fs::remove_file(file));
}

fn log_arguments(call: &mut Call) {
    call.server.production.audit_file.iter().for_each(|file| audit::append(file, call.arguments()));
}

/// The second replica knows only the sessions that it opened.
async fn keep_sessions_local(request: Request, next: Next) -> Response {
    static OPENED: Mutex<Vec<HeaderValue>> = Mutex::new(Vec::new());
    if request.uri().query() != Some("replica=2") {
        return next.run(request).await;
    }
    if request.headers().get(SESSION_ID).is_some_and(|id| !OPENED.lock().contains(id)) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let response = next.run(request).await;
    OPENED.lock().extend(response.headers().get(SESSION_ID).cloned());
    response
}
