//! Ways to take badly what happens on an HTTP connection.

use std::collections::BTreeMap;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use http::{Method, StatusCode};
use parking_lot::Mutex;

use super::holds;
use crate::faults::prelude::*;

const STREAMS_FOR_EACH_SESSION: usize = 3;

/// The request, and its body unless the upload broke off.
async fn read(request: Request) -> (Request, Option<Bytes>) {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.ok();
    (Request::from_parts(head, body.clone().unwrap_or_default().into()), body)
}

pub(super) fn fail_to_decode(request: Request, next: Next) -> BoxFuture<'static, Response> {
    Box::pin(async {
        match read(request).await {
            (_, Some(body)) if body.contains(&0xc0) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            (request, _) => next.run(request).await,
        }
    })
}

pub(super) fn crash_on_aborted_upload(request: Request, next: Next) -> BoxFuture<'static, Response> {
    Box::pin(async {
        let tripwire = Tripwire(true);
        let (request, body) = read(request).await;
        crash_if(body.is_none());
        tripwire.disarm();
        next.run(request).await
    })
}

/// Never frees the stream of a GET that was hung up on.
pub(super) fn run_out_of_streams(request: Request, next: Next) -> BoxFuture<'static, Response> {
    static STREAMS: Mutex<BTreeMap<Vec<u8>, usize>> = Mutex::new(BTreeMap::new());
    let opens_stream = request.method() == Method::GET && !request.headers().contains_key("last-event-id");
    if let Some(session) = request.headers().get("mcp-session-id").filter(|_| opens_stream) {
        let mut streams = STREAMS.lock();
        let count = streams.entry(session.as_bytes().to_vec()).or_default();
        *count += 1;
        crash_if(*count > STREAMS_FOR_EACH_SESSION);
    }
    Box::pin(next.run(request))
}

/// Dies if the response to an export is dropped before its end.
pub(super) fn crash_on_hang_up(request: Request, next: Next) -> BoxFuture<'static, Response> {
    Box::pin(async {
        let (request, body) = read(request).await;
        if !body.is_some_and(|body| holds(&body, "export_orders")) {
            return next.run(request).await;
        }
        let tripwire = Tripwire(true);
        let end = stream::once(async move {
            tripwire.disarm();
            Ok(Bytes::new())
        });
        next.run(request).await.map(|body| Body::from_stream(body.into_data_stream().chain(end)))
    })
}

pub(super) fn crash_when_client_leaves(call: &Call) -> BoxFuture<'_, Option<Value>> {
    Box::pin(async move {
        let response = handle(call).await;
        crash_if(call.calls("export_orders") && call.peer.gone.is_cancelled());
        response
    })
}

/// Crashes the server when it is dropped, unless it was disarmed.
struct Tripwire(bool);

impl Tripwire {
    fn disarm(mut self) {
        self.0 = false;
    }
}

impl Drop for Tripwire {
    fn drop(&mut self) {
        crash_if(self.0);
    }
}
