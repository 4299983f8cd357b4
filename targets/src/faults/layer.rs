//! Lays a fault's flaws around the clean server. With no fault, everything passes through.

use axum::Router;
use axum::extract::Request;
use axum::middleware::{from_fn, map_request, map_response};
use axum::response::Response;
use serde_json::Value;

use super::http::editing::{swap_status, with_headers, with_response};
use super::tools::editing::{edit, replace};
use super::{Fault, Flaw};
use crate::call::Call;
use crate::protocol;
use crate::settings::Settings;

#[derive(Debug)]
pub struct Layer(&'static [Flaw]);

impl Layer {
    pub fn new(fault: Option<&Fault>, settings: &mut Settings) -> Self {
        let flaws = fault.map_or(&[][..], |fault| fault.flaws);
        for flaw in flaws {
            if let Flaw::Set(change) = flaw {
                change(settings);
            }
        }
        Self(flaws)
    }

    pub fn socket(&self, bytes: &mut [u8]) {
        for flaw in self.0 {
            if let Flaw::OnSocket(rewrite) = flaw {
                rewrite(bytes);
            }
        }
    }

    pub fn around_http(&self, router: Router) -> Router {
        self.0.iter().fold(router, |router, flaw| match *flaw {
            Flaw::AroundHttp(wrap) => router.layer(from_fn(wrap)),
            Flaw::OnHeaders(rewrite) => router.layer(map_request(move |mut request: Request| {
                rewrite(request.headers_mut());
                std::future::ready(request)
            })),
            Flaw::OnHttpResponse(rewrite) => router.layer(map_response(move |mut response: Response| {
                rewrite(&mut response);
                std::future::ready(response)
            })),
            Flaw::OnHeadersFor(rewrite) => {
                router.layer(from_fn(move |request, next| with_headers(request, next, rewrite)))
            }
            Flaw::OnHttpResponseTo(is_meant, rewrite) => {
                router.layer(from_fn(move |request, next| with_response(request, next, is_meant, rewrite)))
            }
            Flaw::Restated(due, sent) => router.layer(map_response(move |mut response: Response| {
                swap_status(&mut response, due, sent);
                std::future::ready(response)
            })),
            _ => router,
        })
    }

    pub fn input(&self, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let was_empty = bytes.is_empty();
        for flaw in self.0 {
            if let Flaw::OnInput(rewrite) = flaw {
                rewrite(&mut bytes);
            }
        }
        (was_empty || !bytes.is_empty()).then_some(bytes)
    }

    /// The response to one message.
    pub async fn around(&self, mut call: Call) -> Option<Value> {
        for flaw in self.0 {
            match flaw {
                Flaw::Before(method, rewrite) if is_for(method, &call.message) => rewrite(&mut call),
                _ => {}
            }
        }
        let mut response = self.respond(&call).await?;
        for flaw in self.0 {
            let applies = |method| is_for(method, &call.message);
            match *flaw {
                Flaw::OnResult(method, rewrite) if applies(method) => edit(&mut response, "/result", rewrite),
                Flaw::Replaced(method, at, new) if applies(method) => {
                    replace(&mut response, &format!("/result{at}"), new())
                }
                Flaw::OnError(method, rewrite) if applies(method) => edit(&mut response, "/error", rewrite),
                Flaw::OnResponse(method, rewrite) if applies(method) => rewrite(&call, &mut response),
                Flaw::Unanswered(method, is_meant) if applies(method) && is_meant(&call, &response) => return None,
                _ => {}
            }
        }
        (!response.is_null()).then_some(response)
    }

    async fn respond(&self, call: &Call) -> Option<Value> {
        for flaw in self.0 {
            match flaw {
                Flaw::Around(take_over) => return take_over(call).await,
                Flaw::Instead(method, answer) if is_for(method, &call.message) && !call.id().is_null() => {
                    if let Some(answer) = answer(call) {
                        return Some(call.response(answer));
                    }
                }
                _ => {}
            }
        }
        protocol::handle(call).await
    }

    /// The bytes of a message that is about to leave.
    pub fn output(&self, mut message: Value) -> Option<Vec<u8>> {
        for flaw in self.0 {
            match flaw {
                Flaw::OnSent(method, rewrite) if message.get("method").is_some() && is_for(method, &message) => {
                    rewrite(&mut message);
                }
                Flaw::Unsent(method) if message["method"] == *method => return None,
                Flaw::OnOutgoing(rewrite) => rewrite(&mut message),
                _ => {}
            }
        }
        let mut bytes = serde_json::to_vec(&message).ok().filter(|_| !message.is_null())?;
        for flaw in self.0 {
            if let Flaw::OnOutput(rewrite) = flaw {
                rewrite(&mut bytes);
            }
        }
        Some(bytes)
    }
}

fn is_for(method: &str, message: &Value) -> bool {
    method == "*" || message["method"] == method
}
