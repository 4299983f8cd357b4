//! Finding out which transport a URL speaks, or why it cannot be tested.

use mcpgrill_protocol::jsonrpc::{HEADER_MISMATCH, METHOD_NOT_FOUND, MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use mcpgrill_protocol::{Revision, Transport};

use super::Server;
use crate::network::tls_advice;
use crate::session::{NotOpened, Reply, SessionOptions};
use crate::transcript::End;
use crate::{CannotTest, oauth};

/// A server that refuses `initialize` with one of these speaks the stateless revision.
const MODERN_ERRORS: [i64; 4] = [HEADER_MISMATCH, METHOD_NOT_FOUND, MISSING_CAPABILITY, UNSUPPORTED_VERSION];

impl Server {
    /// POSTs `initialize`, and falls back to the GET of HTTP+SSE, as the specification describes.
    /// It gives the obstacle where that is only the lack of a token.
    pub(super) async fn detect_transport(&mut self) -> Result<Option<CannotTest>, CannotTest> {
        let reply = match self.target.transport {
            Some(Transport::Sse) => self.open_stream().await?,
            Some(_) => Some(self.post_initialize().await?),
            None => self.try_both().await?,
        };
        let Some((obstacle, reply)) = reply.and_then(|reply| Some((self.obstacle(&reply)?, reply))) else {
            return Ok(None);
        };
        match self.process() {
            _ if lacks_token(&reply) => Ok(Some(CannotTest(obstacle))),
            Some(process) if reply.status().is_none_or(|status| status >= 500) => {
                Err(CannotTest(process.explain(&obstacle)))
            }
            _ => Err(CannotTest(obstacle)),
        }
    }

    /// The reply that says most about Streamable HTTP, unless the server speaks HTTP+SSE.
    async fn try_both(&mut self) -> Result<Option<Reply>, CannotTest> {
        let post = self.post_initialize().await?;
        // 2025-03-26 and 2025-06-18 fall back on any 4xx, and later revisions on some of them.
        if !post.is_client_error() || post.error_code().is_some_and(|code| MODERN_ERRORS.contains(&code)) {
            return Ok(Some(post));
        }
        let says_little = matches!(post.status(), Some(400 | 404 | 405)) && post.message.is_none();
        let reply = match self.open_stream().await {
            Ok(None) => return Ok(None),
            Ok(Some(get)) if says_little && matches!(get.status(), Some(300..=399 | 401 | 403)) => get,
            Err(cause) if says_little => return Err(cause),
            _ => post,
        };
        self.transport = Transport::Http;
        Ok(Some(reply))
    }

    async fn post_initialize(&self) -> Result<Reply, CannotTest> {
        let options = SessionOptions::new(Revision::NEWEST_HANDSHAKE);
        let session = self.connect(&options).await.map_err(|error| CannotTest(error.to_string()))?;
        let limits = &self.target.limits;
        let timeout = if self.target.is_launched() { limits.startup_timeout } else { limits.timeout };
        let reply = session.initialize(options.revision.as_str()).within(timeout).await;
        // Only the session id matters here, so that the session can be ended.
        let _ = session.adopt(reply.clone());
        session.close().await;
        Ok(reply)
    }

    /// Tries HTTP+SSE, and gives the refusal of its GET, if it is refused.
    async fn open_stream(&mut self) -> Result<Option<Reply>, CannotTest> {
        self.transport = Transport::Sse;
        match self.connect(&SessionOptions::new(Revision::NEWEST_HANDSHAKE)).await {
            Ok(session) => {
                session.close().await;
                Ok(None)
            }
            Err(NotOpened::Refused(get)) => Ok(Some(*get)),
            Err(other) => Err(CannotTest(other.to_string())),
        }
    }

    /// Why the first reply shows that the URL cannot be tested.
    fn obstacle(&self, reply: &Reply) -> Option<String> {
        let url = &reply.exchange.http.as_ref()?.url;
        let is_bare = reply.message.is_none();
        // nginx completes the handshake, and asks for a client certificate on an error page.
        let refusal = reply.body.as_ref().filter(|_| is_bare && reply.status() == Some(400));
        let cause = refusal.map_or_else(|| reply.to_string(), |body| String::from_utf8_lossy(&body.bytes).into_owned());
        let advice = tls_advice(&cause).filter(|_| is_bare).map(|advice| format!("; {advice}")).unwrap_or_default();
        Some(match (reply.status(), reply.exchange.end()) {
            (None, Some(End::Unreachable(cause))) if cause.contains("refused") && !cause.contains("proxy") => {
                format!("cannot connect to {url}: {cause}; is the server running, and on that port?")
            }
            (None, Some(End::Unreachable(cause))) => format!("cannot connect to {url}: {cause}{advice}"),
            (Some(status @ 300..=399), _) => {
                let to =
                    reply.header("location").and_then(|to| url.join(to).ok()).map_or("nowhere".into(), String::from);
                format!("{url} redirects (HTTP {status}) to {to}; mcpgrill follows no redirect, so give that URL")
            }
            _ if lacks_token(reply) => format!(
                "{url} answered HTTP 401 and no token was given; run `mcpgrill login` on it, or add \
                 --header 'Authorization: Bearer …' or auth.tokens.valid"
            ),
            (Some(status @ (401 | 403)), _) if oauth::is_signed_in(&self.target) => {
                format!("{url} refused the stored token (HTTP {status}); run `mcpgrill login` again")
            }
            (Some(status @ (401 | 403)), _) => format!("{url} refused the credentials given (HTTP {status})"),
            (Some(status), _) if self.transport == Transport::Sse => {
                format!("{url} opens no event stream (HTTP {status}); check the path, or leave out --transport sse")
            }
            (Some(status @ (404 | 405)), _) if is_bare => {
                format!("no MCP endpoint at {url} (HTTP {status}); check the path, which is often /mcp or /sse")
            }
            (Some(200), Some(End::Finished)) if is_bare => {
                let kind = reply.header("content-type").unwrap_or("an untyped body");
                format!("{url} answered initialize with {kind} and no JSON-RPC response; check the path")
            }
            (status, _) if is_bare && (status != Some(400) || !advice.is_empty()) => {
                format!("initialize at {url} got {reply}{advice}")
            }
            _ => return None,
        })
    }
}

fn lacks_token(reply: &Reply) -> bool {
    reply.status() == Some(401) && reply.exchange.header("authorization").is_none()
}
