//! Bringing a change about, and hearing of it.

use mcpgrill_core::transcript::Seq;
use mcpgrill_protocol::meta::SUBSCRIPTION_ID;

use crate::prelude::*;

pub(crate) const UPDATED: &str = "notifications/resources/updated";

/// Something whose changes a server announces.
#[derive(Clone, Copy)]
pub(crate) enum Watched<'a> {
    List(Listing),
    Resource(&'a str),
}

/// A call that was made to change something.
pub(crate) struct Change {
    /// Where the transcript stood before it.
    pub mark: Seq,
    pub call: Reply,
    before: Vec<String>,
}

pub(crate) async fn list_changed_sent(cx: &Cx, listing: Listing) -> Verdict {
    announced(cx, Watched::List(listing), cx.probe(&format!("changes_{}", listing.capability))?).await
}

/// Asks to hear of changes, has `probe` make one, and waits for the notice.
pub(crate) async fn announced(cx: &Cx, watched: Watched<'_>, probe: &Probe) -> Verdict {
    let listen = watched.subscribe(cx).await?;
    let verdict = async { watched.expect_notice(cx, watched.change(cx, probe).await?).await }.await;
    match (listen, watched) {
        (Some(listen), _) => listen.cancel().await,
        (None, Watched::Resource(uri)) => {
            drop(cx.session().request("resources/unsubscribe", json!({"uri": uri})).await)
        }
        (None, Watched::List(_)) => {}
    }
    verdict
}

impl Watched<'_> {
    /// Gives the listen request, in a revision that has one.
    async fn subscribe(self, cx: &Cx) -> Result<Option<Pending>, Stop> {
        if cx.revision.is_stateless() {
            return self.listen(cx).await.map(Some);
        } else if let Self::Resource(uri) = self {
            cx.session().request("resources/subscribe", json!({"uri": uri})).await.precondition()?;
        }
        Ok(None)
    }

    async fn listen(self, cx: &Cx) -> Result<Pending, Stop> {
        let (kind, wanted) = match self {
            Self::List(listing) => (format!("{}ListChanged", listing.capability), json!(true)),
            Self::Resource(uri) => ("resourceSubscriptions".to_owned(), json!([uri])),
        };
        let mark = cx.session().mark();
        let listen = cx.session().request("subscriptions/listen", json!({"notifications": {&kind: wanted}})).send();
        let is_first_word = |message: &Message| {
            let tag = &message["params"]["_meta"][SUBSCRIPTION_ID];
            let is_ack = message.method() == Some("notifications/subscriptions/acknowledged");
            (is_ack && (tag == listen.id() || tag.is_null())) || message["id"] == *listen.id()
        };
        let first = cx.session().message_after(mark, cx.target().limits.timeout, is_first_word).await;
        if first.is_some_and(|first| first["params"]["notifications"][&kind] == wanted) {
            return Ok(listen);
        }
        listen.cancel().await;
        Err(Stop::untested(format!("subscriptions/listen did not acknowledge {kind}")))
    }

    pub async fn change(self, cx: &Cx, probe: &Probe) -> Result<Change, Stop> {
        let before = self.state(cx).await;
        let mark = cx.session().mark();
        let call = cx.session().call_tool(probe).await;
        call.precondition()?;
        Ok(Change { mark, call, before })
    }

    /// Silence about a change means nothing unless there was one.
    pub async fn confirm(self, cx: &Cx, change: &Change) -> Verdict {
        let is_changed = self.state(cx).await != change.before;
        if is_changed {
            Ok(())
        } else {
            Err(Stop::untested("the probe changed nothing; name one that does at each call"))
        }
    }

    async fn state(self, cx: &Cx) -> Vec<String> {
        let mut state: Vec<_> = match self {
            Self::List(listing) => cx.session().list(listing).await.items().map(Value::to_string).collect(),
            Self::Resource(uri) => {
                vec![cx.session().read_resource(uri).await.result()["contents"].to_string()]
            }
        };
        state.sort();
        state
    }

    fn notice(self) -> String {
        match self {
            Self::List(listing) => format!("notifications/{}/list_changed", listing.capability),
            Self::Resource(_) => UPDATED.to_owned(),
        }
    }

    /// A notice about a resource may name a part of it.
    pub fn is_told_by(self, message: &Message) -> bool {
        let names = |uri| message["params"]["uri"].as_str().is_some_and(|told| told.starts_with(uri));
        message.method() == Some(&self.notice()) && if let Self::Resource(uri) = self { names(uri) } else { true }
    }

    async fn expect_notice(self, cx: &Cx, change: Change) -> Verdict {
        let limits = cx.target().limits;
        let notice_within = |timeout| cx.session().message_after(change.mark, timeout, |sent| self.is_told_by(sent));
        if notice_within(limits.grace).await.is_some() {
            return Ok(());
        }
        self.confirm(cx, &change).await?;
        can_be_told(cx)?;
        ensure(notice_within(limits.timeout).await.is_some(), self.notice(), "none came after the change")
            .showing(&change.call)
    }
}

/// After a handshake, Streamable HTTP carries notices on a GET stream, which a server need not offer.
pub(crate) fn can_be_told(cx: &Cx) -> Verdict {
    let has_stream = cx.session().read(|transcript| {
        let mut streams = transcript.exchanges.iter().filter(|sent| sent.uses(&Method::GET));
        streams.any(|stream| !stream.is_refused() && stream.end().is_none())
    });
    let needs_stream = cx.transport == Transport::Http && !cx.revision.is_stateless();
    if has_stream || !needs_stream {
        Ok(())
    } else {
        Err(Stop::untested("the server keeps no GET stream open for notices"))
    }
}
