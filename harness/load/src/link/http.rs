//! A session over Streamable HTTP or HTTP+SSE.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderValue};
use mcpgrill_core::transcript;
use mcpgrill_core::transcript::HttpRequest;
use mcpgrill_protocol::Transport;
use mcpgrill_protocol::framing::sse::Event;
use mcpgrill_protocol::headers::{PROTOCOL_VERSION, SESSION_ID};

use super::caller::{Caller, Origin};
use super::stream::{Cursor, Stream, StreamEvent};
use crate::calls::{Draft, Pending};
use crate::wire::{Client, Events, Head, read_whole, text};
use crate::{Failure, Kind};

/// How long a response may go on after its answer before its connection is given up.
const LINGER: Duration = Duration::from_secs(1);

pub(crate) struct HttpLink {
    caller: Caller,
    client: Client,
    request: Vec<u8>,
    spare_body: Vec<u8>,
    /// The stream of HTTP+SSE, or an idle one.
    stream: Option<Stream>,
    has_session_id: bool,
    after_answer: AfterAnswer,
}

/// What it takes to use or end a session that its client has left.
#[derive(Clone)]
pub(crate) struct Abandoned(Caller);

/// What the server does with a response once it has sent the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum AfterAnswer {
    Unknown,
    /// One that stays open all the same only shows that the server is busy.
    Ends,
    /// No other is waited for.
    LeavesOpen,
}

impl HttpLink {
    pub fn new(origin: &Arc<Origin>, user: usize) -> Self {
        let caller = Caller::new(origin, user);
        let (client, request, spare_body) = (caller.client(), Vec::new(), Vec::new());
        Self {
            caller,
            client,
            request,
            spare_body,
            stream: None,
            has_session_id: false,
            after_answer: AfterAnswer::Unknown,
        }
    }

    pub(super) fn sibling(&self) -> Self {
        let (caller, stream) = (self.caller.clone(), self.stream.as_ref().map(Stream::shared));
        Self { caller, stream, has_session_id: self.has_session_id, ..Self::new(&self.caller.origin, 0) }
    }

    pub(super) async fn connect(&mut self) -> Result<(), Failure> {
        if self.caller.origin.transport == Transport::Sse {
            self.stream = Some(Stream::with_endpoint(&mut self.caller).await?);
        }
        self.client.connect().await
    }

    /// Takes up the session id in the answer to `initialize`.
    pub(super) fn adopt_session(&mut self) {
        let Origin { transport: Transport::Http, revision, .. } = *self.caller.origin else { return };
        let mut headers = HeaderMap::new();
        if let Some(id) = text::read_head(self.client.head_text()).and_then(|mut head| head.headers.remove(SESSION_ID))
        {
            self.has_session_id = true;
            headers.insert(SESSION_ID, id);
        }
        if revision.has_version_header() {
            headers.insert(PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        self.caller.session = text::header_lines(&headers);
    }

    /// Sends the notification that ends the handshake.
    pub(super) async fn confirm(&mut self, notification: &Draft) -> Result<(), Failure> {
        self.finish_response().await;
        self.post(notification, Instant::now(), &mut None).await?;
        self.finish_response().await;
        // Calls may be served by other code than the handshake.
        self.after_answer = AfterAnswer::Unknown;
        Ok(())
    }

    /// Opens a stream for the server's own messages, and keeps it open.
    pub fn listen(&mut self, tell: impl Fn(StreamEvent) + Send + Sync + 'static) {
        if self.stream.is_none() {
            self.stream = Some(Stream::idle(self.caller.clone(), tell));
        }
    }

    pub(super) async fn exchange(&mut self, draft: &Draft, pending: &mut Pending<'_>) -> Result<(), Failure> {
        if let Some(stream) = self.stream.as_ref().filter(|_| self.caller.origin.transport == Transport::Sse) {
            let answer = stream.dispatcher.expect(pending.id)?;
            self.post(draft, pending.sent_at, &mut None).await?;
            return answer.hand_to(pending).await;
        }
        if self.post(draft, pending.sent_at, &mut pending.first_byte).await?.is_event_stream {
            let mut cursor = Cursor::default();
            let read = self.read_events(pending, &mut cursor).await;
            let is_cut = pending.answer.is_none() && read.as_ref().err().is_none_or(|it| it.kind == Kind::Connection);
            if is_cut && cursor.can_resume() && !self.caller.origin.revision.is_stateless() {
                return Box::pin(self.resume(pending, cursor)).await;
            }
            read?;
        } else {
            let hear = |body: &[u8]| (!body.is_empty()).then(|| pending.hear(body, None));
            read_whole(&mut self.client, &self.caller.origin.budget, &mut self.spare_body, hear).await?;
        }
        match pending.answer {
            Some(_) => Ok(()),
            None => Err(Kind::NoAnswer.because("the HTTP response ended with no JSON-RPC response in it")),
        }
    }

    pub(super) async fn recover(&mut self, failure: Option<Kind>) -> bool {
        match failure {
            Some(kind) if kind.is_of_the_connection() => self.client.hang_up(),
            Some(Kind::Timeout | Kind::TooLarge) => self.client.hang_up(),
            _ => self.finish_response().await,
        }
        let is_forgotten = failure == Some(Kind::Http(404));
        match &self.stream {
            Some(stream) if self.caller.origin.transport == Transport::Sse => {
                !is_forgotten && stream.dispatcher.is_open()
            }
            _ => !(is_forgotten && self.has_session_id),
        }
    }

    pub(super) fn latest_heads(&self) -> Option<(HttpRequest, transcript::Head)> {
        let (request, _) = text::read_request(&self.request, &self.caller.origin.dialer.url)?;
        Some((request, text::read_head(self.client.head_text())?))
    }

    pub fn has_session_id(&self) -> bool {
        self.has_session_id
    }

    /// Drops its connection. The session goes on, and its next request makes a new one.
    pub fn hang_up(&mut self) {
        self.client.hang_up();
    }

    /// Leaves without a word, as most clients do.
    pub fn abandon(self: Box<Self>) -> Abandoned {
        Abandoned(self.caller)
    }

    /// Goes on in a session that was left, on the connection that it has.
    pub fn take_over(&mut self, Abandoned(caller): Abandoned) {
        (self.caller, self.has_session_id) = (caller, true);
    }

    pub async fn end_session(&mut self) -> Result<(), Failure> {
        self.stream = None;
        if std::mem::take(&mut self.has_session_id) {
            self.client.send(&self.caller.request("DELETE", &Draft::default())).await?;
            self.client.skip_body().await?;
        }
        Ok(())
    }

    /// Reads events until `pending` has its answer, or the stream ends.
    async fn read_events(&mut self, pending: &mut Pending<'_>, cursor: &mut Cursor) -> Result<(), Failure> {
        let mut events = Events::new(&self.caller.origin.budget);
        while pending.answer.is_none() {
            let hear = |event: Event| {
                cursor.pass(&event.fields);
                pending.hear(&event.data, Some(event.fields));
            };
            if !events.read(&mut self.client, hear).await? {
                break;
            }
            if !pending.replies.is_empty() {
                Box::pin(self.caller.reply(std::mem::take(&mut pending.replies))).await?;
            }
        }
        Ok(())
    }

    /// Asks for the rest of a stream that ended before its answer, as often as it takes. The call is not sent again.
    async fn resume(&mut self, pending: &mut Pending<'_>, mut cursor: Cursor) -> Result<(), Failure> {
        // The passive checks would read the two responses as one.
        pending.stop_sampling();
        while pending.answer.is_none() {
            self.client.hang_up();
            tokio::time::sleep(cursor.pause(Duration::ZERO)).await;
            cursor.open(&mut self.caller, &mut self.client).await?;
            match self.read_events(pending, &mut cursor).await {
                Err(failure) if failure.kind != Kind::Connection => return Err(failure),
                _ => {}
            }
        }
        // A GET stream need not end with the answer.
        self.client.hang_up();
        Ok(())
    }

    async fn post(&mut self, draft: &Draft, now: Instant, first_byte: &mut Option<Instant>) -> Result<Head, Failure> {
        self.caller.write("POST", draft, &mut self.request);
        let (head, arrived_at) = self.client.send_at(&self.request, now, draft.only_reads).await?;
        self.caller.note(head, &self.client);
        *first_byte = Some(arrived_at);
        if head.status >= 300 {
            return Err(Box::pin(refusal(&mut self.client, head, &self.caller.origin)).await);
        }
        Ok(head)
    }

    async fn finish_response(&mut self) {
        if self.client.is_ready() {
            return;
        }
        let timeout = if self.after_answer == AfterAnswer::LeavesOpen { Duration::ZERO } else { LINGER };
        let has_ended = tokio::time::timeout(timeout, self.client.skip_body()).await.is_ok();
        self.after_answer = if has_ended || self.after_answer == AfterAnswer::Ends {
            AfterAnswer::Ends
        } else {
            AfterAnswer::LeavesOpen
        };
        if !self.client.is_ready() {
            self.client.hang_up();
        }
    }
}

/// The failure that an HTTP status of 300 or more stands for.
pub(super) async fn refusal(client: &mut Client, head: Head, origin: &Origin) -> Failure {
    let kind = if head.status == 429 { Kind::RateLimited } else { Kind::Http(head.status) };
    let status = match text::read_head(client.head_text()).as_ref().and_then(|head| head.header("location")) {
        Some(location) => format!("HTTP {} to {location}", head.status),
        None => format!("HTTP {}", head.status),
    };
    let quoted = read_whole(client, &origin.budget, &mut Vec::new(), |body| kind.quoting(&status, body)).await;
    quoted.unwrap_or_else(|_| {
        client.hang_up();
        kind.because(status)
    })
}
