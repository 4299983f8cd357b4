//! How a stream of bytes divides into messages.

pub mod lines;
pub mod sse;
#[cfg(test)]
mod tests;

use bytes::Bytes;

/// A line, event or body outgrew the limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a message outgrew the limit of {} MiB (--max-message-mib raises it)", .0 >> 20)]
pub struct TooLarge(pub usize);

/// `bytes` cut at each of the ascending `offsets` that falls inside it.
pub fn pieces(mut bytes: Bytes, offsets: &[usize]) -> Vec<Bytes> {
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
