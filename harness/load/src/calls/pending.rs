//! A request that waits for its answer.

use std::time::Instant;

use bytes::Bytes;
use mcpgrill_protocol::framing::sse::EventFields;
use mcpgrill_protocol::json::{DEEPEST, is_too_deep};
use mcpgrill_protocol::raw::{Message, judge_error};

use crate::{Failure, Kind};

/// How much of one exchange is kept for the passive checks.
const KEPT_BYTES: usize = 256 * 1024;
const KEPT_FRAMES: usize = 64;
/// More of the server's requests than this, in one read, go unanswered.
const MOST_REPLIES: usize = 8;

pub(crate) type Frames = Vec<(Bytes, Option<EventFields>)>;
type Judge<'a> = &'a mut (dyn FnMut(&str) -> Result<(), Failure> + Send);

pub(crate) struct Pending<'a> {
    pub id: u64,
    judge: Judge<'a>,
    is_sampled: bool,
    pub sent_at: Instant,
    pub first_byte: Option<Instant>,
    /// When the answer came, and its size if it is a good one.
    pub answer: Option<(Instant, Result<usize, Failure>)>,
    /// What a sampled call got, or else only an invalid answer. Empty where the answer is too large to keep.
    pub frames: Frames,
    /// Answers to the server's own requests, which the link has yet to send.
    pub replies: Vec<Vec<u8>>,
}

impl<'a> Pending<'a> {
    /// `judge` is given the text of the result, and fails it unless it is one JSON value.
    pub fn new(id: u64, is_sampled: bool, sent_at: Instant, judge: Judge<'a>) -> Self {
        let (first_byte, answer, frames, replies) = Default::default();
        Self { id, judge, is_sampled, sent_at, first_byte, answer, frames, replies }
    }

    pub fn stop_sampling(&mut self) {
        (self.is_sampled, self.frames) = (false, Vec::new());
    }

    /// Takes a line, event or body that was sent for this request alone.
    pub fn hear(&mut self, bytes: &[u8], event: Option<EventFields>) {
        if self.answer.is_some() {
            return;
        }
        if event.as_ref().is_none_or(|event| event.is_message() && !bytes.is_empty()) {
            let heard_at = Instant::now();
            self.answer = self.verdict_on(bytes).map(|verdict| (heard_at, verdict.map(|()| bytes.len())));
        }
        if self.is_sampled || self.failure().is_some_and(|failure| failure.kind.is_invalid()) {
            self.keep(bytes, event);
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.answer.as_ref()?.1.as_ref().err()
    }

    /// `None` for a message that is not the answer.
    fn verdict_on(&mut self, bytes: &[u8]) -> Option<Result<(), Failure>> {
        // A judge that is content has read the whole result, so the usual good answer is parsed only once.
        let likely = Message::likely_result(bytes, itoa::Buffer::new().format(self.id));
        let verdict = likely.filter(|_| !is_too_deep(bytes)).map(|result| (self.judge)(result));
        // A step has taken its captures by now, and a second look could hold the answer against those.
        if matches!(verdict, Some(Ok(()) | Err(Failure { kind: Kind::Expectation, .. }))) {
            return verdict;
        }
        let messages = match Message::read(bytes) {
            Ok(messages) => messages,
            Err(malformed) => return Some(Err(Failure::of(malformed, bytes))),
        };
        let (mut own, mut other) = (None, None);
        for message in messages {
            match message {
                Message::Request { .. } | Message::Notification => {
                    self.replies.extend((self.replies.len() < MOST_REPLIES).then(|| message.reply()).flatten());
                }
                _ if message.answers() == Some(self.id) => own = Some(message),
                _ => other = Some(message),
            }
        }
        Some(match own.or(other)? {
            Message::Result { .. } if own.is_some() && is_too_deep(bytes) => {
                Err(Kind::TooLarge.because(format_args!("JSON nested over {DEEPEST} deep")))
            }
            Message::Result { result, .. } if own.is_some() => (self.judge)(result),
            // An id that no call has is the server's way to say that it did not read this one's.
            message @ Message::Error { error, .. } if own.is_some() || message.answers().is_none_or(|id| id == 0) => {
                Err(Failure::of(judge_error(error), error))
            }
            _ => Err(Kind::WrongId.quoting(format_args!("call {} got", self.id), bytes)),
        })
    }

    fn keep(&mut self, bytes: &[u8], event: Option<EventFields>) {
        let fields = event.iter().flat_map(|event| [&event.name, &event.id]).flatten();
        let size = bytes.len() + fields.map(String::len).sum::<usize>();
        let kept: usize = self.frames.iter().map(|(bytes, _)| bytes.len()).sum();
        if kept + size > KEPT_BYTES || self.frames.len() == KEPT_FRAMES {
            self.stop_sampling();
        } else {
            self.frames.push((Bytes::copy_from_slice(bytes), event));
        }
    }
}
