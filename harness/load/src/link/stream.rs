//! An event stream that lasts as long as its session.

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_protocol::framing::sse::{Event, EventFields, endpoint};
use serde_json::json;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use url::Url;

use super::caller::Caller;
use super::dispatcher::Dispatcher;
use super::http::refusal;
use super::opening;
use crate::calls::{Draft, OPENING_ID};
use crate::wire::{Client, Events};
use crate::{Failure, Kind};

/// How long a client waits to open an idle stream again, where the server does not say.
const USUAL_RETRY: Duration = Duration::from_secs(1);
/// Keeps a server that says `retry: 0` from being hammered.
const SHORTEST_RETRY: Duration = Duration::from_millis(10);
const LONGEST_EVENT_ID: usize = 4096;

/// What became of an idle stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StreamEvent {
    /// For the first time.
    Accepted,
    Closed,
}

/// How far a stream has got, and how long to wait before asking for the rest.
#[derive(Debug, Default)]
pub(super) struct Cursor {
    last_id: String,
    retry_ms: Option<u64>,
}

pub(super) struct Stream {
    pub dispatcher: Arc<Dispatcher>,
    /// Dropping it closes the stream.
    _reader: JoinSet<()>,
}

impl Cursor {
    pub fn pass(&mut self, fields: &EventFields) {
        if let Some(id) = fields.id.as_ref().filter(|id| id.len() <= LONGEST_EVENT_ID) {
            self.last_id.clone_from(id);
        }
        self.retry_ms = fields.retry_ms.or(self.retry_ms);
    }

    pub fn can_resume(&self) -> bool {
        !self.last_id.is_empty()
    }

    pub fn pause(&self, usual: Duration) -> Duration {
        self.retry_ms.map_or(usual, Duration::from_millis).max(SHORTEST_RETRY)
    }

    /// Opens a GET stream from here on.
    pub async fn open(&self, caller: &mut Caller, client: &mut Client) -> Result<(), Failure> {
        let headers = if self.can_resume() { format!("last-event-id: {}\r\n", self.last_id) } else { String::new() };
        let request = caller.request("GET", &Draft { headers: headers.into(), ..Draft::default() });
        open(caller, client, &request).await
    }
}

impl Stream {
    /// Opens the one stream of HTTP+SSE, and aims `caller` at the endpoint that it names.
    pub async fn with_endpoint(caller: &mut Caller) -> Result<Self, Failure> {
        let (mut client, mut cursor) = (caller.client(), Cursor::default());
        cursor.open(caller, &mut client).await?;
        let (announce, announced) = oneshot::channel();
        let mut own = caller.clone();
        let stream = Self::spawn(caller, |dispatcher| async move {
            follow(&mut own, client, &dispatcher, &mut cursor, Some(announce)).await
        });
        let missing = || Kind::NoAnswer.because("the event stream named no endpoint on the target's origin");
        caller.aim_at(&announced.await.map_err(|_| missing())?);
        Ok(stream)
    }

    /// A GET stream, or in a stateless revision a subscription. Some servers send no head until they have an event,
    /// so nothing waits for it.
    pub fn idle(mut caller: Caller, tell: impl Fn(StreamEvent) + Send + Sync + 'static) -> Self {
        Self::spawn(&caller.clone(), |dispatcher| async move {
            let (mut cursor, mut was_accepted) = (Cursor::default(), false);
            loop {
                let _result_that_ends_a_subscription = dispatcher.expect(OPENING_ID)?;
                match Box::pin(listen(&mut caller, &cursor)).await {
                    Ok(client) => {
                        if !std::mem::replace(&mut was_accepted, true) {
                            tell(StreamEvent::Accepted);
                        }
                        let _however_it_ended = follow(&mut caller, client, &dispatcher, &mut cursor, None).await;
                        tell(StreamEvent::Closed);
                    }
                    Err(failure) if was_accepted && failure.kind.is_of_an_outage() => {}
                    // The server may have forgotten that event, and yet offer a new stream.
                    Err(_) if cursor.can_resume() => cursor.last_id.clear(),
                    Err(failure) => return Err(failure),
                }
                tokio::time::sleep(cursor.pause(USUAL_RETRY)).await;
            }
        })
    }

    /// The same stream, for as long as this one keeps it open.
    pub fn shared(&self) -> Self {
        Self { dispatcher: Arc::clone(&self.dispatcher), _reader: JoinSet::new() }
    }

    fn spawn<Reading>(caller: &Caller, read: impl FnOnce(Arc<Dispatcher>) -> Reading) -> Self
    where
        Reading: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let dispatcher = Arc::new(Dispatcher::new(Arc::clone(&caller.origin.samples)));
        // Boxed, since the block below would otherwise hold it twice.
        let (reading, closing) = (Box::pin(read(Arc::clone(&dispatcher))), Arc::clone(&dispatcher));
        let mut reader = JoinSet::new();
        reader.spawn(async move {
            closing.close(reading.await.err().unwrap_or_else(|| Kind::Connection.because("the event stream ended")));
        });
        Self { dispatcher, _reader: reader }
    }
}

async fn listen(caller: &mut Caller, cursor: &Cursor) -> Result<Client, Failure> {
    let (revision, mut client) = (caller.origin.revision, caller.client());
    if revision.is_stateless() {
        let params = json!({"notifications": {"toolsListChanged": true}});
        let request = caller.request("POST", &opening("subscriptions/listen", params, revision));
        open(caller, &mut client, &request).await?;
    } else {
        cursor.open(caller, &mut client).await?;
    }
    Ok(client)
}

async fn open(caller: &mut Caller, client: &mut Client, request: &[u8]) -> Result<(), Failure> {
    let (head, _) = client.send(request).await?;
    caller.note(head, client);
    match head {
        head if head.status >= 300 => Err(refusal(client, head, &caller.origin).await),
        head if head.is_event_stream => Ok(()),
        _ => Err(Kind::NoAnswer.because("the response is not an event stream")),
    }
}

async fn follow(
    caller: &mut Caller,
    mut client: Client,
    dispatcher: &Dispatcher,
    cursor: &mut Cursor,
    mut announce: Option<oneshot::Sender<Url>>,
) -> Result<(), Failure> {
    let origin = Arc::clone(&caller.origin);
    let (mut events, mut replies) = (Events::new(&origin.budget), Vec::new());
    loop {
        let on_event = |Event { fields, data }| {
            cursor.pass(&fields);
            if fields.is_message() && !data.is_empty() {
                replies.extend(dispatcher.deliver(data, Some(fields)));
            } else if let Some(announce) = announce.take_if(|_| fields.is_endpoint())
                && let Some(url) = endpoint(&origin.dialer.url, &data)
            {
                caller.aim_at(&url);
                let _ = announce.send(url);
            }
        };
        if !events.read(&mut client, on_event).await? {
            return Ok(());
        }
        if !replies.is_empty() {
            Box::pin(caller.reply(std::mem::take(&mut replies))).await?;
        }
    }
}
