//! A transcript while it is being written: wires record into it, and sessions wait on it.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::Method;
use mcpgrill_protocol::Transport;
use mcpgrill_protocol::framing::sse::EventFields;
use mcpgrill_protocol::json::{TOO_DEEP, parse};
use mcpgrill_protocol::jsonrpc::normalize_ids;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};

use super::budget::{Account, cost_of, is_large, outline};
use super::message::batch_indices;
use super::{Budget, End, Exchange, Frame, Head, Message, Request, Seq, Transcript};

/// Input that costs this much to keep may outgrow a limit merely by being echoed.
const OUTSIZE: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct Log {
    state: Mutex<State>,
    budget: Arc<Budget>,
    changed: Notify,
    server_requests: mpsc::Sender<Message>,
}

#[derive(Debug)]
struct State {
    transcript: Transcript,
    last_seq: Seq,
    account: Account,
    /// Requests by the JSON text of their id.
    asked: HashMap<String, Request>,
    /// The latest send that need not be answered. An error with no known id is taken to be about it.
    doubtful: Option<Arc<Exchange>>,
    hung_up: bool,
}

impl Log {
    pub fn new(transcript: Transcript, budget: Arc<Budget>, server_requests: mpsc::Sender<Message>) -> Self {
        let account = Account::new(Arc::clone(&budget));
        let state = State { transcript, last_seq: 0, account, asked: HashMap::new(), doubtful: None, hung_up: false };
        Self { state: Mutex::new(state), budget, changed: Notify::new(), server_requests }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn with<T>(&self, visit: impl FnOnce(&mut Transcript) -> T) -> T {
        visit(&mut self.state.lock().transcript)
    }

    /// Waits until `find` gives something, or `deadline`.
    pub async fn wait<T>(&self, deadline: Instant, mut find: impl FnMut(&Transcript) -> Option<T>) -> Option<T> {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = find(&self.state.lock().transcript) {
                return Some(found);
            }
            if Instant::now() >= deadline {
                return None;
            }
            let _ = tokio::time::timeout_at(deadline.into(), changed).await;
        }
    }

    pub fn last_seq(&self) -> Seq {
        self.state.lock().last_seq
    }

    /// Hands over what was recorded so far, and starts afresh.
    pub fn drain(&self) -> Transcript {
        let mut state = self.state.lock();
        state.account.clear();
        state.asked.clear();
        let live = &mut state.transcript;
        let traffic = (take(&mut live.exchanges), take(&mut live.frames), take(&mut live.messages));
        let overdue = take(&mut live.overdue);
        Transcript { exchanges: traffic.0, frames: traffic.1, messages: traffic.2, overdue, ..live.clone() }
    }

    pub fn record_send(&self, mut exchange: Exchange, answer_owed: bool) -> Arc<Exchange> {
        let mut state = self.state.lock();
        exchange.seq = state.next_seq();
        normalize_ids(&mut exchange.json);
        let exchange = Arc::new(exchange);
        for request in Request::all_in(&exchange) {
            if let Some(id) = request.get("id").filter(|id| !id.is_null()) {
                state.asked.insert(id.to_string(), request);
            }
        }
        if !answer_owed {
            state.doubtful = Some(Arc::clone(&exchange));
        }
        state.transcript.exchanges.push(Arc::clone(&exchange));
        exchange
    }

    /// Puts a send that was drained back, since its answer may still come.
    pub fn record_again(&self, exchange: &Arc<Exchange>) {
        let mut state = self.state.lock();
        state.asked.extend(Request::all_in(exchange).filter_map(|it| Some((it.get("id")?.to_string(), it))));
        state.transcript.exchanges.push(Arc::clone(exchange));
    }

    pub fn record_head(&self, exchange: &Exchange, head: Head) {
        let _ = exchange.head.set(head);
        self.changed.notify_waiters();
    }

    /// The first end recorded stands.
    pub fn record_end(&self, exchange: &Exchange, end: End) {
        if exchange.end.set((end.clone(), Instant::now())).is_ok() {
            let state = self.state.lock();
            // Otherwise it counts as the end of the whole connection.
            if state.transcript.transport == Transport::Http && state.transcript.closed.is_none() {
                state.note_overflow(&end);
            }
        }
        self.changed.notify_waiters();
    }

    pub fn record_frame(&self, bytes: Bytes, event: Option<EventFields>, stream: Option<&Arc<Exchange>>) {
        let mut state = self.state.lock();
        let fields = event.iter().flat_map(|event| [&event.name, &event.id]).flatten().map(String::len);
        let cost = cost_of(&bytes) + fields.sum::<usize>();
        if state.account.is_crowded_by(cost) {
            state.abridge_unwanted();
        }
        if state.hung_up || !state.account.admits(cost) {
            return;
        }
        let (mut json, is_too_deep) = parse(&String::from_utf8_lossy(&bytes));
        json.iter_mut().for_each(normalize_ids);
        let owes_message = state.owes_message(&bytes, event.as_ref(), stream);
        let claims_json_rpc = event.is_none() && json.as_ref().is_some_and(|json| json.get("jsonrpc").is_some());
        let seq = state.next_seq();
        let (at, stream) = (Instant::now(), stream.cloned());
        let frame = Arc::new(Frame { seq, at, bytes, json, is_too_deep, event, stream, owes_message });

        for batch_index in frame.json.iter().filter(|_| owes_message || claims_json_rpc).flat_map(batch_indices) {
            let mut message = Message { frame: Arc::clone(&frame), batch_index, request: None, is_abridged: false };
            if message.is_response() {
                message.request = state.request_behind(&message);
                if is_too_deep && message.request.as_ref().is_some_and(|request| !request.exchange.broken) {
                    state.account.unread().note(TOO_DEEP);
                }
            } else if message.is_request() {
                // A flood of requests goes unanswered.
                let _ = self.server_requests.try_send(message.clone());
            }
            state.transcript.messages.push(message);
        }
        state.transcript.frames.push(frame);
        drop(state);
        self.changed.notify_waiters();
    }

    /// Notes that `answer` has been handed to its request, after which a large one need not be kept whole.
    pub fn record_delivery(&self, answer: &Message) {
        let mut state = self.state.lock();
        if state.account.should_release(&answer.frame) {
            state.abridge(&answer.frame);
        }
    }

    pub fn within_budget(&self) -> Result<(), End> {
        let overdraft = self.state.lock().account.overdraft();
        let Some(end) = overdraft.map(End::OverLimit) else { return Ok(()) };
        self.record_close(end.clone());
        Err(end)
    }

    pub fn record_unterminated(&self, bytes: Bytes) {
        let mut state = self.state.lock();
        if !state.hung_up {
            state.transcript.unterminated = bytes;
        }
    }

    /// Records that nothing more will arrive.
    pub fn record_close(&self, end: End) {
        let mut state = self.state.lock();
        if !state.hung_up && state.transcript.closed.is_none() {
            state.note_overflow(&end);
            state.transcript.closed = Some(end);
        }
        drop(state);
        self.changed.notify_waiters();
    }

    /// Takes the end of `stream` for the end of the whole connection, as it is in HTTP+SSE.
    pub async fn close_with(&self, stream: &Exchange) {
        loop {
            let changed = self.changed.notified();
            match stream.end() {
                Some(end) => return self.record_close(end.clone()),
                None => changed.await,
            }
        }
    }

    /// Stops recording, so that what a server does while it is being killed is not held against it.
    pub fn hang_up(&self) {
        let mut state = self.state.lock();
        state.hung_up = true;
        for exchange in state.transcript.exchanges.iter().filter(|exchange| exchange.http.is_some()) {
            let _ = exchange.end.set((End::Dropped, Instant::now()));
        }
    }
}

impl State {
    /// Notes `end` if a limit brought it, unless that was for an echo of mcpgrill's own outsize input.
    fn note_overflow(&self, end: &End) {
        let End::OverLimit(limit) = end else { return };
        let last_broken = self.transcript.exchanges.iter().rfind(|sent| sent.broken);
        if last_broken.is_none_or(|sent| cost_of(&sent.bytes) < OUTSIZE) {
            self.account.unread().note_overflow(limit);
        }
    }

    fn next_seq(&mut self) -> Seq {
        self.last_seq += 1;
        self.last_seq
    }

    /// Large answers to broken input are often never waited for, and no monitor reads them.
    fn abridge_unwanted(&mut self) {
        let is_unwanted =
            |message: &&Message| !message.is_abridged && message.answers_broken() && is_large(&message.frame);
        let frames: Vec<_> = self.transcript.responses().filter(is_unwanted).map(|it| Arc::clone(&it.frame)).collect();
        frames.iter().for_each(|frame| self.abridge(frame));
    }

    /// Puts the outline of a lone response in the place of its frame.
    fn abridge(&mut self, whole: &Arc<Frame>) {
        let Transcript { frames, messages, .. } = &mut self.transcript;
        let kept = frames.iter_mut().rfind(|frame| Arc::ptr_eq(frame, whole));
        let message = messages.iter_mut().rfind(|message| Arc::ptr_eq(&message.frame, whole));
        if let (Some(kept), Some(message), Some(outline)) = (kept, message, outline(whole)) {
            *kept = Arc::new(outline);
            (message.frame, message.is_abridged) = (Arc::clone(kept), true);
            self.account.release(whole);
        }
    }

    fn owes_message(&self, bytes: &[u8], event: Option<&EventFields>, stream: Option<&Arc<Exchange>>) -> bool {
        match (event, stream) {
            (_, None) => true,
            (Some(event), _) => event.is_message() && !bytes.is_empty(),
            (None, Some(stream)) => {
                let has_request = Request::all_in(stream).any(|request| request.get("id").is_some());
                self.transcript.transport == Transport::Http && stream.status() == Some(200) && has_request
            }
        }
    }

    fn request_behind(&mut self, response: &Message) -> Option<Request> {
        let id = &response["id"];
        if let Some(post) = response.frame.stream.as_ref().filter(|stream| stream.uses(&Method::POST)) {
            let own = Request::all_in(post).find(|request| request.get("id") == Some(id));
            // One of several events may belong elsewhere; a whole body can only be about its own POST.
            let strayed = || self.asked.get(&id.to_string()).filter(|_| response.frame.event.is_some()).cloned();
            return own.or_else(strayed).or_else(|| Some(Request::whole(post)));
        }
        let retyped = id.as_str().map_or_else(|| format!("\"{id}\""), str::to_owned);
        // `null` is no id, and so no other spelling of the id "null".
        let by_id =
            self.asked.get(&id.to_string()).or_else(|| self.asked.get(&retyped).filter(|_| !id.is_null())).cloned();
        by_id.or_else(|| {
            self.doubtful.take_if(|_| id.is_null() || response.get("error").is_some()).map(|e| Request::whole(&e))
        })
    }
}
