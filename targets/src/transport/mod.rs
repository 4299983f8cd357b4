//! The three transports.

pub mod events;
pub mod http;
mod listener;
mod mirrored;
mod sse;
pub mod stdio;

/// The largest line or body that is read.
const LARGEST_MESSAGE: usize = 16 << 20;
