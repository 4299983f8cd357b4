//! Wires move bytes, bounded in size and time, and record them in a transcript.
//! They never redirect, retry or decompress.

mod endpoint;
pub(crate) mod http;
pub mod lines;
pub mod sse;
pub(crate) mod stdio;
#[cfg(test)]
mod tests;

use std::time::Duration;

use bytes::Bytes;

pub use endpoint::{Endpoint, Socket};

/// The pause between the pieces of a split write, so that they reach the server in separate reads.
const PIECE_PAUSE: Duration = Duration::from_millis(2);

/// A line, event or body outgrew the limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a message outgrew the limit of {} MiB (--max-message-mib raises it)", .0 >> 20)]
pub struct TooLarge(pub usize);

/// `bytes` cut at each of the ascending `offsets` that falls inside it.
fn pieces(mut bytes: Bytes, offsets: &[usize]) -> Vec<Bytes> {
    let mut pieces = Vec::new();
    for &offset in offsets.iter().rev() {
        if (1..bytes.len()).contains(&offset) {
            pieces.push(bytes.split_off(offset));
        }
    }
    pieces.push(bytes);
    pieces.reverse();
    pieces
}
