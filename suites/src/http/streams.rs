//! A transcript seen stream by stream, and the traffic that makes a server open streams.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mcpgrill_core::transcript::{End, Frame, Head};
use mcpgrill_protocol::headers::LAST_EVENT_ID;
use mcpgrill_protocol::meta::{PROGRESS_TOKEN, RELATED_TASK};

use crate::flawed_request::plain_request;
use crate::prelude::*;
use crate::subscriptions::LISTEN;

pub(super) const NO_STREAM: &str = "no reply was an event stream; name a call that reports progress as probes.slow";
/// How long a server that answers other requests gets for what the specification sets no time for.
const LINGER: Duration = Duration::from_secs(2);

/// One HTTP response that is an event stream.
pub(super) struct Stream<'a> {
    pub opener: &'a Arc<Exchange>,
    pub events: Vec<&'a Arc<Frame>>,
    pub messages: Vec<&'a Message>,
}

impl<'a> Stream<'a> {
    /// Those that sound requests opened, oldest first.
    pub fn all(transcript: &'a Transcript) -> impl Iterator<Item = Self> {
        let is_stream = |sent: &&Arc<Exchange>| !sent.broken && is_stream(sent);
        let empty = |opener: &'a Arc<Exchange>| (opener.seq, Self { opener, events: Vec::new(), messages: Vec::new() });
        let mut streams: BTreeMap<_, _> = transcript.exchanges.iter().filter(is_stream).map(empty).collect();
        for frame in &transcript.frames {
            if let Some(stream) = frame.stream.as_ref().and_then(|opener| streams.get_mut(&opener.seq)) {
                stream.events.push(frame);
            }
        }
        for message in &transcript.messages {
            if let Some(stream) = message.frame.stream.as_ref().and_then(|opener| streams.get_mut(&opener.seq)) {
                stream.messages.push(message);
            }
        }
        streams.into_values()
    }

    /// Those that answer a POSTed request, other than one for a subscription.
    pub fn replies(transcript: &'a Transcript) -> impl Iterator<Item = Self> {
        Self::all(transcript).filter(|stream| request_ids(stream.opener).next().is_some() && !stream.is_subscription())
    }

    /// Those that a GET opened afresh.
    pub fn standalone(transcript: &'a Transcript) -> impl Iterator<Item = Self> {
        Self::all(transcript).filter(|stream| stream.opener.uses(&Method::GET) && !stream.is_resumed())
    }

    pub fn is_resumed(&self) -> bool {
        self.opener.header(LAST_EVENT_ID).is_some()
    }

    fn is_subscription(&self) -> bool {
        self.opener.json["method"] == LISTEN
    }

    /// Whether it has carried as many responses as its POST had requests.
    pub fn is_answered(&self) -> bool {
        self.messages.iter().filter(|message| message.is_response()).count() >= request_ids(self.opener).count()
    }

    pub fn event_ids(&self) -> impl Iterator<Item = &'a str> {
        self.events.iter().filter_map(|event| event_id(event))
    }
}

pub(super) fn is_stream(exchange: &Exchange) -> bool {
    !exchange.is_refused() && exchange.head().is_some_and(Head::is_event_stream)
}

pub(super) fn event_id(frame: &Frame) -> Option<&str> {
    frame.event.as_ref()?.id.as_deref().filter(|id| !id.is_empty())
}

/// The message that was sent, or each in its batch.
pub(super) fn members(exchange: &Exchange) -> &[Value] {
    exchange.json.as_array().map_or(std::slice::from_ref(&exchange.json), Vec::as_slice)
}

pub(super) fn request_ids(exchange: &Exchange) -> impl Iterator<Item = &Value> {
    members(exchange).iter().filter(|member| member.get("method").is_some()).filter_map(|request| request.get("id"))
}

/// Whether the server, and not mcpgrill, ended the response.
pub(super) fn is_closed(exchange: &Exchange) -> bool {
    matches!(exchange.end(), Some(End::Finished | End::Broken(_)))
}

/// Whether the server was free to leave `post` unanswered: it was cancelled, or its session or server was ended.
pub(super) fn is_excused(transcript: &Transcript, post: &Exchange) -> bool {
    let cancels = |message: &Value| {
        message["method"] == crate::cancel::CANCELLED
            && request_ids(post).any(|id| {
                let named = &message["params"]["requestId"];
                named == id || named.as_str() == Some(&id.to_string())
            })
    };
    let before_its_end = |sent: &&Arc<Exchange>| post.ended_at().is_none_or(|end| sent.at <= end);
    let mut earlier = transcript.exchanges.iter().take_while(before_its_end);
    transcript.server_lost || earlier.any(|sent| sent.uses(&Method::DELETE) || members(sent).iter().any(cancels))
}

/// The requests that asked for progress, by their tokens. Tasks are left out, since they may report on any stream.
pub(super) struct Tokens(HashMap<String, Vec<Request>>);

impl Tokens {
    pub fn of(transcript: &Transcript) -> Self {
        let mut tokens: HashMap<_, Vec<_>> = HashMap::new();
        for request in transcript.requests().filter(|request| !request.meta(PROGRESS_TOKEN).is_null()) {
            tokens.entry(request.meta(PROGRESS_TOKEN).to_string()).or_default().push(request);
        }
        tokens.retain(|_, requests| matches!(&requests[..], [only] if only["params"].get("task").is_none()));
        Self(tokens)
    }

    /// The POST that `message` reports progress on, where that is beyond doubt.
    pub fn post_behind(&self, message: &Message) -> Option<&Arc<Exchange>> {
        let params = &message["params"];
        if message.method() != Some("notifications/progress") || params["_meta"].get(RELATED_TASK).is_some() {
            return None;
        }
        Some(&self.0.get(&params[PROGRESS_TOKEN].to_string())?.first()?.exchange).filter(|post| !post.broken)
    }
}

/// Several requests that ran side by side, and asked for progress.
#[derive(Clone)]
pub(super) struct Overlap {
    pub session: Session,
    pub replies: Vec<Reply>,
}

/// Gives a server cause to open streams, while a session holds as many GET streams as it is allowed.
pub(super) async fn overlap(cx: &Cx) -> Result<Overlap, Stop> {
    let session = match cx.revision.is_stateless() {
        true => cx.session().clone(),
        false => cx.shared_session("streams", &cx.options().listening()).await?,
    };
    let setup = async {
        if !cx.revision.is_stateless() {
            session.http(Method::GET).send();
        }
        let probe = match cx.probe("slow") {
            Ok(slow) => Some(slow.clone()),
            Err(_) => cx.ok_call().await.ok(),
        };
        let calls = probe.iter().chain(&probe).map(|probe| session.call_tool(probe));
        join_all(calls.chain([plain_request(cx, &session)]).map(|call| call.with_progress().into_future())).await
    };
    Ok(Overlap { replies: cx.once("overlapping requests", setup).await, session })
}

/// Whether `holds` comes true while the server shows, before and after a pause, that it is not just busy.
pub(super) async fn soon(session: &Session, holds: impl Fn(&Transcript) -> bool) -> bool {
    let timeout = async {
        tokio::time::sleep(session.target().limits.grace).await;
        session.noop().await;
        tokio::time::sleep(LINGER).await;
        session.settle().await;
    };
    tokio::select! {
        biased;
        held = session.wait(session.target().limits.timeout, |seen| holds(seen).then_some(())) => held.is_some(),
        () = timeout => false,
    }
}
