//! Reads the messages in a response's body, within the budget.

use mcpgrill_protocol::framing::sse::{Event, EventReader};

use super::budget::{Lease, PAGE};
use super::{Budget, Client};
use crate::Failure;

/// Shows the whole body to `look`. `spare` keeps the room of a small body for the next.
pub(crate) async fn read_whole<T>(
    client: &mut Client,
    budget: &Budget,
    spare: &mut Vec<u8>,
    look: impl FnOnce(&[u8]) -> T,
) -> Result<T, Failure> {
    if let Some(body) = client.arrived_body(budget.largest_message) {
        return Ok(look(body));
    }
    let (mut lease, mut body) = (budget.lease(), std::mem::take(spare));
    body.clear();
    while let Some(chunk) = client.chunk().await? {
        lease.cover(body.len() + chunk.len()).await?;
        body.extend_from_slice(chunk);
    }
    let seen = look(&body);
    if body.capacity() <= PAGE {
        *spare = body;
    }
    Ok(seen)
}

pub(crate) struct Events<'a> {
    reader: EventReader,
    lease: Lease<'a>,
    /// At least the size of the event that is being read.
    unfinished: usize,
    is_flooded: bool,
}

impl<'a> Events<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { reader: EventReader::new(usize::MAX), lease: budget.lease(), unfinished: 0, is_flooded: false }
    }

    /// Reads once, and hands over each event that this completes. `false` at the end of the stream.
    pub async fn read(&mut self, client: &mut Client, mut on_event: impl FnMut(Event)) -> Result<bool, Failure> {
        if self.is_flooded {
            // A flood of short events would otherwise keep other sessions, and every time-out, from running.
            tokio::task::yield_now().await;
        }
        let Some(chunk) = client.chunk().await? else { return Ok(false) };
        self.is_flooded = chunk.len() >= PAGE;
        self.unfinished += chunk.len();
        self.lease.cover(self.unfinished).await?;
        self.reader.push(chunk, |event| {
            on_event(event);
            self.unfinished = chunk.len();
            self.lease.release();
        })?;
        Ok(true)
    }
}
