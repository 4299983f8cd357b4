//! Telling whether a server still serves.

use std::time::Duration;

use crate::Revision::V2024_11_05;
use crate::check::{CHECK, Check, Stop, robustness};
use crate::server::Server;
use crate::session::{NotOpened, Session, SessionOptions};

/// How often a fence asks whether the server is still there while checks run.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// The id under which the runner reports a server that drops one client for another.
pub const CLIENTS_ISOLATED: &str = "robustness/clients-isolated";

/// The runner reports every death here, whichever check caused it.
pub const SERVER_SURVIVES: Check = Check {
    id: "robustness/server-survives",
    title: "The server outlives everything that the other checks send",
    clauses: &[robustness(V2024_11_05, "")],
    sends: "A cheap request after each check and once a second, and a new HTTP client after any check that goes wrong.",
    passes: "Each one is answered. A failure names, as its subject, the check whose input killed or hung the server.",
    fix: "Catch errors for each message, so that a bad one ends that request and not the read loop or the process.",
    ..CHECK
};

/// How a server stopped serving.
#[derive(Debug, Clone)]
pub struct Trouble {
    pub description: String,
    pub kind: TroubleKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TroubleKind {
    /// The process ended, or its clients are turned away.
    Died,
    /// It gave no answer in time.
    Hung,
    /// It sent more than mcpgrill keeps, which is no death.
    Overflowed,
}

impl Trouble {
    /// A limit of mcpgrill's own is no fault of the server's, and leaves a check untested.
    pub fn into_failure(self) -> Stop {
        match self.kind {
            TroubleKind::Overflowed => Stop::untested(self.description),
            _ => Stop::fail("the server goes on serving", self.description),
        }
    }
}

/// Asks whether `session` is still served and, if `new_client`, whether a new HTTP client is too.
pub async fn probe_health(server: &Server, session: &Session, new_client: bool) -> Result<(), Trouble> {
    is_served(server, session, "its next request").await?;
    if !new_client || server.endpoint().is_none() || server.is_kept_to_one_client() {
        return Ok(());
    }
    match server.open(&SessionOptions::new(session.revision())).await {
        Ok(newcomer) => {
            newcomer.set_fence(session.fence_method());
            let health = is_served(server, &newcomer, "a new client's request").await;
            newcomer.close().await;
            health
        }
        // A server may cap its clients, and one that does so politely is alive.
        Err(NotOpened::Refused(reply)) if reply.is_throttled() || reply.is_client_error() => Ok(()),
        Err(refusal) => Err(diagnose(server, session, format!("for a new client, {refusal}"), false).await),
    }
}

async fn is_served(server: &Server, session: &Session, request: &str) -> Result<(), Trouble> {
    let fence = session.fence().without_backoff().await;
    if let Some(limit) = fence.over_limit() {
        return Err(Trouble { description: limit.to_owned(), kind: TroubleKind::Overflowed });
    }
    // A server that lacks the fence's method may say so with an error status, and is alive.
    let is_session_gone = fence.exchange.is_refused() && fence.error_code() != Some(-32601);
    if (fence.message.is_none() || is_session_gone) && !fence.is_throttled() {
        return Err(diagnose(server, session, format!("{request} drew {fence}"), fence.timed_out.is_some()).await);
    }
    Ok(())
}

/// Ends only when the server is in trouble, so that no check waits out its time-out on a dead server.
pub(super) async fn heartbeat(server: &Server, session: &Session) -> Trouble {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        if let Err(trouble) = probe_health(server, session, false).await {
            return trouble;
        }
    }
}

pub(super) async fn diagnose(server: &Server, session: &Session, symptom: String, timed_out: bool) -> Trouble {
    if let Some(process) = session.process().or(server.process())
        && let Some(status) = process.death().await
    {
        return Trouble {
            description: process.explain(&format!("the server died ({status})")),
            kind: TroubleKind::Died,
        };
    }
    let kind = if timed_out { TroubleKind::Hung } else { TroubleKind::Died };
    Trouble { description: format!("the server stopped serving: {symptom}"), kind }
}
