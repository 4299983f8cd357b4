//! What all users of a run share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use mcpgrill_core::config::workload::Workload;
use mcpgrill_protocol::Revision;
use tokio::sync::{Semaphore, watch};

use super::departures::Departures;
use super::outages::Outages;
use crate::Level;
use crate::calls::{Mix, Tracer};
use crate::link::Route;
use crate::samples::Samples;

pub(super) struct Shared {
    pub revision: Revision,
    pub timeout: Duration,
    pub workload: Workload,
    pub mix: Mix,
    /// The folder of a launched server.
    pub scratch: Option<String>,
    pub tracer: Option<Tracer>,
    pub route: Route,
    pub samples: Arc<Samples>,
    pub level: watch::Sender<Level>,
    /// The load is over for now, so a session makes no further call of those that it had in mind.
    pub is_resting: AtomicBool,
    /// Bounds the handshakes under way, since a burst of connections overflows a server's accept queue.
    pub handshakes: Semaphore,
    pub users: UserCounts,
    pub departures: Departures,
    pub outages: Outages,
}

#[derive(Debug, Default)]
pub(super) struct UserCounts {
    /// Users that are opening, using or closing a session.
    pub active: AtomicUsize,
    /// Users whose first handshake has ended, well or badly.
    pub arrived: AtomicUsize,
    pub open: AtomicUsize,
    pub most_open: AtomicUsize,
    /// Whether the server has given any of them a session id.
    pub has_session_ids: AtomicBool,
}
