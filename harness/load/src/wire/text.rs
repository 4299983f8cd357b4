//! Between the text of an HTTP/1.1 head and its parts, for all but the fast path.

use http::{HeaderMap, HeaderName, HeaderValue, Method};
use mcpgrill_core::transcript::{Head, HttpRequest};
use url::Url;

pub(crate) const MOST_HEADERS: usize = 128;

/// One line for each header, each with its line end.
pub(crate) fn header_lines(headers: &HeaderMap) -> Vec<u8> {
    let lines = headers.iter().flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"]);
    lines.flatten().copied().collect()
}

/// The head and the body of a request to `origin`.
pub(crate) fn read_request<'a>(text: &'a [u8], origin: &Url) -> Option<(HttpRequest, &'a [u8])> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) = request.parse(text).ok()? else { return None };
    let method = Method::from_bytes(request.method?.as_bytes()).ok()?;
    let url = Url::parse(&format!("{}{}", origin.origin().ascii_serialization(), request.path?)).ok()?;
    Some((HttpRequest { method, url, headers: header_map(request.headers) }, &text[length..]))
}

pub(crate) fn read_head(text: &[u8]) -> Option<Head> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(text).ok()?;
    Some(Head { status: response.code?, headers: header_map(response.headers) })
}

fn header_map(headers: &[httparse::Header]) -> HeaderMap {
    let pair = |header: &httparse::Header| {
        Some((HeaderName::try_from(header.name).ok()?, HeaderValue::from_bytes(header.value).ok()?))
    };
    headers.iter().filter_map(pair).collect()
}
