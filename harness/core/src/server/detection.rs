//! Finding out which transport a URL speaks, or why it cannot be tested.

use mcpgrill_protocol::{Revision, Transport};

use super::Server;
use crate::CannotTest;
use crate::session::{NotOpened, Reply, SessionOptions};
use crate::transcript::End;

impl Server {
    /// POSTs `initialize`, and falls back to the GET of HTTP+SSE, as the specification describes.
    pub(super) async fn detect_transport(&mut self) -> Result<(), CannotTest> {
        let options = SessionOptions::new(Revision::NEWEST_HANDSHAKE);
        let session = self.connect(&options).await.map_err(|error| CannotTest(error.to_string()))?;
        let limits = &self.target.limits;
        let timeout = if self.target.is_launched() { limits.startup_timeout } else { limits.timeout };
        let mut reply = session.initialize(options.revision.as_str()).within(timeout).await;
        // Only the session id matters here, so that the session can be ended.
        let _ = session.adopt(reply.clone());
        session.close().await;

        if matches!(reply.status(), Some(400 | 404 | 405)) && reply.message.is_none() {
            self.transport = Transport::Sse;
            match self.connect(&options).await {
                Ok(session) => {
                    session.close().await;
                    return Ok(());
                }
                Err(NotOpened::Unreachable(cause)) => return Err(cause),
                Err(NotOpened::Refused(get)) if matches!(get.status(), Some(300..=399 | 401 | 403)) => reply = *get,
                Err(_) => {}
            }
            self.transport = Transport::Http;
        }
        match (obstacle(&reply), self.process()) {
            (Some(obstacle), Some(process)) if reply.status().is_none_or(|status| status >= 500) => {
                Err(CannotTest(process.explain(&obstacle)))
            }
            (obstacle, _) => obstacle.map_or(Ok(()), |obstacle| Err(CannotTest(obstacle))),
        }
    }
}

/// Why the first reply shows that the URL cannot be tested.
fn obstacle(reply: &Reply) -> Option<String> {
    let request = reply.exchange.http.as_ref()?;
    let url = &request.url;
    let is_bare = reply.message.is_none();
    Some(match (reply.status(), reply.exchange.end()) {
        (None, Some(End::Unreachable(cause))) => format!("cannot connect to {url}: {cause}"),
        (Some(status @ 300..=399), _) => {
            let to = reply.header("location").and_then(|to| url.join(to).ok()).map_or("nowhere".into(), String::from);
            format!("{url} redirects (HTTP {status}) to {to}; mcpgrill follows no redirect, so give that URL")
        }
        (Some(401), _) if !request.headers.contains_key("authorization") => format!(
            "{url} answered HTTP 401 and no token was given; add --header 'Authorization: Bearer …' or auth.tokens.valid"
        ),
        (Some(status @ (401 | 403)), _) => format!("{url} refused the credentials given (HTTP {status})"),
        (Some(status @ (404 | 405)), _) if is_bare => {
            format!("no MCP endpoint at {url} (HTTP {status}); check the path, which is often /mcp or /sse")
        }
        (Some(200), Some(End::Finished)) if is_bare => {
            let kind = reply.header("content-type").unwrap_or("an untyped body");
            format!("{url} answered initialize with {kind} and no JSON-RPC response; check the path")
        }
        (status, _) if is_bare && status != Some(400) => format!("initialize at {url} got {reply}"),
        _ => return None,
    })
}
