//! Connections to one origin, plain or TLS.

use std::io;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::{Position, Url};

use crate::CannotTest;

/// A connection, for what must go below HTTP.
pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

#[derive(Debug, Clone)]
pub struct Endpoint {
    url: Url,
    tls: Option<Arc<ClientConfig>>,
}

impl Endpoint {
    pub fn new(url: Url) -> Result<Self, CannotTest> {
        let tls = (url.scheme() == "https").then(ClientConfig::with_platform_verifier).transpose();
        let tls = tls.map_err(|error| CannotTest(format!("cannot set up TLS: {error}")))?;
        Ok(Self { url, tls: tls.map(Arc::new) })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The TLS settings, for an https URL.
    pub fn tls(&self) -> Option<&ClientConfig> {
        self.tls.as_deref()
    }

    /// The value of the `Host` header.
    pub fn authority(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    /// The host as resolvers and certificates spell it, without an IPv6 address's brackets.
    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    pub(crate) async fn connect_tcp(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect((self.host(), self.port())).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// The caller bounds the wait.
    pub async fn connect(&self) -> io::Result<Box<dyn Socket>> {
        let stream = self.connect_tcp().await?;
        let Some(tls) = &self.tls else { return Ok(Box::new(stream)) };
        let name = ServerName::try_from(self.host().to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(TlsConnector::from(Arc::clone(tls)).connect(name, stream).await?))
    }
}
