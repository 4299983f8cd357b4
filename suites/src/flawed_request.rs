//! Requests with a flaw in their `_meta`, which several checks judge from different sides.

use crate::prelude::*;

pub(crate) const UNKNOWN_VERSION: &str = "1999-01-01";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Flawed {
    UnknownVersion,
    NoVersion,
    NoCapabilities,
}

impl Flawed {
    pub(crate) fn code(self) -> i64 {
        match self {
            Self::UnknownVersion => UNSUPPORTED_VERSION,
            Self::NoVersion | Self::NoCapabilities => INVALID_PARAMS,
        }
    }

    /// Whether `reply` is the error that the flaw calls for.
    pub(crate) fn is_due(self, reply: &Reply) -> bool {
        // On HTTP a missing version also differs from its header.
        let is_mismatch = matches!(self, Self::NoVersion) && reply.status().is_some();
        reply.error_code().is_some_and(|code| code == self.code() || (is_mismatch && code == HEADER_MISMATCH))
    }

    /// What it gets on the shared connection.
    pub(crate) async fn after_sound_requests(self, cx: &Cx) -> Reply {
        cx.once(&format!("{self:?} after sound requests"), self.send(cx, cx.session())).await
    }

    /// What it gets when no earlier request can be to blame. Only a wrong answer costs a new connection.
    pub(crate) async fn without_context(self, cx: &Cx) -> Result<Reply, Stop> {
        let reply = self.after_sound_requests(cx).await;
        if self.is_due(&reply) {
            return Ok(reply);
        }
        let afresh = async { Ok(self.send(cx, &cx.connect(&cx.options()).await?).await) };
        cx.once(&format!("{self:?} on a new connection"), afresh).await
    }

    async fn send(self, cx: &Cx, session: &Session) -> Reply {
        let request = plain_request(cx, session).broken();
        match self {
            Self::UnknownVersion => request.meta(meta::PROTOCOL_VERSION, json!(UNKNOWN_VERSION)).await,
            Self::NoVersion => request.without_meta(meta::PROTOCOL_VERSION).await,
            Self::NoCapabilities => request.without_meta(meta::CLIENT_CAPABILITIES).await,
        }
    }
}

/// A request that the server serves in any state: the first page of a declared list, where there is one.
pub(crate) fn plain_request(cx: &Cx, session: &Session) -> Call {
    cx.surface().listings().next().map_or_else(|| session.noop(), |listing| session.request(listing.method, json!({})))
}
