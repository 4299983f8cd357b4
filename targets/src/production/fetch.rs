//! Fetching JSON from a neighbouring service.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Uri, header};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

const LARGEST_BODY: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Failed,
    TimedOut,
}

/// The document at a plain `http` URL.
pub async fn json(url: &str, timeout: Duration) -> Result<Value, Trouble> {
    tokio::time::timeout(timeout, get(url)).await.map_err(|_| Trouble::TimedOut)?.map_err(|_| Trouble::Failed)
}

async fn get(url: &str) -> Result<Value, Box<dyn Error + Send + Sync>> {
    let uri: Uri = url.parse()?;
    let (authority, path) = uri.authority().zip(uri.path_and_query()).ok_or("not a whole URL")?;
    let socket = TcpStream::connect((authority.host(), authority.port_u16().unwrap_or(80))).await?;
    let (mut connection, driver) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
    tokio::spawn(driver);
    let request = Request::get(path.as_str()).header(header::HOST, authority.as_str()).body(Empty::<Bytes>::new())?;
    let response = connection.send_request(request).await?;
    if !response.status().is_success() {
        return Err(response.status().as_str().into());
    }
    Ok(serde_json::from_slice(&Limited::new(response.into_body(), LARGEST_BODY).collect().await?.to_bytes())?)
}
