//! The open loop: when each call is due, whatever the server is doing.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::timer::Timer;

pub(super) struct Pacer {
    schedule: Mutex<Schedule>,
    changed: Notify,
    /// Free sessions queue here, so that they take calls in turn and only one watches the clock.
    timer: tokio::sync::Mutex<Timer>,
}

/// A backlog takes no memory: it is only how far `reached` lies in the past.
#[derive(Debug)]
struct Schedule {
    reached: Instant,
    /// The rate at `reached`.
    rate: f64,
    /// How much of a call must still accrue before the next is due.
    owed: f64,
    changes: VecDeque<(Instant, f64)>,
}

impl Pacer {
    /// `phase`, from 0 to 1, keeps the calls of several pacers from falling together.
    pub fn new(phase: f64) -> std::io::Result<Self> {
        let schedule = Schedule { reached: Instant::now(), rate: 0.0, owed: phase, changes: VecDeque::new() };
        Ok(Self { schedule: Mutex::new(schedule), changed: Notify::new(), timer: Timer::new()?.into() })
    }

    pub fn set_rate(&self, rate: f64) {
        let mut schedule = self.schedule.lock();
        if schedule.changes.back().map_or(schedule.rate, |(_, latest)| *latest) != rate {
            schedule.changes.push_back((Instant::now(), rate));
            self.changed.notify_waiters();
        }
    }

    /// Waits until a call is due, and takes it. Giving up the wait loses no call.
    pub async fn next(&self) -> Instant {
        let timer = self.timer.lock().await;
        loop {
            let changed = self.changed.notified();
            if let Some(due) = self.take_due_by(Instant::now()) {
                return due;
            }
            match self.next_due() {
                Some(due) => tokio::select! { biased; () = timer.wait_until(due) => {}, () = changed => {} },
                None => changed.await,
            }
        }
    }

    pub fn take_due_by(&self, limit: Instant) -> Option<Instant> {
        self.schedule.lock().take_due_by(limit)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.schedule.lock().next_due()
    }
}

impl Schedule {
    fn next_due(&mut self) -> Option<Instant> {
        loop {
            let gap = Duration::try_from_secs_f64(self.owed / self.rate).ok();
            let due = gap.and_then(|gap| self.reached.checked_add(gap));
            let Some((at, rate)) = self.changes.pop_front_if(|(at, _)| due.is_none_or(|due| *at <= due)) else {
                return due;
            };
            self.owed = (self.owed - self.rate * (at - self.reached).as_secs_f64()).max(0.0);
            (self.reached, self.rate) = (at, rate);
        }
    }

    fn take_due_by(&mut self, limit: Instant) -> Option<Instant> {
        self.reached = self.next_due().filter(|due| *due <= limit)?;
        self.owed = 1.0;
        Some(self.reached)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_keeps_the_rates_under_which_it_fell_due() {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let changes = [(at(0), 4.0), (at(625), 0.0), (at(1000), 2.0), (at(2000), 0.0)].into();
        let mut schedule = Schedule { reached: start, rate: 0.0, owed: 0.0, changes };
        assert_eq!(schedule.take_due_by(at(0)), Some(at(0)));
        assert_eq!(schedule.take_due_by(at(249)), None);
        let dues: Vec<_> = std::iter::from_fn(|| schedule.take_due_by(at(9000))).collect();
        assert_eq!(dues, [at(250), at(500), at(1250), at(1750)]);
    }
}
