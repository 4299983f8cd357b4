//! Something that was sent, and the wait for its reply.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Method;
use mcpgrill_protocol::{Transport, headers};
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use super::{Reply, Session};
use crate::transcript::stalls::{self, Stall};
use crate::transcript::{End, Exchange, Frame, Head, Message, Transcript};

/// The wait before resuming a stream whose server named none.
const DEFAULT_RETRY: Duration = Duration::from_millis(100);
const SHORTEST_RETRY: Duration = Duration::from_millis(10);

/// Dropping it leaves the request, and its stream, running until the session closes.
#[derive(Debug)]
pub struct Pending {
    pub(super) session: Session,
    pub exchange: Arc<Exchange>,
    pub(super) transfer: Option<AbortHandle>,
    pub(super) answer_owed: bool,
    pub(super) timeout: Duration,
    pub(super) stall: Option<Stall>,
}

impl Pending {
    pub fn id(&self) -> &Value {
        &self.exchange.json["id"]
    }

    /// Waits for the answer. Where none is owed, waits until it is clear that none is coming.
    pub async fn reply(&self) -> Reply {
        let deadline = Instant::now() + self.timeout;
        let mut message = tokio::select! {
            biased;
            message = self.answer_via(&self.exchange, deadline) => message,
            () = self.silence(), if !self.answer_owed => None,
            () = self.overtaken(), if self.answer_owed && self.stall.is_some() => return self.give_up(self.timeout),
        };
        let mut stream = Arc::clone(&self.exchange);
        while message.is_none()
            && let Some(resumed) = self.resume(&stream, deadline).await
        {
            message = self.answer_via(&resumed, deadline).await;
            stream = resumed;
        }
        let reply = self.conclude(message, deadline);
        let was_due = self.answer_owed && self.is_whole(self.timeout);
        let log = &self.session.shared.log;
        match &reply.message {
            Some(answer) => log.record_delivery(answer),
            None if was_due && reply.timed_out.is_some() => {
                log.with(|transcript| transcript.overdue.push(Arc::clone(&self.exchange)));
                log.budget().stalls.note_silence(&self.exchange);
            }
            None => {}
        }
        if reply.is_success() {
            log.budget().stalls.note_success(&self.exchange);
        }
        reply
    }

    fn is_whole(&self, timeout: Duration) -> bool {
        timeout >= self.session.target().limits.timeout
    }

    /// Ends once the server has shown that it reads on, or at least has had some time.
    async fn overtaken(&self) {
        let _ = tokio::time::timeout(stalls::brief(self.timeout), self.session.settle()).await;
    }

    /// The reply to a request like one that has already waited out the time-out.
    fn give_up(&self, timeout: Duration) -> Reply {
        if self.stall == Some(Stall::Same) && self.answer_owed && self.is_whole(timeout) {
            self.session.shared.log.with(|transcript| transcript.overdue.push(Arc::clone(&self.exchange)));
        }
        Reply { stall: self.stall, ..self.conclude(None, Instant::now()) }
    }

    /// The answer, if it comes within `timeout`.
    pub async fn reply_within(&self, timeout: Duration) -> Reply {
        let deadline = Instant::now() + timeout;
        let reply = tokio::select! {
            biased;
            message = self.answer_via(&self.exchange, deadline) => self.conclude(message, deadline),
            () = self.overtaken(), if self.stall.is_some() && self.is_whole(timeout) => self.give_up(timeout),
        };
        reply.message.iter().for_each(|answer| self.session.shared.log.record_delivery(answer));
        reply
    }

    /// Waits for the status and headers only, as suits a stream that stays open.
    pub async fn head(&self) -> Reply {
        self.head_within(self.timeout).await
    }

    pub async fn head_within(&self, timeout: Duration) -> Reply {
        let deadline = Instant::now() + timeout;
        let exchange = &self.exchange;
        let is_in = || exchange.head().is_some_and(Head::is_event_stream) || exchange.end().is_some();
        self.session.shared.log.wait(deadline, |_| (exchange.http.is_none() || is_in()).then_some(())).await;
        self.conclude(self.answer_via(exchange, Instant::now()).await, deadline)
    }

    /// The events, or the body, that its HTTP response has carried so far.
    pub fn frames(&self) -> Vec<Arc<Frame>> {
        self.session.read(|transcript| transcript.frames_of(&self.exchange).cloned().collect())
    }

    /// Drops the HTTP connection.
    pub fn disconnect(&self) {
        if let Some(transfer) = &self.transfer {
            self.session.shared.log.record_end(&self.exchange, End::Dropped);
            transfer.abort();
        }
    }

    /// Cancels the request in the way that the revision and transport call for.
    pub async fn cancel(&self) {
        if self.session.revision().is_stateless() && self.session.transport() == Transport::Http {
            return self.disconnect();
        }
        let params = json!({"requestId": self.id(), "reason": "cancelled by mcpgrill"});
        self.session.notify("notifications/cancelled", params).send().head().await;
    }

    /// Waits for the answer until the deadline, or until `stream` can no longer bring it.
    async fn answer_via(&self, stream: &Exchange, deadline: Instant) -> Option<Message> {
        let mut seen = self.exchange.seq;
        let is_ours =
            |message: &&Message| message.request.as_ref().is_some_and(|r| r.exchange.seq == self.exchange.seq);
        let find = |transcript: &Transcript| {
            let unseen = transcript.messages_after(seen);
            seen = unseen.last().map_or(seen, |message| message.frame.seq);
            let answer = unseen.iter().find(is_ours).cloned();
            // HTTP+SSE accepts a POST at once and answers on its one stream.
            let is_relayed = transcript.transport == Transport::Sse
                && stream.uses(&Method::POST)
                && stream.status().is_some_and(|status| status < 300);
            let is_over = transcript.closed.is_some() || (stream.end().is_some() && !is_relayed);
            (answer.is_some() || is_over).then_some(answer)
        };
        self.session.shared.log.wait(deadline, find).await.flatten()
    }

    /// Ends once a later request has been answered and the grace period has passed.
    async fn silence(&self) {
        let is_open = || self.exchange.head().is_some_and(Head::is_event_stream);
        let is_read = |t: &Transcript| match t.transport {
            Transport::Stdio => true,
            Transport::Sse => self.exchange.head().is_some(),
            Transport::Http => is_open(),
        };
        self.session.wait(self.timeout, |transcript| is_read(transcript).then_some(())).await;
        // A no-op is owed an answer, so this does not recurse further.
        self.session.settle().await;
    }

    /// Polls a stream that the server closed before its response, if it gave an event id to resume from.
    async fn resume(&self, stream: &Exchange, deadline: Instant) -> Option<Arc<Exchange>> {
        let was_stream = !stream.is_refused() && stream.head().is_some_and(Head::is_event_stream);
        let is_resumable = self.session.transport() == Transport::Http && !self.session.revision().is_stateless();
        let may_resume = self.answer_owed && was_stream && is_resumable;
        if !may_resume || !matches!(stream.end(), Some(End::Finished | End::Broken(_))) {
            return None;
        }
        let (last_id, retry) = self.session.read(|transcript| {
            let events = || transcript.frames_of(stream).filter_map(|frame| frame.event.as_ref());
            (events().filter_map(|e| e.id.clone()).last(), events().filter_map(|e| e.retry_ms).last())
        });
        let resumed_from = stream.header(headers::LAST_EVENT_ID).filter(|_| stream.uses(&Method::GET));
        let last_id = last_id.or(resumed_from.map(str::to_owned))?;
        let pause = retry.map_or(DEFAULT_RETRY, Duration::from_millis).max(SHORTEST_RETRY);
        if pause >= deadline.saturating_duration_since(Instant::now()) {
            return None;
        }
        tokio::time::sleep(pause).await;
        Some(self.session.http(Method::GET).header(headers::LAST_EVENT_ID, last_id).send().exchange)
    }

    fn conclude(&self, message: Option<Message>, deadline: Instant) -> Reply {
        let (body, closed) = self.session.read(|transcript| {
            let body = transcript.frames_of(&self.exchange).find(|frame| frame.event.is_none());
            (body.cloned(), transcript.closed.clone())
        });
        self.session.state().has_answered |= message.is_some();
        let timed_out = (message.is_none() && Instant::now() >= deadline).then_some(self.timeout);
        let is_too_deep = message.as_ref().is_some_and(|message| message.frame.is_too_deep);
        let message = message.filter(|_| !is_too_deep);
        Reply { exchange: Arc::clone(&self.exchange), message, body, closed, timed_out, is_too_deep, stall: None }
    }
}
