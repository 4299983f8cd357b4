//! Running the target's command, and waiting for its port.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::process::{ChildStdin, ChildStdout};

use super::Server;
use super::port::FreePort;
use crate::CannotTest;
use crate::config::{PORT, is_loopback, parse_url};
use crate::process::Process;
use crate::sandbox::Ports;
use crate::target::Target;
use crate::wire::Endpoint;

const READY_POLL: Duration = Duration::from_millis(10);
/// How long a killed server's children may hold on to its port.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

impl Server {
    /// A new process of a stdio target, and its pipes.
    pub fn launch_on_stdio(&self) -> Result<(Process, ChildStdin, ChildStdout), CannotTest> {
        self.spawn(None)
    }

    /// The same target anew: on a new port and in a new process, as far as it has them.
    pub(super) async fn launch(&self) -> Result<Self, CannotTest> {
        let Some(url) = &self.target.url else { return Ok(self.reached_at(None)) };
        let free_port = url.contains(PORT).then(FreePort::pick).transpose()?;
        let port = free_port.as_ref().map(|port| port.number);
        let url = port.map_or(url.clone(), |port| url.replace(PORT, &port.to_string()));
        let endpoint = Endpoint::new(parse_url(&url).map_err(CannotTest)?, &self.target)?;
        if let Some(port) = port {
            for host in [endpoint.host(), "localhost", "127.0.0.1"] {
                self.target.scrubber.stand_in(&format!("{host}:{port}"), &format!("{host}:{PORT}"));
            }
        }
        if !self.target.is_launched() {
            return Ok(self.reached_at(Some(endpoint)));
        }
        if port.is_none() && is_open(&endpoint, Instant::now() + RELEASE_TIMEOUT).await {
            return Err(CannotTest(format!("something else already listens on {}", endpoint.authority())));
        }
        let (process, stdin, stdout) = self.spawn(Some(&endpoint))?;
        process.keep_tail_of(stdout);
        await_port(&process, &endpoint, &self.target).await?;
        Ok(Self { launched: Some((process, stdin)), ..self.reached_at(Some(endpoint)) })
    }

    /// Waits for a stopped server to let go of its port, which its next launch may need.
    pub(super) async fn await_closed_port(&self) {
        let Some(endpoint) = self.endpoint().filter(|_| self.launched.is_some()) else { return };
        let deadline = Instant::now() + RELEASE_TIMEOUT;
        while Instant::now() < deadline && is_open(endpoint, deadline).await {
            tokio::time::sleep(READY_POLL).await;
        }
    }

    fn spawn(&self, endpoint: Option<&Endpoint>) -> Result<(Process, ChildStdin, ChildStdout), CannotTest> {
        self.launches.fetch_add(1, Ordering::Relaxed);
        let mut placeholders = self.fixtures.placeholders();
        placeholders.extend(endpoint.map(|endpoint| (PORT, endpoint.port().to_string())));
        let server = endpoint.filter(|_| self.target.is_sandboxed()).map(loopback_addresses).transpose()?;
        let ports = Ports { server: server.unwrap_or_default(), stand_ins: self.fixtures.addresses() };
        Process::launch(&self.target, &placeholders, &ports)
    }

    /// A sandboxed target's tools are unlocked, so nothing but the confined server and the stand-ins may be reached for it.
    pub(super) fn may_reach(&self, other: &Endpoint) -> Result<(), CannotTest> {
        if !self.target.is_sandboxed() {
            return Ok(());
        }
        let mut own = self.fixtures.addresses();
        own.extend(self.endpoint().map(loopback_addresses).transpose()?.unwrap_or_default());
        let is_own = loopback_addresses(other)?.iter().any(|address| own.contains(address));
        if is_own { Ok(()) } else { Err(outside_the_sandbox(other)) }
    }
}

fn loopback_addresses(endpoint: &Endpoint) -> Result<Vec<SocketAddr>, CannotTest> {
    let found = is_loopback(endpoint.url()).then(|| endpoint.url().socket_addrs(|| None).ok()).flatten();
    let addresses = Vec::from_iter(BTreeSet::from_iter(found.unwrap_or_default()));
    let are_local = !addresses.is_empty() && addresses.iter().all(|address| address.ip().is_loopback());
    if are_local { Ok(addresses) } else { Err(outside_the_sandbox(endpoint)) }
}

fn outside_the_sandbox(endpoint: &Endpoint) -> CannotTest {
    CannotTest(format!("{} is outside the sandbox", endpoint.authority()))
}

async fn is_open(endpoint: &Endpoint, deadline: Instant) -> bool {
    matches!(tokio::time::timeout_at(deadline.into(), endpoint.connect_tcp()).await, Ok(Ok(_)))
}

async fn await_port(process: &Process, endpoint: &Endpoint, target: &Target) -> Result<(), CannotTest> {
    let timeout = target.limits.startup_timeout;
    let deadline = Instant::now() + timeout;
    while !is_open(endpoint, deadline).await {
        let problem = if process.is_gone() {
            let status = process.death().await.unwrap_or_default();
            format!("the server died at start ({status}){}", process.advice_on_variables(target))
        } else if Instant::now() >= deadline {
            format!("the server did not open {} within {timeout:?} (--startup-timeout)", endpoint.authority())
        } else {
            tokio::time::sleep(READY_POLL).await;
            continue;
        };
        return Err(CannotTest(process.explain(&problem)));
    }
    Ok(())
}
