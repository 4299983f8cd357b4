//! One client: a stdio pipe, a session, or a lone stateless request.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// Where messages for a client go: a pipe, or one HTTP response.
#[derive(Debug, Clone)]
pub struct Outbox(mpsc::UnboundedSender<Value>);

impl Outbox {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Value>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// A message for a client that has gone is dropped.
    pub fn send(&self, message: Value) {
        let _ = self.0.send(message);
    }
}

#[derive(Debug, Default)]
pub struct Peer {
    state: Mutex<State>,
    /// Cancelled when the client leaves.
    pub gone: CancellationToken,
}

#[derive(Debug, Default)]
pub struct State {
    pub session_id: Option<String>,
    /// Where messages go that belong to no request.
    pub outbox: Option<Outbox>,
    /// What the handshake agreed.
    pub revision: Option<&'static str>,
    pub capabilities: Value,
    pub log_level: Option<usize>,
    pub subscriptions: BTreeSet<String>,
    /// The client's requests that are being worked on, by the JSON text of their id.
    pub running: HashMap<String, CancellationToken>,
    /// The server's requests that await an answer, by the JSON text of their id.
    pub awaited: HashMap<String, oneshot::Sender<Value>>,
    pub requests_sent: u64,
}

impl Peer {
    pub fn with_outbox(outbox: Outbox) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(State { outbox: Some(outbox), ..State::default() }), ..Self::default() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Sends a message that belongs to no request, if the client is listening.
    pub fn push(&self, message: Value) {
        if let Some(outbox) = &self.state().outbox {
            outbox.send(message);
        }
    }
}
