//! How sessions end: with a DELETE, or abandoned, as most real clients leave them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::Mutex;

use crate::link::Abandoned;

/// Each is remembered, so that it can be deleted in the end. Beyond so many, sessions end with a DELETE.
pub(super) const MOST_ABANDONED: usize = 100_000;

/// What a session does once it has made its calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Churn {
    AsAsked,
    AllDelete,
    /// It stays, and makes more.
    None,
}

pub(super) struct Departures {
    share: f64,
    churn: Mutex<Churn>,
    departed: AtomicU64,
    /// With when each was left, oldest first.
    pub abandoned: Mutex<Vec<(Instant, Abandoned)>>,
}

impl Departures {
    pub fn new(share: f64) -> Self {
        Self { share, churn: Mutex::new(Churn::AsAsked), departed: AtomicU64::new(0), abandoned: Mutex::default() }
    }

    pub fn churn(&self) -> Churn {
        *self.churn.lock()
    }

    pub fn set_churn(&self, churn: Churn) {
        *self.churn.lock() = churn;
    }

    /// For the next session that leaves. Even a few keep to the share.
    pub fn is_to_abandon(&self) -> bool {
        let before = self.departed.fetch_add(1, Relaxed) as f64;
        ((before + 1.0) * self.share).floor() > (before * self.share).floor()
            && self.churn() == Churn::AsAsked
            && self.abandoned.lock().len() < MOST_ABANDONED
    }

    pub fn keep(&self, session: Abandoned) {
        self.abandoned.lock().push((Instant::now(), session));
    }
}
