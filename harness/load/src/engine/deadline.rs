//! A time-out for call after call, on one timer. Setting and clearing a timer for each would cost far more.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::time::{Sleep, sleep};

/// It rings at the limit of some earlier call, and only then is set to that of the present one.
pub(super) struct Deadline(Pin<Box<Sleep>>);

impl Deadline {
    pub fn new() -> Self {
        Self(Box::pin(sleep(Duration::ZERO)))
    }

    /// `None` if `work` has not ended by `limit`, which is never earlier than the one before.
    pub fn run<Work: Future + Unpin>(
        &mut self,
        limit: Instant,
        mut work: Work,
    ) -> impl Future<Output = Option<Work::Output>> {
        poll_fn(move |cx| {
            if let Poll::Ready(output) = Pin::new(&mut work).poll(cx) {
                return Poll::Ready(Some(output));
            }
            // Work that never waits uses up the task's budget, and a timer within that budget would never ring.
            while std::pin::pin!(tokio::task::unconstrained(self.0.as_mut())).poll(cx).is_ready() {
                if self.0.deadline() >= limit.into() {
                    return Poll::Ready(None);
                }
                self.0.as_mut().reset(limit.into());
            }
            Poll::Pending
        })
    }
}
