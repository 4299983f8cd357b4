//! The text of a session's HTTP requests.

use std::sync::Arc;

use http::header::HOST;
use http::{HeaderMap, HeaderValue, Method};
use mcpgrill_core::wire::Endpoint;
use mcpgrill_protocol::{Revision, Transport, headers};
use tokio::sync::watch;
use url::{Position, Url};

use super::cookies::Cookies;
use crate::Failure;
use crate::calls::Draft;
use crate::samples::Samples;
use crate::wire::text::header_lines;
use crate::wire::{Budget, Client, Dialer, Head};

/// What all sessions with an HTTP server share.
pub(crate) struct Origin {
    pub revision: Revision,
    pub transport: Transport,
    pub dialer: Arc<Dialer>,
    pub budget: Budget,
    /// The header lines of each user. They change as tokens are renewed.
    pub identities: watch::Receiver<Vec<Vec<u8>>>,
    pub samples: Arc<Samples>,
}

#[derive(Clone)]
pub(super) struct Caller {
    pub origin: Arc<Origin>,
    user: usize,
    path: String,
    /// The header lines that the handshake added.
    pub session: Vec<u8>,
    cookies: Cookies,
}

/// The header lines of every request of a user whose own headers are `given`.
pub(crate) fn identity(endpoint: &Endpoint, given: HeaderMap) -> Vec<u8> {
    let mut headers = headers::usual(&Method::POST);
    headers.extend(HeaderValue::try_from(endpoint.authority()).map(|host| (HOST, host)));

    headers.extend(given);
    header_lines(&headers)
}

impl Caller {
    pub fn new(origin: &Arc<Origin>, user: usize) -> Self {
        let (path, session, cookies) = Default::default();
        let mut caller = Self { origin: Arc::clone(origin), user, path, session, cookies };
        caller.aim_at(&origin.dialer.url);
        caller
    }

    pub fn aim_at(&mut self, url: &Url) {
        url[Position::BeforePath..Position::AfterQuery].clone_into(&mut self.path);
    }

    pub fn client(&self) -> Client {
        Client::new(Arc::clone(&self.origin.dialer))
    }

    /// Takes up the cookies in the latest response on `client`.
    pub fn note(&mut self, head: Head, client: &Client) {
        if head.sets_cookie {
            self.cookies.adopt(client.head_text(), &self.path);
        }
    }

    pub fn write(&self, method: &str, draft: &Draft, request: &mut Vec<u8>) {
        let identities = self.origin.identities.borrow();
        let identity = &identities[self.user % identities.len()];
        request.clear();
        for part in
            [method.as_bytes(), b" ", self.path.as_bytes(), b" HTTP/1.1\r\n", identity, &self.session, &draft.headers]
        {
            request.extend_from_slice(part);
        }
        self.cookies.write(request);
        if !draft.body.is_empty() {
            request.extend_from_slice(b"content-length: ");
            request.extend_from_slice(itoa::Buffer::new().format(draft.body.len()).as_bytes());
            request.extend_from_slice(b"\r\n");
        }
        request.extend_from_slice(b"\r\n");
        request.extend_from_slice(&draft.body);
    }

    pub fn request(&self, method: &str, draft: &Draft) -> Vec<u8> {
        let mut request = Vec::new();
        self.write(method, draft, &mut request);
        request
    }

    /// Answers the server's own requests, on a connection that is free. A stateless client may not.
    pub async fn reply(&self, replies: Vec<Vec<u8>>) -> Result<(), Failure> {
        let mut client = self.client();
        for reply in replies.into_iter().filter(|_| !self.origin.revision.is_stateless()) {
            client.send(&self.request("POST", &Draft::of(reply))).await?;
            client.skip_body().await?;
        }
        Ok(())
    }
}
