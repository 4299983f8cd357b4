//! HTTP for the fast path. A request is always written as HTTP/1.1 text, and HTTP/2 translates it.

mod body;
mod budget;
mod dial;
mod http1;
mod http2;
pub(crate) mod text;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use body::{Events, read_whole};
pub(crate) use budget::Budget;
pub(crate) use dial::Dialer;

use crate::Failure;

/// A server may have closed a connection that has been idle for this long.
const IDLE: Duration = Duration::from_millis(5);

/// What every call needs from the head of its response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Head {
    pub status: u16,
    pub is_event_stream: bool,
    pub sets_cookie: bool,
}

/// Why a request got no head.
#[derive(Debug)]
enum Unanswered {
    /// The server said that it did not process the request.
    Declined(Failure),
    /// The connection ended before a byte of the response.
    Silent(Failure),
    Broken(Failure),
}

enum Connection {
    Http1(http1::Connection),
    Http2(Box<http2::Connection>),
}

/// One request at a time, on a connection that is made again when it is needed.
pub(crate) struct Client {
    dialer: Arc<Dialer>,
    connection: Option<Connection>,
    /// Servers often close the connection after an error status without saying so.
    is_after_error: bool,
    answered_at: Instant,
    head_text: Vec<u8>,
}

impl Client {
    pub fn new(dialer: Arc<Dialer>) -> Self {
        Self { dialer, connection: None, is_after_error: false, answered_at: Instant::now(), head_text: Vec::new() }
    }

    pub async fn connect(&mut self) -> Result<(), Failure> {
        self.connection = None;
        // Boxed, so that the state of a TLS handshake is no part of every session's size.
        self.connection = Some(Box::pin(self.dialer.dial()).await?);
        self.is_after_error = false;
        Ok(())
    }

    /// Sends `request` and reads the head of its response, which arrived at the time given.
    pub async fn send(&mut self, request: &[u8]) -> Result<(Head, Instant), Failure> {
        self.send_at(request, Instant::now(), false).await
    }

    /// As [`Self::send`], at `now`. Only a request that `only_reads` is ever sent twice, if it may have been read.
    pub async fn send_at(
        &mut self,
        request: &[u8],
        now: Instant,
        only_reads: bool,
    ) -> Result<(Head, Instant), Failure> {
        let is_closed = match &mut self.connection {
            Some(Connection::Http1(_)) if self.is_after_error && !only_reads => true,
            Some(Connection::Http1(connection)) => now > self.answered_at + IDLE && connection.has_ended(),
            _ => false,
        };
        let mut is_reused = !is_closed && self.is_ready();
        loop {
            if !is_reused {
                self.connect().await?;
            }
            let sent = match &mut self.connection {
                Some(Connection::Http1(connection)) => connection.send(request, &mut self.head_text).await,
                Some(Connection::Http2(connection)) => Box::pin(connection.send(request, &mut self.head_text)).await,
                None => Err(Unanswered::Broken(http1::closed())),
            };
            match sent {
                Ok(head) => {
                    (self.answered_at, self.is_after_error) = (Instant::now(), head.status >= 300);
                    return Ok((head, self.answered_at));
                }
                Err(Unanswered::Declined(_)) if is_reused => is_reused = false,
                Err(Unanswered::Silent(_)) if is_reused && self.is_after_error && only_reads => is_reused = false,
                Err(Unanswered::Declined(failure) | Unanswered::Silent(failure) | Unanswered::Broken(failure)) => {
                    return Err(failure);
                }
            }
        }
    }

    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<&[u8]>, Failure> {
        match &mut self.connection {
            Some(Connection::Http1(connection)) => connection.chunk().await,
            Some(Connection::Http2(connection)) => connection.chunk().await,
            None => Ok(None),
        }
    }

    /// The whole body, if it came with the head and has at most `largest` bytes.
    fn arrived_body(&mut self, largest: usize) -> Option<&[u8]> {
        let Some(Connection::Http1(connection)) = &mut self.connection else { return None };
        connection.arrived_body(largest)
    }

    /// Reads past what is left of the body.
    pub async fn skip_body(&mut self) -> Result<(), Failure> {
        while self.chunk().await?.is_some() {}
        Ok(())
    }

    /// Whether the connection can take another request.
    pub fn is_ready(&self) -> bool {
        match &self.connection {
            Some(Connection::Http1(connection)) => connection.is_ready(),
            Some(Connection::Http2(connection)) => connection.is_ready(),
            None => false,
        }
    }

    pub fn hang_up(&mut self) {
        self.connection = None;
    }

    /// The head of the latest response.
    pub fn head_text(&self) -> &[u8] {
        &self.head_text
    }
}
