//! Takes each answer on a shared stream to the call that waits for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use mcpgrill_protocol::framing::sse::EventFields;
use mcpgrill_protocol::raw::Message;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::calls::Pending;
use crate::samples::Samples;
use crate::{Failure, Kind};

type Delivery = Result<(Bytes, Option<EventFields>), Failure>;

pub(super) struct Dispatcher {
    /// A call that gave up keeps its entry, so that its late answer is not taken for a stray one.
    waiting: Mutex<Result<HashMap<u64, oneshot::Sender<Delivery>>, Failure>>,
    samples: Arc<Samples>,
}

pub(super) struct Expected(oneshot::Receiver<Delivery>);

impl Dispatcher {
    pub fn new(samples: Arc<Samples>) -> Self {
        Self { waiting: Mutex::new(Ok(HashMap::new())), samples }
    }

    pub fn is_open(&self) -> bool {
        self.waiting.lock().is_ok()
    }

    pub fn expect(&self, id: u64) -> Result<Expected, Failure> {
        let (sender, receiver) = oneshot::channel();
        self.waiting.lock().as_mut().map_err(|closed| Kind::Connection.because(&closed.detail))?.insert(id, sender);
        Ok(Expected(receiver))
    }

    /// Takes one line or event from the server. The answers to any requests in it come back.
    pub fn deliver(&self, bytes: Bytes, event: Option<EventFields>) -> Vec<Vec<u8>> {
        let (mut replies, mut stray) = (Vec::new(), None);
        let messages = Message::read(&bytes).map_err(|malformed| stray = Some(Failure::of(malformed, &bytes)));
        for message in messages.into_iter().flatten() {
            match message {
                Message::Request { .. } | Message::Notification | Message::Error { id: None, .. } => {
                    replies.extend(message.reply())
                }
                _ => match message.answers().and_then(|id| self.waiting.lock().as_mut().ok()?.remove(&id)) {
                    Some(waiter) => drop(waiter.send(Ok((bytes.clone(), event.clone())))),
                    None => _ = stray.get_or_insert_with(|| Kind::WrongId.quoting("no call was waiting for", &bytes)),
                },
            }
        }
        if let Some(stray) = stray {
            self.samples.add_stray(stray, bytes, event);
        }
        replies
    }

    /// Fails every call that waits, and all later ones.
    pub fn close(&self, cause: Failure) {
        let waiting = std::mem::replace(&mut *self.waiting.lock(), Err(cause.clone()));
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
        // The stream has answered the requests of a batch already.
        pending.replies.clear();
        Ok(())
    }
}
