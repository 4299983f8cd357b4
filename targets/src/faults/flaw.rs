//! The places at which a fault can reach in.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::future::BoxFuture;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use crate::call::Call;
use crate::rpc::Answer;
use crate::settings::Settings;

/// In the order in which a request meets them. A method of `*` stands for any.
#[derive(Debug, Clone, Copy)]
pub enum Flaw {
    /// Changes the settings before the server starts.
    Set(fn(&mut Settings)),
    /// Rewrites in place the bytes of each read from a socket, before HTTP is parsed.
    OnSocket(fn(&mut [u8])),
    /// Wraps the whole HTTP exchange.
    AroundHttp(fn(Request, Next) -> BoxFuture<'static, Response>),
    /// Rewrites the headers of each HTTP request.
    OnHeaders(fn(&mut HeaderMap)),
    /// Rewrites them in the light of the request's message.
    OnHeadersFor(fn(&mut HeaderMap, &Value)),
    /// Rewrites each line or body that arrives. Emptying it drops it.
    OnInput(fn(&mut Vec<u8>)),
    /// Sees or rewrites each message for a method before the server does.
    Before(&'static str, fn(&mut Call)),
    /// Answers a request for a method in the server's place, where it returns an answer.
    Instead(&'static str, fn(&Call) -> Option<Answer>),
    /// Takes over each message. [`crate::protocol::handle`] gives the server's own response.
    Around(for<'a> fn(&'a Call) -> BoxFuture<'a, Option<Value>>),
    /// Rewrites each result for a method.
    OnResult(&'static str, fn(&mut Value)),
    /// Replaces what a JSON pointer leads to in each result for a method, if it leads anywhere.
    Replaced(&'static str, &'static str, fn() -> Value),
    /// Rewrites each error object for a method.
    OnError(&'static str, fn(&mut Value)),
    /// Rewrites each whole response to a method. `null` drops it.
    OnResponse(&'static str, fn(&Call, &mut Value)),
    /// Drops the response to each request for a method that the function picks.
    Unanswered(&'static str, fn(&Call, &Value) -> bool),
    /// Rewrites each of the server's own notifications and requests for a method. `null` drops it.
    OnSent(&'static str, fn(&mut Value)),
    /// Drops each of the server's own notifications and requests for a method.
    Unsent(&'static str),
    /// Rewrites each message or batch that leaves. `null` drops it.
    OnOutgoing(fn(&mut Value)),
    /// Rewrites the bytes of each message that leaves, before the transport frames them.
    OnOutput(fn(&mut Vec<u8>)),
    /// Rewrites the status and headers of each HTTP response.
    OnHttpResponse(fn(&mut Response)),
    /// Gives the second status to each HTTP response that has the first.
    Restated(StatusCode, StatusCode),
    /// Rewrites the HTTP response to each request that the first function picks, by its head and its message.
    OnHttpResponseTo(fn(&Request, &Value) -> bool, fn(&mut Response)),
}

/// Ends the process, as an uncaught exception would.
pub fn crash() -> ! {
    eprintln!("orders: fatal error");
    std::process::exit(1)
}

pub fn crash_if(is_fatal: bool) {
    if is_fatal {
        crash();
    }
}

/// Takes `member` out of `object`, if it is one.
pub fn remove(object: &mut Value, member: &str) {
    object.as_object_mut().map(|members| members.remove(member));
}
