//! The life of one simulated client: open a session, call, close it, and again.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use mcpgrill_core::config::workload::Workload;
use mcpgrill_protocol::Revision;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout_at};

use super::thread::ThreadState;
use crate::calls::{Draft, Mix, Pending, Tracer};
use crate::link::{Link, Route};
use crate::samples::Samples;
use crate::{Failure, Kind, Level, Outcome};

/// Pauses that keep a server which is down from being hammered, and a thread from spinning.
const AFTER_FAILED_HANDSHAKE: Duration = Duration::from_millis(250);
const AFTER_LOST_CONNECTION: Duration = Duration::from_millis(50);

/// What all users share.
pub(super) struct Shared {
    pub revision: Revision,
    pub timeout: Duration,
    pub workload: Workload,
    pub mix: Mix,
    pub tracer: Option<Tracer>,
    pub route: Route,
    pub samples: Arc<Samples>,
    pub level: watch::Sender<Level>,
    /// Bounds the handshakes under way, since a burst of connections overflows a server's accept queue.
    pub handshakes: Semaphore,
    pub users: UserCounts,
}

#[derive(Debug, Default)]
pub(super) struct UserCounts {
    /// Users that are opening, using or closing a session.
    pub active: AtomicUsize,
    /// Users whose first handshake has ended, well or badly.
    pub arrived: AtomicUsize,
    pub open: AtomicUsize,
    pub most_open: AtomicUsize,
}

pub(super) struct User {
    number: usize,
    shared: Arc<Shared>,
    state: Arc<ThreadState>,
    level: watch::Receiver<Level>,
    draft: Draft,
    has_arrived: bool,
}

/// When a call was due. In a closed loop it is due when it is sent.
type Due = Option<Instant>;

impl User {
    pub fn new(number: usize, shared: &Arc<Shared>, state: &Arc<ThreadState>) -> Self {
        let (shared, state, level) = (Arc::clone(shared), Arc::clone(state), shared.level.subscribe());
        Self { number, shared, state, level, draft: Draft::default(), has_arrived: false }
    }

    /// It ends only with its thread.
    pub async fn live<Never>(mut self) -> Never {
        loop {
            self.until(|level, number| number < level.sessions).await;
            self.shared.users.active.fetch_add(1, Relaxed);
            // The rare steps are boxed, so that they are no part of every session's size.
            let opened = Box::pin(self.open()).await;
            if !std::mem::replace(&mut self.has_arrived, true) {
                self.shared.users.arrived.fetch_add(1, Relaxed);
            }
            match opened {
                Some(link) => self.use_session(link).await,
                None => self.pause(AFTER_FAILED_HANDSHAKE).await,
            }
            self.shared.users.active.fetch_sub(1, Relaxed);
        }
    }

    async fn open(&mut self) -> Option<Link> {
        let shared = Arc::clone(&self.shared);
        let mut link = Link::new(&shared.route, self.number);
        if matches!(link, Link::Stdio(_)) {
            return Some(link);
        }
        let _turn = shared.handshakes.acquire().await;
        if self.number >= self.level.borrow().sessions {
            return None;
        }
        if greet(&mut link, shared.revision, shared.timeout, &self.state).await.is_err() {
            link.close(shared.timeout).await;
            return None;
        }
        if let (Link::Http(link), true) = (&mut link, shared.workload.idle_streams) {
            let state = Arc::clone(&self.state);
            link.listen(move || state.counts.lock().handshakes.streams += 1);
        }
        Some(link)
    }

    async fn use_session(&mut self, mut link: Link) {
        let shared = Arc::clone(&self.shared);
        let Shared { users, workload, .. } = &*shared;
        users.most_open.fetch_max(users.open.fetch_add(1, Relaxed) + 1, Relaxed);
        for _ in 0..workload.calls_per_session.map_or(u64::MAX, u64::from) {
            let Some(due) = self.next_turn().await else { break };
            let failure = self.call(&mut link, due).await;
            if !link.recover(failure).await {
                break;
            }
            if due.is_none() && failure.is_some_and(Kind::is_of_the_connection) {
                self.pause(AFTER_LOST_CONNECTION).await;
            } else if due.is_none() && !workload.think.is_zero() {
                self.pause(workload.think.mul_f64(rand::random_range(0.5..1.5))).await;
            }
        }
        users.open.fetch_sub(1, Relaxed);
        let _turn = shared.handshakes.acquire().await;
        Box::pin(link.close(shared.timeout)).await;
    }

    /// `None` once this user is no longer wanted.
    async fn next_turn(&mut self) -> Option<Due> {
        loop {
            match *self.level.borrow_and_update() {
                level if self.number >= level.sessions => return None,
                level if level.rate.is_none() => return Some(None),
                _ => {}
            }
            let state = Arc::clone(&self.state);
            tokio::select! {
                biased;
                due = state.pacer.next() => return Some(Some(due)),
                () = self.until(|level, number| number >= level.sessions || level.rate.is_none()) => {}
            }
        }
    }

    /// Makes one call, and records it.
    async fn call(&mut self, link: &mut Link, due: Due) -> Option<Kind> {
        let Shared { mix, samples, timeout, .. } = &*self.shared;
        self.state.calls_in_flight.fetch_add(1, Relaxed);
        let ticket = mix.next();
        let is_sampled = samples.wants_call(ticket.operation);
        let tracer = self.shared.tracer.as_ref().filter(|tracer| tracer.tracing.wants_call());
        // Boxed, so that a span is no part of every session's size.
        let span = tracer.map(|tracer| Box::new(mix.write_traced(ticket, tracer, &mut self.draft)));
        if span.is_none() {
            mix.write(ticket, &mut self.draft);
        }
        let mut judge = |result: &str| mix.judge(ticket, result);
        let mut pending = Pending::new(ticket.id, is_sampled, &mut judge);

        let sent_at = Instant::now();
        let exchanged = timeout_at((sent_at + *timeout).into(), link.exchange(&self.draft, &mut pending)).await;
        let (ended_at, answer) = pending.answer.take().unwrap_or_else(|| {
            pending.frames.clear();
            (Instant::now(), Err(exchanged.ok().and_then(Result::err).unwrap_or_else(|| Failure::timeout(*timeout))))
        });

        let invalid = answer.as_ref().err().filter(|failure| failure.kind.is_invalid());
        if invalid.map_or(!pending.frames.is_empty(), |_| samples.wants_invalid(ticket.operation)) {
            samples.add(link.sampled_exchange(&self.draft, pending.frames), invalid.cloned());
        }
        let (failure, started_at) = (answer.as_ref().err().map(|failure| failure.kind), due.unwrap_or(sent_at));
        span.into_iter().for_each(|span| span.end(failure.map(|kind| kind.to_string())));
        let outcome = Outcome {
            operation: ticket.operation,
            latency: ended_at - started_at,
            first_byte: pending.first_byte.map(|at| at - started_at),
            send_lag: due.map(|due| sent_at - due),
            answer,
        };
        self.state.counts.lock().record(outcome);
        self.state.calls_in_flight.fetch_sub(1, Relaxed);
        failure
    }

    /// It ends early if this user is no longer wanted.
    async fn pause(&mut self, time: Duration) {
        tokio::select! {
            () = sleep(time) => {}
            () = self.until(|level, number| number >= level.sessions) => {}
        }
    }

    async fn until(&mut self, holds: fn(&Level, usize) -> bool) {
        // `shared` holds the sender, so the channel never closes.
        let _ = self.level.wait_for(|level| holds(level, self.number)).await;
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
