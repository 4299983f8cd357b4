//! Telling whether a server still serves.

use std::time::Duration;

use mcpgrill_protocol::jsonrpc::METHOD_NOT_FOUND;

use crate::server::Server;
use crate::session::{NotOpened, Reply, Session, SessionOptions};
use crate::transcript::{End, Transcript};

/// How a server stopped serving.
#[derive(Debug, Clone)]
pub struct Outage {
    pub kind: OutageKind,
    pub description: String,
    /// What the no-op got, where that showed it.
    pub noop: Option<Box<Reply>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutageKind {
    /// The process ended, or nothing listens on the port of a server that was already running.
    Died,
    /// It runs, but turns its client away.
    Refusing,
    /// It gave no answer in time.
    Hung,
    /// It sent more than mcpgrill keeps, which is no fault of the server's.
    Overflowed,
}

impl Outage {
    pub fn is_death_or_refusal(&self) -> bool {
        matches!(self.kind, OutageKind::Died | OutageKind::Refusing)
    }

    /// The death of the process behind `session`, or else `symptom` as an outage of this `kind`.
    pub async fn diagnose(server: &Server, session: &Session, kind: OutageKind, symptom: String) -> Self {
        let process = session.process().or(server.process());
        let (kind, description) = match process {
            Some(process) if let Some(status) = process.death().await => {
                (OutageKind::Died, process.explain(&format!("the server died ({status})")))
            }
            _ => (kind, format!("the server stopped serving: {symptom}")),
        };
        Self { kind, description, noop: None }
    }
}

/// Asks whether `session` is still served. `timeout` takes the place of the target's.
pub async fn check_session(server: &Server, session: &Session, timeout: Option<Duration>) -> Result<(), Outage> {
    is_served(server, session, timeout, "its next request").await
}

/// Asks whether a new HTTP client is served beside `session`.
pub(super) async fn check_new_client(server: &Server, session: &Session) -> Result<(), Outage> {
    if server.endpoint().is_none() || !server.takes_new_sessions() {
        return Ok(());
    }
    match server.open(&SessionOptions::new(session.revision())).await {
        Ok(newcomer) => {
            let health = is_served(server, &newcomer, None, "a new client's request").await;
            newcomer.close().await;
            health
        }
        // A server may cap its clients, and one that does so politely is alive.
        Err(NotOpened::Refused(reply)) if reply.is_throttled() || reply.is_client_error() => Ok(()),
        Err(refusal) => {
            Err(Outage::diagnose(server, session, OutageKind::Refusing, format!("for a new client, {refusal}")).await)
        }
    }
}

async fn is_served(server: &Server, session: &Session, timeout: Option<Duration>, request: &str) -> Result<(), Outage> {
    let oldest_open = || session.read(Transcript::oldest_open);
    let timeout = timeout.or_else(|| server.budget.stalls.noop_timeout(oldest_open, server.target().limits.timeout));
    let noop = timeout.into_iter().fold(session.noop(), |call, timeout| call.within(timeout)).without_backoff().await;
    // A server that lacks the no-op's method may say so with an error status, and is alive.
    let is_turned_away = noop.exchange.is_refused() && noop.error_code() != Some(METHOD_NOT_FOUND);
    let kind = match noop.over_limit() {
        // The limit closes the pipe, which may well kill the server, so its death would prove nothing.
        Some(limit) => return Err(Outage { kind: OutageKind::Overflowed, description: limit.to_owned(), noop: None }),
        None if noop.is_throttled() || (noop.message.is_some() && !is_turned_away) => return Ok(()),
        None if noop.timed_out.is_some() => OutageKind::Hung,
        None if !server.target().is_launched() && matches!(noop.exchange.end(), Some(End::Unreachable(_))) => {
            OutageKind::Died
        }
        None => OutageKind::Refusing,
    };
    let outage = Outage::diagnose(server, session, kind, format!("{request} got {noop}")).await;
    Err(Outage { noop: Some(Box::new(noop)), ..outage })
}
