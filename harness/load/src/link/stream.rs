//! An event stream that lasts as long as its session.

use std::sync::Arc;

use mcpgrill_protocol::framing::sse::{Event, endpoint};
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

pub(super) struct Stream {
    pub dispatcher: Arc<Dispatcher>,
    /// Dropping it closes the stream.
    _reader: JoinSet<()>,
}

impl Stream {
    /// Opens the one stream of HTTP+SSE, and aims `caller` at the endpoint that it names.
    pub async fn with_endpoint(caller: &mut Caller) -> Result<Self, Failure> {
        let client = open(caller, &caller.request("GET", &Draft::default())).await?;
        let (announce, announced) = oneshot::channel();
        let own = caller.clone();
        let stream =
            Self::spawn(caller, |dispatcher| async move { follow(own, client, &dispatcher, Some(announce)).await });
        let missing = || Kind::NoAnswer.because("the event stream named no endpoint on the target's origin");
        caller.aim_at(&announced.await.map_err(|_| missing())?);
        Ok(stream)
    }

    /// A GET stream, or in a stateless revision a subscription. Some servers send no head until they have an event,
    /// so nothing waits for it.
    pub fn idle(caller: Caller, on_accepted: impl FnOnce() + Send + 'static) -> Self {
        let revision = caller.origin.revision;
        let request = if revision.is_stateless() {
            let params = json!({"notifications": {"toolsListChanged": true}});
            caller.request("POST", &opening("subscriptions/listen", params, revision))
        } else {
            caller.request("GET", &Draft::default())
        };
        Self::spawn(&caller.clone(), |dispatcher| async move {
            let _result_that_ends_a_subscription = dispatcher.expect(OPENING_ID)?;
            let client = open(&caller, &request).await?;
            on_accepted();
            follow(caller, client, &dispatcher, None).await
        })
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

async fn open(caller: &Caller, request: &[u8]) -> Result<Client, Failure> {
    let mut client = caller.client();
    match client.send(request).await?.0 {
        head if head.status >= 300 => Err(refusal(&mut client, head, &caller.origin).await),
        head if head.is_event_stream => Ok(client),
        _ => Err(Kind::NoAnswer.because("the response is not an event stream")),
    }
}

async fn follow(
    mut caller: Caller,
    mut client: Client,
    dispatcher: &Dispatcher,
    mut announce: Option<oneshot::Sender<Url>>,
) -> Result<(), Failure> {
    let origin = Arc::clone(&caller.origin);
    let (mut events, mut replies) = (Events::new(&origin.budget), Vec::new());
    loop {
        let on_event = |Event { fields, data }| {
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
