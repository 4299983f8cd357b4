//! A lone HTTP request that is no part of a session, as signing in and a model's API need.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HOST, USER_AGENT};
use http::{HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::handshake;
use hyper_util::rt::TokioIo;
use mcpgrill_protocol::headers::is_event_stream;
use url::Position;

use super::{AGENT, Endpoint, tls_advice};
use crate::CannotTest;
use crate::config::{Config, parse_url};
use crate::error::with_causes;

const LARGEST_BODY: usize = 1 << 20;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// It goes through the target's proxy, trusts what the target trusts, and reads no event stream.
pub async fn fetch(config: &Config, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, CannotTest> {
    let endpoint = Endpoint::new(parse_url(&request.uri().to_string()).map_err(CannotTest)?, config)?;
    let cause = match tokio::time::timeout(config.limits.timeout, exchange(&endpoint, request)).await {
        Ok(Ok(response)) => return Ok(response),
        Ok(Err(error)) => with_causes(&*error),
        Err(_) => format!("no answer within {:?}", config.limits.timeout),
    };
    let advice = tls_advice(&cause).map(|advice| format!("; {advice}")).unwrap_or_default();
    Err(CannotTest(format!("cannot reach {}: {cause}{advice}", endpoint.url())))
}

async fn exchange(endpoint: &Endpoint, mut request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, Cause> {
    *request.uri_mut() = endpoint.url()[Position::BeforePath..Position::AfterQuery].parse()?;
    request.headers_mut().entry(HOST).or_insert(HeaderValue::try_from(endpoint.authority())?);
    request.headers_mut().entry(USER_AGENT).or_insert(AGENT);
    let (mut connection, driver) = handshake(TokioIo::new(endpoint.connect().await?)).await?;
    tokio::spawn(driver);
    let (parts, body) = connection.send_request(request.map(|body| Full::new(Bytes::from(body)))).await?.into_parts();
    if parts.headers.get(CONTENT_TYPE).is_some_and(|kind| is_event_stream(kind.as_bytes())) {
        return Ok(Response::from_parts(parts, Vec::new()));
    }
    let body = Limited::new(body, LARGEST_BODY).collect().await?;
    Ok(Response::from_parts(parts, body.to_bytes().into()))
}
