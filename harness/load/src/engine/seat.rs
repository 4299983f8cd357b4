//! A user's place among all, and its view of the level of load, which tells whether it is wanted.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use crate::Level;

pub(super) struct Seat {
    pub number: usize,
    pub level: watch::Receiver<Level>,
}

impl Seat {
    pub fn is_wanted(&self) -> bool {
        self.number < self.level.borrow().sessions
    }

    /// From 0 to 1. Multiples of the golden ratio spread any number of users evenly, so they do not call in step.
    pub fn phase(&self) -> f64 {
        (self.number as f64 * std::f64::consts::GOLDEN_RATIO).fract()
    }

    /// Pauses for about `mean`.
    pub async fn think(&mut self, mean: Duration) {
        self.pause(mean.mul_f64(rand::random_range(0.5..1.5))).await;
    }

    /// It ends early if this user is no longer wanted.
    pub async fn pause(&mut self, time: Duration) {
        tokio::select! {
            () = sleep(time) => {}
            () = self.until(|level, number| number >= level.sessions) => {}
        }
    }

    pub async fn until(&mut self, holds: fn(&Level, usize) -> bool) {
        // What all users share holds the sender, so the channel never closes.
        let _ = self.level.wait_for(|level| holds(level, self.number)).await;
    }
}
