//! The loopback listener that both HTTP transports share.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use http::{StatusCode, Uri, header};
use tokio::io::{AsyncRead, Join, ReadBuf};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpSocket};

use super::{LARGEST_MESSAGE, http as streamable, sse};
use crate::production;
use crate::server::Server;

const BACKLOG: u32 = 16 * 1024;

impl Server {
    /// Serves Streamable HTTP at `/mcp` and HTTP+SSE at `/sse`. `on_ready` learns the address.
    pub async fn serve_http(self: Arc<Self>, port: u16, on_ready: impl FnOnce(SocketAddr)) -> io::Result<()> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
        let listener = socket.listen(BACKLOG)?;
        let address = listener.local_addr()?;

        let endpoints = Router::new().merge(streamable::routes(&self)).merge(sse::routes(&self));
        let guarded = production::protect(endpoints, &self, address).layer(from_fn(refuse_foreign_origin));
        let app = self.layer.around_http(guarded).layer(DefaultBodyLimit::max(LARGEST_MESSAGE));
        on_ready(address);
        axum::serve(Connections(listener, self), app).await
    }
}

/// Keeps web pages from reaching the server through DNS rebinding.
async fn refuse_foreign_origin(request: Request, next: Next) -> Response {
    let is_local = |origin: Uri| matches!(origin.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
    match request.headers().get(header::ORIGIN) {
        Some(origin) if !Uri::try_from(origin.as_bytes()).is_ok_and(is_local) => StatusCode::FORBIDDEN.into_response(),
        _ => next.run(request).await,
    }
}

/// Connections whose input passes through the server's layer.
struct Connections(TcpListener, Arc<Server>);

struct Input(OwnedReadHalf, Arc<Server>);

impl Listener for Connections {
    type Io = Join<Input, OwnedWriteHalf>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        let (connection, address) = Listener::accept(&mut self.0).await;
        // Without it the connection still works, only more slowly.
        let _ = connection.set_nodelay(true);
        let (input, output) = connection.into_split();
        (tokio::io::join(Input(input, Arc::clone(&self.1)), output), address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        let outcome = Pin::new(&mut self.0).poll_read(context, buffer);
        self.1.layer.socket(&mut buffer.filled_mut()[start..]);
        outcome
    }
}
