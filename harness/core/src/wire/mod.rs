//! Wires move bytes, bounded in size and time, and record them in a transcript.
//! They never redirect, retry or decompress.

pub(crate) mod http;
pub(crate) mod stdio;

use std::time::Duration;

pub use crate::network::{Endpoint, Socket};

/// The pause between the pieces of a split write, so that they reach the server in separate reads.
const PIECE_PAUSE: Duration = Duration::from_millis(2);
