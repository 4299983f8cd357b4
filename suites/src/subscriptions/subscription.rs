//! A transcript seen subscription by subscription, and the subscriptions that the checks open.

use mcpgrill_core::transcript::End;
use mcpgrill_protocol::meta::SUBSCRIPTION_ID;

use crate::cancel::CANCELLED;
use crate::prelude::*;

pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(super) const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const RESOURCES: &str = "resourceSubscriptions";

/// A kind of change that a client can ask to hear of.
pub(crate) struct Kind {
    /// Its member of a filter.
    pub key: &'static str,
    pub method: &'static str,
    pub capability: &'static str,
}

pub(crate) const KINDS: [Kind; 4] = [
    Kind { key: "toolsListChanged", method: "notifications/tools/list_changed", capability: "tools.listChanged" },
    Kind { key: "promptsListChanged", method: "notifications/prompts/list_changed", capability: "prompts.listChanged" },
    Kind {
        key: "resourcesListChanged",
        method: "notifications/resources/list_changed",
        capability: "resources.listChanged",
    },
    Kind { key: RESOURCES, method: "notifications/resources/updated", capability: "resources.subscribe" },
];

impl Kind {
    pub fn of(message: &Message) -> Option<&'static Self> {
        KINDS.iter().find(|kind| message.method() == Some(kind.method))
    }

    pub fn is_in(&self, filter: &Value) -> bool {
        filter[self.key] == true || filter[self.key].get(0).is_some()
    }
}

pub(crate) fn is_change(message: &Message) -> bool {
    Kind::of(message).is_some()
}

pub(super) fn tag(message: &Message) -> &Value {
    &message["params"]["_meta"][SUBSCRIPTION_ID]
}

pub(super) struct Subscription<'a> {
    pub request: Request,
    /// All that the server sent on it, in order.
    pub messages: Vec<&'a Message>,
}

impl<'a> Subscription<'a> {
    pub fn all(transcript: &'a Transcript) -> impl Iterator<Item = Self> {
        let requests = transcript.requests().filter(|request| request.method() == Some(LISTEN));
        requests.filter(|request| !request.exchange.broken).map(|request| {
            let later = transcript.messages_after(request.exchange.seq).iter();
            Self { messages: later.filter(|message| belongs(message, &request)).collect(), request }
        })
    }

    /// Those that the server took up and later ended by itself.
    pub fn ended(transcript: &'a Transcript) -> impl Iterator<Item = Self> {
        Self::all(transcript).filter(|subscription| {
            let names_it =
                |sent: Request| sent.method() == Some(CANCELLED) && sent["params"]["requestId"] == *subscription.id();
            let is_over = subscription.response().or(subscription.find(CANCELLED)).is_some()
                || subscription.request.exchange.end() == Some(&End::Finished);
            let is_own_doing = || !transcript.server_lost && !transcript.requests().any(names_it);
            is_over && subscription.find(ACKNOWLEDGED).is_some() && is_own_doing()
        })
    }

    pub fn id(&self) -> &Value {
        &self.request["id"]
    }

    pub fn filter(&self) -> &Value {
        &self.request["params"]["notifications"]
    }

    pub fn find(&self, method: &str) -> Option<&'a Message> {
        self.messages.iter().copied().find(|message| message.method() == Some(method))
    }

    pub fn response(&self) -> Option<&'a Message> {
        self.messages.iter().copied().find(|message| message.is_response())
    }
}

/// On HTTP the stream tells. On stdio only the id can, and one of the wrong type still shows what was meant.
fn belongs(message: &Message, listen: &Request) -> bool {
    if let Some(stream) = &message.frame.stream {
        return stream.seq == listen.exchange.seq;
    }
    let named = match message.method() {
        None => &message["id"],
        Some(CANCELLED) => &message["params"]["requestId"],
        Some(_) => tag(message),
    };
    let text = |id: &Value| id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    !named.is_null() && text(named) == text(&listen["id"])
}

/// What came of asking to hear of every kind of change.
#[derive(Clone)]
pub(super) struct Listening {
    pub is_taken_up: bool,
    pub reply: Reply,
}

/// Opens subscriptions to everything, to one kind and to nothing. They stay open while other checks run.
pub(super) async fn listen(cx: &Cx) -> Listening {
    let session = cx.session();
    let setup = async {
        let named = cx.probe("updates_resource").ok().and_then(|probe| probe.resource.as_deref());
        let uris: Vec<_> =
            named.or(cx.surface().resources.iter().find_map(|item| item["uri"].as_str())).into_iter().collect();
        let [tools, prompts, resources, _] = KINDS.map(|kind| kind.key);
        let open = |filter| session.request(LISTEN, json!({"notifications": filter}));
        let wide = open(json!({tools: true, prompts: true, resources: true, RESOURCES: uris})).send();
        let named_id = json!(format!("listen-{}", session.next_id()));
        let narrow = open(json!({tools: true, prompts: false})).id(named_id).send();
        let empty = open(json!({})).send();

        let is_taken_up = takes_up(cx, &wide).await;
        if is_taken_up {
            // The narrow ones show most faults, and may be answered last.
            tokio::join!(takes_up(cx, &narrow), takes_up(cx, &empty));
        }
        Listening { is_taken_up, reply: wide.reply_within(Duration::ZERO).await }
    };
    cx.once("subscriptions", setup).await
}

/// Waits for the first sign of a subscription, and tells whether it is anything but a refusal.
async fn takes_up(cx: &Cx, listen: &Pending) -> bool {
    let first_sign = |transcript: &Transcript| {
        let own = Subscription::all(transcript).find(|found| found.request.exchange.seq == listen.exchange.seq)?;
        let untagged = transcript.calls_of(ACKNOWLEDGED).find(|message| tag(message).is_null());
        let first = own.messages.first().copied().or(untagged);
        let is_over = listen.exchange.end().is_some() || transcript.closed.is_some();
        (first.is_some() || is_over).then(|| first.is_some_and(|message| !message.is_response()))
    };
    cx.session().wait(cx.target().limits.timeout, first_sign).await.unwrap_or(false)
}
