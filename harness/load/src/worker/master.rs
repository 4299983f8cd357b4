//! The connection to the master. A task of its own keeps up the heartbeat, whatever the worker is busy with.

use std::time::Duration;

use mcpgrill_core::CannotTest;
use serde::Serialize;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, timeout, timeout_at};
use zeromq::{DealerSocket, Socket, SocketOptions, SocketRecv, SocketSend, ZmqError};

use super::protocol;
use super::protocol::{ANY_VERSION, Heartbeat, Order};

const HEARTBEAT: Duration = Duration::from_secs(1);
const ONE_ATTEMPT: Duration = Duration::from_secs(2);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(200);
const ORDERS_WAITING: usize = 1024;

/// Where the master is, and how long to bear with it.
#[derive(Debug, Clone)]
pub struct MasterAddress {
    /// `HOST:PORT`
    pub address: String,
    /// How long it may take to come up.
    pub wait: Duration,
    /// How long it may stay silent.
    pub timeout: Duration,
}

pub(super) struct Master {
    /// This worker's id.
    pub name: String,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    orders: mpsc::Receiver<Result<Order, String>>,
    pulse: watch::Sender<Heartbeat>,
    line: JoinHandle<()>,
}

struct Line {
    master: MasterAddress,
    name: String,
    socket: DealerSocket,
    outbox: mpsc::UnboundedReceiver<Vec<u8>>,
    orders: mpsc::Sender<Result<Order, String>>,
    pulse: watch::Receiver<Heartbeat>,
}

impl Master {
    pub async fn join(master: &MasterAddress) -> Result<Self, CannotTest> {
        // Locust reads the host from the start of an id, to spread users over machines.
        let host = sysinfo::System::host_name().unwrap_or_default();
        let name = format!("{host}_mcpgrill-{:08x}", rand::random::<u32>());
        let socket = connect(master, &name).await.map_err(CannotTest)?;
        let (outbox, to_send) = mpsc::unbounded_channel();
        let (received, orders) = mpsc::channel(ORDERS_WAITING);
        let (pulse, latest) = watch::channel(Heartbeat::READY);
        let line = Line {
            master: master.clone(),
            name: name.clone(),
            socket,
            outbox: to_send,
            orders: received,
            pulse: latest,
        };
        let joined = Self { name, outbox, orders, pulse, line: tokio::spawn(line.hold()) };
        joined.send("client_ready", ANY_VERSION);
        Ok(joined)
    }

    /// A message that cannot be sent shows as a lost master in [`Self::order`].
    pub fn send(&self, kind: &str, data: impl Serialize) {
        let _ = self.outbox.send(protocol::encode(kind, data, &self.name));
    }

    pub fn beat(&self, heartbeat: Heartbeat) {
        self.pulse.send_replace(heartbeat);
    }

    /// The error says how the master was lost.
    pub async fn order(&mut self) -> Result<Order, String> {
        self.orders.recv().await.unwrap_or_else(|| Err("the connection ended".to_owned()))
    }

    /// Waits until all has been sent.
    pub async fn leave(self) {
        drop((self.outbox, self.orders));
        let _ = self.line.await;
    }
}

impl Line {
    async fn hold(mut self) {
        if let Err(cause) = self.converse().await {
            let _ = self.orders.send(Err(cause)).await;
        }
    }

    async fn converse(&mut self) -> Result<(), String> {
        let (mut beat, mut heard_at) = (interval(HEARTBEAT), Instant::now());
        beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            // Reading comes first, so that a master's `quit` is seen before the connection's end is.
            let message = tokio::select! {
                biased;
                received = timeout_at(heard_at + self.master.timeout, self.socket.recv()) => {
                    let frames = received.map_err(|_| self.silence())?.map_err(closed)?;
                    self.pass_on(&frames.into_vec().concat()).await?;
                    heard_at = Instant::now();
                    continue;
                }
                message = self.outbox.recv() => message,
                _ = beat.tick() => Some(protocol::encode("heartbeat", *self.pulse.borrow(), &self.name)),
            };
            let Some(message) = message else { return Ok(()) };
            let sent = timeout(self.master.timeout, self.socket.send(message.into())).await;
            sent.map_err(|_| self.silence())?.map_err(closed)?;
        }
    }

    async fn pass_on(&mut self, message: &[u8]) -> Result<(), String> {
        match protocol::decode(message).map_err(|error| format!("it sent what Locust would not: {error}"))? {
            Some(Order::Reconnect) => {
                // The master accepts one connection for each id, so the old one must end first.
                self.socket = DealerSocket::new();
                self.socket = connect(&self.master, &self.name).await?;
            }
            Some(order) => drop(self.orders.send(Ok(order)).await),
            None => {}
        }
        Ok(())
    }

    fn silence(&self) -> String {
        format!("it was silent for {:?} (--master-timeout)", self.master.timeout)
    }
}

fn closed(_: ZmqError) -> String {
    "it closed the connection".to_owned()
}

/// Any failure is tried again, since even the master's name may not resolve until it is up.
async fn connect(master: &MasterAddress, name: &str) -> Result<DealerSocket, String> {
    let (MasterAddress { address, wait, .. }, started_at) = (master, Instant::now());
    loop {
        match attempt(address, name).await {
            Ok(socket) => return Ok(socket),
            Err(error) if started_at.elapsed() >= *wait => {
                return Err(format!("no Locust master answered at {address} within {wait:?} (--master-wait): {error}"));
            }
            Err(_) => sleep(BETWEEN_ATTEMPTS).await,
        }
    }
}

async fn attempt(address: &str, name: &str) -> Result<DealerSocket, ZmqError> {
    let mut options = SocketOptions::default();
    options.peer_identity(name.as_bytes().to_vec().try_into()?).connect_timeout(ONE_ATTEMPT);
    let mut socket = DealerSocket::with_options(options);
    socket.connect(&format!("tcp://{address}")).await?;
    Ok(socket)
}
