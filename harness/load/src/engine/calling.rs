//! Makes the calls of one session, and records them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use mcpgrill_protocol::scenario::Values;

use super::deadline::Deadline;
use super::shared::Shared;
use super::task;
use super::thread::ThreadState;
use crate::calls::{Draft, Pending, Ticket};
use crate::checks::TimedCall;
use crate::link::Link;
use crate::{Failure, Kind, Outcome};

/// When a call was due. In a closed loop it is due when it is sent.
pub(super) type Due = Option<Instant>;

pub(super) struct Calling {
    pub shared: Arc<Shared>,
    pub state: Arc<ThreadState>,
    draft: Draft,
    deadline: Deadline,
    opened_at: Instant,
    /// What the pass through a scenario remembers.
    pub values: Values,
    /// Until then, a step that fails is to be made again, and has not failed yet.
    pub retry_until: Option<Instant>,
    /// The further connections of a step that makes several calls at once.
    pub siblings: Vec<(Self, Link)>,
    /// Each call that succeeded. Only a trial keeps it.
    pub log: Option<Vec<TimedCall>>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Called {
    pub failure: Option<Kind>,
    /// The server has not ended the session.
    pub goes_on: bool,
    pub is_to_retry: bool,
    pub ended_at: Instant,
    pub sent_at: Instant,
}

impl Calling {
    pub fn new(shared: &Arc<Shared>, state: &Arc<ThreadState>) -> Self {
        let (shared, state) = (Arc::clone(shared), Arc::clone(state));
        let (draft, values, retry_until, siblings, log) = Default::default();
        Self {
            shared,
            state,
            draft,
            deadline: Deadline::new(),
            opened_at: Instant::now(),
            values,
            retry_until,
            siblings,
            log,
        }
    }

    pub async fn call(&mut self, link: &mut Link, ticket: Ticket, due: Due) -> Called {
        let Shared { mix, samples, timeout, .. } = &*self.shared;
        self.state.calls_in_flight.fetch_add(1, Relaxed);
        let is_task = mix.is_task(ticket.operation);
        let is_sampled = !is_task && samples.wants_call(ticket.operation);
        let tracer = self.shared.tracer.as_ref().filter(|tracer| tracer.tracing.wants_call());
        // Boxed, so that a span is no part of every session's size.
        let span = tracer.map(|tracer| Box::new(mix.write_traced(ticket, &mut self.values, tracer, &mut self.draft)));
        if span.is_none() {
            mix.write(ticket, &mut self.values, &mut self.draft);
        }
        self.draft.only_reads = mix.only_reads(ticket.operation);
        let sent_at = Instant::now();
        let mut judge = |result: &str| mix.judge(ticket, result, sent_at, &mut self.values);
        let mut pending = Pending::new(ticket.id, is_sampled, sent_at, &mut judge);

        let (deadline, limit) = (&mut self.deadline, sent_at + *timeout);
        let exchanged = if is_task {
            deadline.run(limit, Box::pin(task::run(link, &self.draft, &mut pending, &self.shared))).await
        } else {
            deadline.run(limit, std::pin::pin!(link.exchange(&self.draft, &mut pending))).await
        };
        let (ended_at, answer) = pending.answer.take().unwrap_or_else(|| {
            pending.frames.clear();
            (Instant::now(), Err(exchanged.and_then(Result::err).unwrap_or_else(|| Failure::timeout(*timeout))))
        });

        let invalid = answer.as_ref().err().filter(|failure| failure.kind.is_invalid());
        if invalid.map_or(!pending.frames.is_empty(), |_| samples.wants_invalid(ticket.operation)) {
            samples.add(link.sampled_exchange(&self.draft, pending.frames), invalid.cloned());
        }
        let (first_byte, on_the_wire) = (pending.first_byte, answer.as_ref().err().map(|failure| failure.kind));
        let answer =
            answer.or_else(|failure| mix.excuse(ticket, failure, ended_at - sent_at, &mut self.values).map(|()| 0));
        let is_not_yet =
            |failure: &Failure| matches!(failure.kind, Kind::Expectation | Kind::ToolError | Kind::JsonRpc(_));
        let is_to_retry =
            self.retry_until.is_some_and(|until| ended_at < until) && answer.as_ref().is_err_and(is_not_yet);
        let answer = if is_to_retry { Ok(0) } else { answer };
        let (failure, started_at) = (answer.as_ref().err().map(|failure| failure.kind), due.unwrap_or(sent_at));
        span.into_iter().for_each(|span| span.end(failure.map(|kind| kind.to_string())));
        self.shared.outages.note_call(failure, sent_at, self.opened_at);
        if let (Some(log), None) = (&mut self.log, failure) {
            log.push(TimedCall { operation: ticket.operation, time: sent_at..ended_at });
        }
        let outcome = Outcome {
            operation: ticket.operation,
            latency: ended_at - started_at,
            first_byte: first_byte.map(|at| at - started_at),
            send_lag: due.map(|due| sent_at - due),
            answer,
        };
        self.state.counts.lock().record(outcome);
        self.state.calls_in_flight.fetch_sub(1, Relaxed);
        Called {
            failure,
            is_to_retry,
            sent_at,
            ended_at,
            goes_on: link.recover(on_the_wire.filter(|_| failure.is_some())).await,
        }
    }
}
