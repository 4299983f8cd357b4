//! Splits a byte stream into the lines of the stdio transport.

use bytes::Bytes;

use super::TooLarge;

#[derive(Debug)]
pub struct LineReader {
    partial: Vec<u8>,
    limit: usize,
}

impl LineReader {
    pub fn new(limit: usize) -> Self {
        Self { partial: Vec::new(), limit }
    }

    /// Calls `on_line` with each line that `chunk` completes, without its line feed.
    pub fn push(&mut self, mut chunk: &[u8], mut on_line: impl FnMut(Bytes)) -> Result<(), TooLarge> {
        loop {
            let end = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            if self.partial.len() + piece.len() > self.limit {
                return Err(TooLarge(self.limit));
            }
            self.partial.extend_from_slice(piece);
            let Some(end) = end else { return Ok(()) };
            on_line(std::mem::take(&mut self.partial).into());
            chunk = &chunk[end + 1..];
        }
    }

    /// What followed the last line feed.
    pub fn finish(self) -> Bytes {
        self.partial.into()
    }
}
