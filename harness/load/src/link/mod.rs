//! One session of the fast path, on any transport.

mod caller;
mod cookies;
mod dispatcher;
mod http;
mod stdio;
mod stream;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use mcpgrill_core::transcript::SampledExchange;
use mcpgrill_protocol::surface::Surface;
use mcpgrill_protocol::{Revision, handshake, jsonrpc};
use serde_json::{Value, json};

pub(crate) use self::caller::{Origin, identity};
pub(crate) use self::http::{Abandoned, HttpLink};
pub(crate) use self::stdio::Pipes;
pub(crate) use self::stream::StreamEvent;
use crate::calls::{Draft, Frames, OPENING_ID, Pending, Template};
use crate::{Failure, Kind};

/// How the server is reached.
pub(crate) enum Route {
    Http(Arc<Origin>),
    /// One process, on which all sessions pipeline their calls.
    Stdio(Arc<Pipes>),
}

pub(crate) enum Link {
    Http(Box<HttpLink>),
    Stdio(Arc<Pipes>),
}

impl Link {
    /// A link on which nothing has been said.
    pub fn new(route: &Route, user: usize) -> Self {
        match route {
            Route::Http(origin) => Self::Http(Box::new(HttpLink::new(origin, user))),
            Route::Stdio(pipes) => Self::Stdio(Arc::clone(pipes)),
        }
    }

    /// Another way into the same session, for a call at the same time. It is dropped, and never closed.
    pub fn sibling(&self) -> Self {
        match self {
            Self::Http(link) => Self::Http(Box::new(link.sibling())),
            Self::Stdio(pipes) => Self::Stdio(Arc::clone(pipes)),
        }
    }

    /// Connects, and makes the handshake where there is one. `agreed` becomes the revision that the server named.
    pub async fn open(&mut self, revision: Revision, agreed: &mut Option<Revision>) -> Result<(), Failure> {
        if let Self::Http(link) = self {
            link.connect().await?;
        }
        if revision.is_stateless() {
            // A process shows that it has started only by answering.
            if matches!(self, Self::Stdio(_)) {
                let discovery = opening(handshake::DISCOVER, json!({}), revision);
                self.exchange(&discovery, &mut Pending::new(OPENING_ID, false, Instant::now(), &mut |_| Ok(())))
                    .await?;
            }
            *agreed = Some(revision);
            return Ok(());
        }
        let request = opening(handshake::INITIALIZE, handshake::params(revision.as_str(), json!({})), revision);
        let mut judge = |result: &str| agree(result, revision, agreed);
        let mut pending = Pending::new(OPENING_ID, false, Instant::now(), &mut judge);
        self.exchange(&request, &mut pending).await?;
        if let Self::Http(link) = self {
            link.adopt_session();
        }
        pending.failure().cloned().map_or(Ok(()), Err)?;
        let initialized = jsonrpc::envelope(handshake::INITIALIZED, Value::Null).to_string();
        match self {
            Self::Http(link) => link.confirm(&Draft::of(initialized)).await,
            Self::Stdio(pipes) => pipes.write(initialized.as_bytes()),
        }
    }

    /// Sends a request and reads until `pending` has its answer. The caller bounds the wait.
    pub async fn exchange(&mut self, draft: &Draft, pending: &mut Pending<'_>) -> Result<(), Failure> {
        match self {
            Self::Http(link) => link.exchange(draft, pending).await,
            Self::Stdio(pipes) => pipes.exchange(draft, pending).await,
        }
    }

    /// Makes a request off the fast path, and gives its result.
    pub async fn ask(&mut self, id: u64, draft: &Draft) -> Result<Value, Failure> {
        let mut result = Value::Null;
        let mut keep = |text: &str| {
            serde_json::from_str(text).map(|read| result = read).map_err(|error| Kind::Malformed.because(error))
        };
        let mut pending = Pending::new(id, false, Instant::now(), &mut keep);
        self.exchange(draft, &mut pending).await?;
        let failure = pending.failure().cloned();
        self.recover(None).await;
        failure.map_or(Ok(result), Err)
    }

    /// Gets ready for the next exchange. `false` if the server has ended the session.
    pub async fn recover(&mut self, failure: Option<Kind>) -> bool {
        match self {
            Self::Http(link) => link.recover(failure).await,
            Self::Stdio(_) => true,
        }
    }

    /// The latest exchange, for the passive checks.
    pub fn sampled_exchange(&self, draft: &Draft, frames: Frames) -> SampledExchange {
        let http = match self {
            Self::Http(link) => link.latest_heads(),
            Self::Stdio(_) => None,
        };
        SampledExchange { sent: Some(Bytes::copy_from_slice(&draft.body)), http, frames }
    }

    pub async fn close(self, timeout: Duration) {
        if let Self::Http(mut link) = self {
            let _ = tokio::time::timeout(timeout, link.end_session()).await;
        }
    }
}

fn opening(method: &str, params: Value, revision: Revision) -> Draft {
    request(OPENING_ID, method, params, revision)
}

pub(crate) fn request(id: u64, method: &str, params: Value, revision: Revision) -> Draft {
    let mut draft = Draft::default();
    Template::new(method, params, revision, &Surface::default()).fill(id, b"", &mut draft);
    draft
}

fn agree(result: &str, asked: Revision, agreed: &mut Option<Revision>) -> Result<(), Failure> {
    let greeting = serde_json::from_str::<Value>(result).ok().filter(Value::is_object);
    *agreed =
        greeting.and_then(|it| handshake::offered_instead(&it, asked).map_or(Some(asked), |other| other.parse().ok()));
    if *agreed == Some(asked) {
        return Ok(());
    }
    Err(Kind::WrongRevision.quoting(format_args!("initialize for {asked} got"), result))
}
