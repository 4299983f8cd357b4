//! Making connections to the target.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mcpgrill_core::CannotTest;
use mcpgrill_core::wire::Endpoint;
use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;
use url::Url;

use super::{Connection, http1, http2};
use crate::Failure;

const HTTP2: &[u8] = b"h2";

pub(crate) struct Dialer {
    pub url: Url,
    endpoint: Endpoint,
    /// Of the proxy, if there is one.
    addresses: Vec<SocketAddr>,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    has_agreed_http2: AtomicBool,
}

impl Dialer {
    /// Looks the host up once, so that the resolver is no part of what is measured.
    pub async fn new(endpoint: &Endpoint, offers_http2: bool) -> Result<Self, CannotTest> {
        let (hop, host) = (endpoint.first_hop(), endpoint.host());
        let unusable = |error: &dyn std::fmt::Display| CannotTest(format!("cannot look up {}: {error}", hop.host()));
        let addresses = lookup_host((hop.host(), hop.port())).await.map_err(|error| unusable(&error))?.collect();
        let secure = |config: &rustls::ClientConfig| {
            let mut config = config.clone();
            config.alpn_protocols =
                offers_http2.then_some(HTTP2).into_iter().chain([&b"http/1.1"[..]]).map(Vec::from).collect();
            let name = ServerName::try_from(host.to_owned()).map_err(|error| unusable(&error))?;
            Ok((TlsConnector::from(Arc::new(config)), name))
        };
        let tls = endpoint.tls().map(secure).transpose()?;
        Ok(Self {
            url: endpoint.url().clone(),
            endpoint: endpoint.clone(),
            addresses,
            tls,
            has_agreed_http2: AtomicBool::new(false),
        })
    }

    pub fn protocol(&self) -> &'static str {
        if self.has_agreed_http2.load(Relaxed) { "HTTP/2" } else { "HTTP/1.1" }
    }

    pub(super) async fn dial(&self) -> Result<Connection, Failure> {
        let stream = TcpStream::connect(self.addresses.as_slice()).await?;
        stream.set_nodelay(true)?;
        let stream = self.endpoint.lead_through(stream).await?;
        let Some((connector, name)) = &self.tls else {
            return Ok(Connection::Http1(http1::Connection::new(stream)));
        };
        let stream = connector.connect(name.clone(), stream).await?;
        if stream.get_ref().1.alpn_protocol() != Some(HTTP2) {
            return Ok(Connection::Http1(http1::Connection::new(Box::new(stream))));
        }
        self.has_agreed_http2.store(true, Relaxed);
        Ok(Connection::Http2(Box::new(http2::Connection::new(Box::new(stream), self.url.clone()).await?)))
    }
}
