//! Takes each answer on a shared stream to the call that waits for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use mcpgrill_core::wire::sse::EventFields;
use tokio::sync::oneshot;

use crate::calls::{Message, Pending};
use crate::engine::Samples;
use crate::{Failure, Kind, lock};

type Delivery = Result<(Bytes, Option<EventFields>), Failure>;

pub(super) struct Switchboard {
    /// A call that gave up keeps its entry, so that its late answer is not taken for a stray one.
    waiting: Mutex<Result<HashMap<u64, oneshot::Sender<Delivery>>, Failure>>,
    samples: Arc<Samples>,
}

pub(super) struct Expected(oneshot::Receiver<Delivery>);

impl Switchboard {
    pub fn new(samples: Arc<Samples>) -> Self {
        Self { waiting: Mutex::new(Ok(HashMap::new())), samples }
    }

    pub fn is_open(&self) -> bool {
        lock(&self.waiting).is_ok()
    }

    pub fn expect(&self, id: u64) -> Result<Expected, Failure> {
        let (sender, receiver) = oneshot::channel();
        lock(&self.waiting).as_mut().map_err(|closed| Kind::Connection.because(&closed.detail))?.insert(id, sender);
        Ok(Expected(receiver))
    }

    /// Takes one message from the server. If that is a request, its answer comes back.
    pub fn deliver(&self, bytes: Bytes, event: Option<EventFields>) -> Option<Vec<u8>> {
        let stray = match Message::read(&bytes) {
            Ok(message @ (Message::Request { .. } | Message::Notification | Message::Error { id: None, .. })) => {
                return message.reply();
            }
            Ok(response) => match response.answers().and_then(|id| lock(&self.waiting).as_mut().ok()?.remove(&id)) {
                Some(waiter) => return waiter.send(Ok((bytes, event))).ok().and(None),
                None => Kind::WrongId.quoting("no call was waiting for", &bytes),
            },
            Err(malformed) => malformed,
        };
        self.samples.add_stray(stray, bytes, event);
        None
    }

    /// Fails every call that waits, and all later ones.
    pub fn close(&self, cause: Failure) {
        let waiting = std::mem::replace(&mut *lock(&self.waiting), Err(cause.clone()));
        for waiter in waiting.into_iter().flat_map(HashMap::into_values) {
            let _ = waiter.send(Err(cause.clone()));
        }
    }
}

impl Expected {
    pub async fn hand_to(self, pending: &mut Pending<'_>) -> Result<(), Failure> {
        let (bytes, event) = self.0.await.map_err(|_| Kind::Connection.because("the session was closed"))??;
        pending.first_byte = Some(Instant::now());
        pending.hear(&bytes, event);
        Ok(())
    }
}
