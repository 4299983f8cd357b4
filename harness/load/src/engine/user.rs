//! The life of one simulated client: open a session, call, leave, and again.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mcpgrill_protocol::Revision;

use super::calling::{Called, Calling, Due};
use super::departures::Churn;
use super::seat::Seat;
use super::shared::Shared;
use super::thread::ThreadState;
use crate::link::{Link, StreamEvent};
use crate::{Failure, Kind};

/// Pauses that keep a server which is down from being hammered, and a thread from spinning.
const AFTER_FAILED_HANDSHAKE: Duration = Duration::from_millis(250);
const AFTER_LOST_CONNECTION: Duration = Duration::from_millis(50);

pub(super) struct User {
    seat: Seat,
    shared: Arc<Shared>,
    state: Arc<ThreadState>,
    has_arrived: bool,
    /// It has not called since the load last began.
    is_starting: bool,
    /// It counts as a call in flight until its first one, so that the end of the load waits for it.
    is_arriving: bool,
}

impl User {
    pub fn new(number: usize, shared: &Arc<Shared>, state: &Arc<ThreadState>) -> Self {
        let (shared, state, level) = (Arc::clone(shared), Arc::clone(state), shared.level.subscribe());
        Self { seat: Seat { number, level }, shared, state, has_arrived: false, is_starting: true, is_arriving: false }
    }

    /// It ends only with its thread.
    pub async fn live<Never>(mut self) -> Never {
        loop {
            self.seat.until(|level, number| number < level.sessions).await;
            if self.shared.workload.has_arrivals() && !self.await_arrival().await {
                continue;
            }
            self.shared.users.active.fetch_add(1, Relaxed);
            // The rare steps are boxed, so that they are no part of every session's size.
            let opened = Box::pin(self.open()).await;
            if !std::mem::replace(&mut self.has_arrived, true) {
                self.shared.users.arrived.fetch_add(1, Relaxed);
            }
            match opened {
                Some(link) => self.use_session(link).await,
                None => {
                    self.end_arrival();
                    self.seat.pause(AFTER_FAILED_HANDSHAKE).await;
                }
            }
            self.shared.users.active.fetch_sub(1, Relaxed);
        }
    }

    /// `false` once this user is no longer wanted.
    async fn await_arrival(&mut self) -> bool {
        let turn = self.next_turn().await;
        turn.flatten().into_iter().for_each(|due| self.state.counts.lock().send_lag.record(due.elapsed()));
        self.is_arriving = turn.is_some();
        self.state.calls_in_flight.fetch_add(self.is_arriving.into(), Relaxed);
        self.is_arriving
    }

    /// Whether it was arriving.
    fn end_arrival(&mut self) -> bool {
        self.state.calls_in_flight.fetch_sub(self.is_arriving.into(), Relaxed);
        std::mem::take(&mut self.is_arriving)
    }

    async fn open(&mut self) -> Option<Link> {
        let shared = Arc::clone(&self.shared);
        let mut link = Link::new(&shared.route, self.seat.number);
        if matches!(link, Link::Stdio(_)) {
            return Some(link);
        }
        let _turn = shared.handshakes.acquire().await;
        if !self.seat.is_wanted() {
            return None;
        }
        let greeted = greet(&mut link, shared.revision, shared.timeout, &self.state).await;
        shared.users.has_session_ids.fetch_or(matches!(&link, Link::Http(link) if link.has_session_id()), Relaxed);
        if let Err(failure) = greeted {
            shared.outages.note_failed_handshake(failure.kind);
            link.close(shared.timeout).await;
            return None;
        }
        if let (Link::Http(link), true) = (&mut link, shared.workload.idle_streams) {
            let state = Arc::clone(&self.state);
            link.listen(move |event| match event {
                StreamEvent::Accepted => state.counts.lock().handshakes.streams += 1,
                StreamEvent::Closed => state.counts.lock().handshakes.streams_closed += 1,
            });
        }
        Some(link)
    }

    async fn use_session(&mut self, mut link: Link) {
        let shared = Arc::clone(&self.shared);
        let Shared { users, workload, departures, .. } = &*shared;
        users.most_open.fetch_max(users.open.fetch_add(1, Relaxed) + 1, Relaxed);
        let mut calling = Calling::new(&shared, &self.state);
        let is_done = loop {
            let is_done = self.visit(&mut calling, &mut link).await;
            let stays = is_done && departures.churn() == Churn::None;
            if !stays || (workload.has_arrivals() && !self.await_arrival().await) {
                break is_done && !stays;
            }
        };
        users.open.fetch_sub(1, Relaxed);
        match link {
            Link::Http(link) if is_done && link.has_session_id() && departures.is_to_abandon() => {
                departures.keep(link.abandon());
                self.state.counts.lock().handshakes.abandoned += 1;
            }
            link => {
                let _turn = shared.handshakes.acquire().await;
                Box::pin(link.close(shared.timeout)).await;
            }
        }
    }

    /// Makes the calls of one session. `false` if the session, the load or this user's part ended first.
    async fn visit(&mut self, calling: &mut Calling, link: &mut Link) -> bool {
        let shared = Arc::clone(&self.shared);
        let (workload, has_arrivals) = (&shared.workload, shared.workload.has_arrivals());
        let (think, usual_calls) = (workload.think, if has_arrivals { 1 } else { u64::MAX });
        let mut calls_left = workload.calls_per_session.map_or(usual_calls, u64::from);
        while calls_left > 0 {
            let turn = match has_arrivals {
                true => {
                    ((self.end_arrival() || !shared.is_resting.load(Relaxed)) && self.seat.is_wanted()).then_some(None)
                }
                false => self.next_turn().await,
            };
            let Some(due) = turn else { return false };
            if std::mem::take(&mut self.is_starting) && due.is_none() && !has_arrivals {
                let usual = shared.mix.step(0).and_then(|step| step.think).unwrap_or(think);
                self.seat.pause(usual.mul_f64(self.seat.phase())).await;
                continue;
            }
            let ticket = shared.mix.next();
            let script = shared.mix.script_of(ticket.operation);
            let (called, calls) = match script {
                Some(place) => calling.run_scenario(link, (place, ticket), due, Some(&mut self.seat)).await,
                None => (Some(calling.call(link, ticket, due).await), 1),
            };
            let Some(Called { goes_on: true, failure, .. }) = called else { return false };
            calls_left = calls_left.saturating_sub(calls);
            if due.is_none() && failure.is_some_and(Kind::is_of_the_connection) {
                self.seat.pause(AFTER_LOST_CONNECTION).await;
            } else if due.is_none() && script.is_none() && !think.is_zero() && (calls_left > 0 || !has_arrivals) {
                self.seat.think(think).await;
            }
        }
        true
    }

    /// `None` once this user is no longer wanted.
    async fn next_turn(&mut self) -> Option<Due> {
        loop {
            match *self.seat.level.borrow_and_update() {
                level if self.seat.number >= level.sessions => return None,
                level if level.rate.is_none() => return Some(None),
                _ => self.is_starting = true,
            }
            let state = Arc::clone(&self.state);
            tokio::select! {
                biased;
                due = state.pacer.next() => return Some(Some(due)),
                () = self.seat.until(|level, number| number >= level.sessions || level.rate.is_none()) => {}
            }
        }
    }
}

/// Opens `link`, and records the attempt.
pub(super) async fn greet(
    link: &mut Link,
    revision: Revision,
    timeout: Duration,
    state: &ThreadState,
) -> Result<(), Failure> {
    let (started_at, mut agreed) = (Instant::now(), None);
    let opened = tokio::time::timeout(timeout, link.open(revision, &mut agreed)).await;
    let opened = opened.unwrap_or_else(|_| Err(Failure::timeout(timeout)));
    state.counts.lock().record_handshake(started_at.elapsed(), agreed, opened.clone());
    opened
}
