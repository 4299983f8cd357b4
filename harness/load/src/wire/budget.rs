//! Bounds the memory that all unfinished messages take together.
//!
//! A growing message draws on a pool. When that is empty it waits for one of a few slots, in which it may reach the
//! largest size. So some message can always finish, and the rest are held back by TCP.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mcpgrill_protocol::framing::TooLarge;
use tokio::sync::{Semaphore, SemaphorePermit};

/// The unit of the pool. A message's first one is free.
pub(super) const PAGE: usize = 16 * 1024;
const POOL_PAGES: usize = (48 << 20) / PAGE;
const SLOTS: usize = 2;

#[derive(Debug)]
pub(crate) struct Budget {
    pub(super) largest_message: usize,
    pool: Semaphore,
    slots: Semaphore,
    has_held_back: AtomicBool,
}

/// The room that one message has been given.
#[derive(Debug)]
pub(crate) struct Lease<'a> {
    budget: &'a Budget,
    room: usize,
    permit: Option<SemaphorePermit<'a>>,
}

impl Budget {
    pub fn new(largest_message: usize) -> Self {
        let (pool, slots) = (Semaphore::new(POOL_PAGES), Semaphore::new(SLOTS));
        Self { largest_message, pool, slots, has_held_back: AtomicBool::new(false) }
    }

    pub(super) fn lease(&self) -> Lease<'_> {
        Lease { budget: self, room: PAGE, permit: None }
    }

    /// Whether a message has had to wait, which adds to its latency.
    pub fn has_held_back(&self) -> bool {
        self.has_held_back.load(Relaxed)
    }
}

impl Lease<'_> {
    /// Makes room for a message of `bytes`.
    pub(super) async fn cover(&mut self, bytes: usize) -> Result<(), TooLarge> {
        let Budget { largest_message, pool, slots, has_held_back } = self.budget;
        if bytes > *largest_message {
            return Err(TooLarge(*largest_message));
        }
        if bytes <= self.room {
            return Ok(());
        }
        let pages = (bytes - self.room).div_ceil(PAGE);
        match (pool.try_acquire_many(pages as u32), &mut self.permit) {
            (Ok(more), Some(permit)) => permit.merge(more),
            (Ok(first), None) => self.permit = Some(first),
            (Err(_), _) => {
                has_held_back.fetch_or(slots.available_permits() == 0, Relaxed);
                self.permit = slots.acquire().await.ok();
                self.room = usize::MAX;
            }
        }
        self.room = self.room.saturating_add(pages * PAGE);
        Ok(())
    }

    pub(super) fn release(&mut self) {
        *self = self.budget.lease();
    }
}
