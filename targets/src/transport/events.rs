//! Writing server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderName, HeaderValue, header};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::server::Server;

pub fn event(name: &str, data: &[u8]) -> Bytes {
    [b"event: ", name.as_bytes(), b"\ndata: ", data, b"\n\n"].concat().into()
}

/// An event for each of `messages`.
pub fn of_messages(server: Arc<Server>, messages: impl Stream<Item = Value>) -> impl Stream<Item = Bytes> {
    messages
        .filter_map(move |message| std::future::ready(server.layer.output(message).map(|data| event("message", &data))))
}

/// What arrives on `receiver`. `guard` is dropped when the stream is, which is how a disconnect shows.
pub fn received<G>(mut receiver: UnboundedReceiver<Value>, guard: G) -> impl Stream<Item = Value> {
    stream::poll_fn(move |context| {
        let _held = &guard;
        receiver.poll_recv(context)
    })
}

pub fn response(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-cache")),
        (HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
    ];
    (headers, Body::from_stream(events.map(Ok::<_, Infallible>))).into_response()
}
