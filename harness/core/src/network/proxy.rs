//! Tunnels through an HTTP proxy. A tunnel also carries plain HTTP, so that the server sees mcpgrill's own bytes.

use std::io;

use http::HeaderValue;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::{Position, Url};

use super::Socket;
use crate::BadInput;
use crate::config::{Config, is_loopback};

const LONGEST_HEAD: usize = 16 * 1024;

#[derive(Debug, Clone)]
pub(super) struct Proxy {
    /// It has no user or password.
    pub url: Url,
    login: Option<HeaderValue>,
}

impl Proxy {
    /// The target's own proxy, or else the one that the usual variables give for `url`. An empty one means none.
    pub fn choose(config: &Config, url: &Url) -> Result<Option<Self>, BadInput> {
        let matcher = match config.proxy.as_deref() {
            Some("") => return Ok(None),
            Some(proxy) if proxy.contains('@') && !proxy.contains("://") => Matcher::builder().build(),
            Some(proxy) => Matcher::builder().all(proxy).build(),
            None if is_loopback(url) => return Ok(None),
            None => Matcher::from_env(),
        };
        let origin = format!("{}://{}/", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
        let Some(found) = origin.parse().ok().and_then(|origin| matcher.intercept(&origin)) else {
            let invalid = |_| Err(BadInput("--proxy takes a URL such as http://proxy.example.com:3128".to_owned()));
            return config.proxy.as_ref().map_or(Ok(None), invalid);
        };
        match Url::parse(&found.uri().to_string()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                Ok(Some(Self { url, login: found.basic_auth().cloned() }))
            }
            _ => Err(BadInput(format!(
                "{} is no HTTP proxy; name one with --proxy, or none with --proxy ''",
                found.uri()
            ))),
        }
    }

    /// Asks the proxy at the other end of `socket` to join it to `to`.
    pub async fn tunnel(&self, socket: &mut impl Socket, to: &Url) -> io::Result<()> {
        let place = format!("{}:{}", to.host_str().unwrap_or_default(), to.port_or_known_default().unwrap_or_default());
        let login = self.login.iter().filter_map(|login| login.to_str().ok());
        let login: String = login.map(|login| format!("Proxy-Authorization: {login}\r\n")).collect();
        socket.write_all(format!("CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n{login}\r\n").as_bytes()).await?;
        socket.flush().await?;
        // Byte by byte, since what follows the head is the server's.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < LONGEST_HEAD {
            head.push(socket.read_u8().await?);
        }
        let status = String::from_utf8_lossy(&head).split_whitespace().nth(1).and_then(|status| status.parse().ok());
        Err(io::Error::other(match status {
            Some(200..=299_u16) => return Ok(()),
            Some(status @ (401 | 407)) => {
                format!("it wants a login (HTTP {status}), as in --proxy http://USER:PASSWORD@HOST:PORT")
            }
            Some(status) => format!("it gave no tunnel to {place} (HTTP {status}); --proxy '' goes without it"),
            None => "it does not speak HTTP".to_owned(),
        }))
    }
}
