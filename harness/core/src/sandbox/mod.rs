//! A launched server where it can do no harm. bubblewrap confines it; docs/sandbox.md says how far.

mod folders;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod writes;

use std::net::SocketAddr;

pub use folders::Folders;
#[cfg(target_os = "linux")]
pub use linux::{Sandbox, init};
#[cfg(not(target_os = "linux"))]
pub use unsupported::{Sandbox, init};
pub use writes::{Change, Snapshot, Write};

/// The hidden command of `mcpgrill` that runs [`init`].
pub const INIT_COMMAND: &str = "sandbox-init";

/// Whether this system can have a sandbox at all.
pub const IS_SUPPORTED: bool = cfg!(target_os = "linux");

/// The only connections that cross the sandbox's edge. Each has the same address on both sides.
#[derive(Debug, Clone, Default)]
pub struct Ports {
    /// Where an HTTP server may listen: each address that its URL's host stands for.
    pub server: Vec<SocketAddr>,
    /// mcpgrill's stand-ins.
    pub stand_ins: Vec<SocketAddr>,
}
