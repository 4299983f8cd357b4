//! Connections to one origin: plain or TLS, direct or through a proxy.

use std::io;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::{Position, Url};

use super::proxy::Proxy;
use super::tls;
use crate::config::Config;
use crate::{BadInput, CannotTest};

/// A connection, for what must go below HTTP.
pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

#[derive(Debug, Clone)]
pub struct Endpoint {
    url: Url,
    tls: Option<Arc<ClientConfig>>,
    proxy: Option<Arc<(Proxy, Endpoint)>>,
}

impl Endpoint {
    pub fn new(url: Url, config: &Config) -> Result<Self, CannotTest> {
        Self::proxied(url, config).map_err(|error| CannotTest(error.0))
    }

    fn proxied(url: Url, config: &Config) -> Result<Self, BadInput> {
        let reach = |proxy: Proxy| Self::direct(proxy.url.clone(), config).map(|hop| Arc::new((proxy, hop)));
        let proxy = Proxy::choose(config, &url)?.map(reach).transpose()?;
        Ok(Self { proxy, ..Self::direct(url, config)? })
    }

    fn direct(url: Url, config: &Config) -> Result<Self, BadInput> {
        let is_the_target = config.any_url().is_some_and(|own| own.host() == url.host());
        let tls = (url.scheme() == "https").then(|| tls::client_config(config, is_the_target)).transpose()?;
        Ok(Self { url, tls: tls.map(Arc::new), proxy: None })
    }

    /// Rejects certificates and proxies that cannot work.
    pub(crate) fn validate(config: &Config) -> Result<(), BadInput> {
        if config.key.is_some() && config.cert.is_none() {
            return Err(BadInput("--key needs --cert".to_owned()));
        }
        let Some(url) = config.any_url() else { return Ok(()) };
        if config.cacert.is_some() || config.cert.is_some() {
            tls::client_config(config, true)?;
        }
        Proxy::choose(config, &url).map(drop)
    }

    /// What the reader of a report should know of how the target is reached.
    pub(crate) fn notes(config: &Config) -> Vec<String> {
        let Some(url) = config.any_url() else { return Vec::new() };
        let insecure = config.insecure.then(|| "no certificate was verified (--insecure)".to_owned());
        let proxy = Proxy::choose(config, &url).ok().flatten();
        let proxy = proxy.map(|it| format!("connections went through the proxy {}", &it.url[..Position::BeforePath]));
        insecure.into_iter().chain(proxy).collect()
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

    /// Where the TCP connection goes: to the proxy, if there is one.
    pub fn first_hop(&self) -> &Self {
        self.proxy.as_deref().map_or(self, |(_, hop)| hop)
    }

    pub(crate) async fn connect_tcp(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect((self.host(), self.port())).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// Makes a connection to the first hop lead to this origin, short of the origin's own TLS.
    pub async fn lead_through(&self, stream: TcpStream) -> io::Result<Box<dyn Socket>> {
        let Some((proxy, hop)) = self.proxy.as_deref() else { return Ok(Box::new(stream)) };
        let mut socket = hop.secure(Box::new(stream)).await?;
        proxy.tunnel(&mut socket, &self.url).await?;
        Ok(socket)
    }

    /// The caller bounds the wait.
    pub async fn connect(&self) -> io::Result<Box<dyn Socket>> {
        let reached = async { self.lead_through(self.first_hop().connect_tcp().await?).await }.await;
        let naming_the_proxy = |error: io::Error| match self.proxy.as_deref() {
            Some((_, hop)) => io::Error::other(format!("the proxy {}: {error}", hop.authority())),
            None => error,
        };
        self.secure(reached.map_err(naming_the_proxy)?).await
    }

    async fn secure(&self, socket: Box<dyn Socket>) -> io::Result<Box<dyn Socket>> {
        let Some(tls) = &self.tls else { return Ok(socket) };
        let name = ServerName::try_from(self.host().to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(TlsConnector::from(Arc::clone(tls)).connect(name, socket).await?))
    }
}
