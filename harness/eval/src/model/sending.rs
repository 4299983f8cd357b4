//! One request to a model's API, with the retries that both APIs' own SDKs make.

use std::time::Duration;

use http::{Method, Request, Response};
use mcpgrill_core::config::Config;
use mcpgrill_core::scrub::Scrubber;
use mcpgrill_core::session::retry_after;
use serde_json::Value;

use super::address::{Address, Api};

const RETRIES: u32 = 5;
/// Where the API names no wait, as after a server error or a lost connection.
const BLIND_RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const SHOWN_BYTES: usize = 300;

pub(super) struct Failure {
    pub reason: String,
    pub reach: Reach,
}

/// What a failure says about the requests that are still to come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    ThisRequest,
    /// The API may be down.
    Unknown,
    EveryRequest,
}

/// The body of the API's answer.
pub(super) async fn post(
    address: &Address,
    network: &Config,
    body: &str,
    scrubber: &Scrubber,
) -> Result<Vec<u8>, Failure> {
    let mut retries = 0;
    loop {
        let mut request = Request::new(body.as_bytes().to_vec());
        (*request.method_mut(), *request.headers_mut()) = (Method::POST, address.headers());
        *request.uri_mut() = address.url.as_str().parse().unwrap_or_default();
        let (failure, named_wait) = match mcpgrill_core::fetch(network, request).await {
            Ok(response) if response.status().is_success() => return Ok(response.into_body()),
            Ok(response) => (refusal(address, &response, scrubber), named_wait(&response)),
            Err(cause) => (unreachable(&scrubber.text(&cause.0)), None),
        };
        if failure.reach != Reach::Unknown || retries >= if named_wait.is_some() { RETRIES } else { BLIND_RETRIES } {
            return Err(failure);
        }
        // Cases that were turned away together should not come back together.
        let wait = named_wait.unwrap_or_else(|| (FIRST_WAIT * (1 << retries)).mul_f64(rand::random_range(0.75..=1.0)));
        if wait > LONGEST_WAIT {
            let reason = format!("{}; it asks for a wait of {} s", failure.reason, wait.as_secs());
            return Err(Failure { reason, reach: Reach::EveryRequest });
        }
        tokio::time::sleep(wait).await;
        retries += 1;
    }
}

fn unreachable(cause: &str) -> Failure {
    // The advice on TLS names flags that are for the target alone.
    let cause = cause.split("; ").next().unwrap_or_default();
    let advice = if cause.contains("no answer within") { " (--model-timeout)" } else { "" };
    Failure { reason: format!("{cause}{advice}"), reach: Reach::Unknown }
}

fn header<'a>(response: &'a Response<Vec<u8>>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn named_wait(response: &Response<Vec<u8>>) -> Option<Duration> {
    let precise = header(response, "retry-after-ms").and_then(retry_after).map(|wait| wait / 1000);
    precise.or_else(|| retry_after(header(response, "retry-after")?))
}

fn refusal(address: &Address, response: &Response<Vec<u8>>, scrubber: &Scrubber) -> Failure {
    let (status, body) =
        (response.status().as_u16(), serde_json::from_slice::<Value>(response.body()).unwrap_or_default());
    let reach = match (header(response, "x-should-retry"), status) {
        _ if body["error"]["code"] == "insufficient_quota" => Reach::EveryRequest,
        (Some("true"), _) => Reach::Unknown,
        (_, 300..=399 | 401..=405) => Reach::EveryRequest,
        (Some("false"), _) => Reach::ThisRequest,
        (_, 408 | 409 | 429 | 500..) => Reach::Unknown,
        _ => Reach::ThisRequest,
    };
    let advice = match (status, address.api) {
        (401 | 403, _) => format!("; is the right key in {}?", address.key_variable),
        (404, Api::OpenAi) => "; check --model, and --base-url, which mostly ends in /v1".to_owned(),
        (404, Api::Anthropic) => "; check --model and --base-url".to_owned(),
        _ => String::new(),
    };
    Failure {
        reason: format!("the model's API answered HTTP {status}: {}{advice}", said(response.body(), scrubber)),
        reach,
    }
}

/// The message of an error in either API's form, or else the start of `body`.
pub(super) fn said(body: &[u8], scrubber: &Scrubber) -> String {
    let json = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let message = json["error"]["message"].as_str().map_or(body, str::as_bytes);
    Vec::from_iter(scrubber.excerpt(message, SHOWN_BYTES).split_whitespace()).join(" ")
}
