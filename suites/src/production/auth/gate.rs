//! The request on which credentials are tried, and how the server guards it.

use mcpgrill_core::config::auth::TokenSource;
use mcpgrill_core::config::names_a_secret;
pub use mcpgrill_core::oauth::Challenge;
use mcpgrill_core::oauth::is_signed_in;
use mcpgrill_core::session::{Credential, NotOpened};
use mcpgrill_core::target::Target;
use mcpgrill_protocol::headers;

use super::documents;
use crate::prelude::*;
use crate::production::blocked_by;
use crate::production::calls::heard;

pub const AUTHORIZATION: &str = "authorization";
const NAME_A_CALL: &str = "name a call that needs a token: probes.protected = { tool = \"…\" }";

/// A request that the usual credentials get served.
#[derive(Debug, Clone)]
pub struct Guarded {
    method: &'static str,
    params: Value,
}

/// What the guarded request got without credentials, and with made-up ones.
#[derive(Debug, Clone)]
pub struct Gate {
    pub request: Guarded,
    pub anonymous: Reply,
    pub forged: Reply,
}

pub fn is_served(reply: &Reply) -> bool {
    reply.is_success() && !reply.exchange.is_refused()
}

/// Makes `token` a call's only credential.
pub async fn bearing(cx: &Cx, token: &str) -> impl Fn(Call) -> Call + use<> {
    let (strip, value) = (anonymously(cx).await, format!("Bearer {token}"));
    move |call| strip(call).header(AUTHORIZATION, &value)
}

/// Takes every credential off a call.
pub async fn anonymously(cx: &Cx) -> impl Fn(Call) -> Call + use<> {
    let others = other_credentials(cx).await;
    move |call| others.iter().fold(without_token(call), |call, name| call.without_header(name))
}

fn without_token(call: Call) -> Call {
    call.without_header(AUTHORIZATION).broken()
}

/// The target's headers that can stand in for a token. Those of a gateway that is needed beside it must stay, or else
/// every bad token would be refused for want of them.
async fn other_credentials(cx: &Cx) -> Vec<String> {
    let headers = cx.target().headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case(AUTHORIZATION));
    if cx.token(TokenKind::Valid).await.is_err() {
        return headers.map(|(name, _)| name.clone()).collect();
    }
    let is_key =
        |(name, value): &(&String, &String)| names_a_secret(name) || cx.target().scrubber.text(value) != **value;
    let keys: Vec<_> = headers.filter(is_key).map(|(name, _)| name.clone()).collect();
    let is_enough = async {
        let Ok(request) = Guarded::choose(cx).await else { return false };
        request.attempt(cx, without_token).await.is_ok_and(|reply| is_served(&reply))
    };
    if !keys.is_empty() && cx.once("served without the token", is_enough).await { keys } else { Vec::new() }
}

pub fn made_up_token() -> String {
    marker::new() + &marker::new()
}

impl Guarded {
    pub fn call(probe: &Probe) -> Self {
        Self { method: "tools/call", params: probe.params() }
    }

    /// The most telling request that works: the call named as protected, any good call, a list, or the no-op.
    async fn choose(cx: &Cx) -> Result<Self, Stop> {
        if cx.target().probes.contains_key("protected") {
            return cx.probe("protected").map(Self::call);
        }
        let listing = cx.surface().listings().next();
        let noop = cx.revision.noop_method();
        let plain = Self { method: listing.map_or(noop, |listing| listing.method), params: json!({}) };
        Ok(cx.ok_call().await.map_or(plain, |probe| Self::call(&probe)))
    }

    pub fn is_tool_call(&self) -> bool {
        self.method == "tools/call"
    }

    pub fn on(&self, session: &Session) -> Call {
        session.request(self.method, self.params.clone())
    }

    /// Makes the request as a new client whose every message `dress` changes. A refused handshake is the reply.
    pub async fn attempt(&self, cx: &Cx, dress: impl Fn(Call) -> Call) -> Result<Reply, Stop> {
        let session = cx.connect(&cx.options()).await?;
        if !cx.revision.is_stateless() {
            let greeting = dress(session.initialize(cx.revision.as_str())).await;
            if !is_served(&greeting) {
                return Ok(greeting);
            }
            session.adopt(greeting)?;
            dress(session.notify("notifications/initialized", Value::Null)).send().head().await;
        }
        let reply = dress(self.on(&session)).await;
        if session.session_id().is_some() {
            // Only whoever opened the session may be able to end it.
            dress(session.http(Method::DELETE)).send().head().await;
            session.set_header(headers::SESSION_ID, None);
        }
        Ok(reply)
    }

    /// HTTP+SSE shows its credentials when it opens its stream, before there is any message to change.
    async fn attempt_over_sse(&self, cx: &Cx, credential: Credential) -> Result<Reply, Stop> {
        match cx.open(&cx.options().credential(credential)).await {
            Ok(session) => Ok(self.on(&session).broken().await),
            Err(NotOpened::Refused(reply)) => Ok(*reply),
            Err(other) => Err(other.into()),
        }
    }
}

impl Gate {
    /// Of a server that was given credentials. One that serves without any is open, and its checks do not apply.
    pub async fn of(cx: &Cx) -> Result<Self, Stop> {
        match (has_credentials(cx.target()), cx.target().probes.contains_key("protected")) {
            _ if is_locked_out(cx) => cx.once("gate", Self::try_out(cx)).await,
            (true, _) => cx.once("gate", Self::try_out(cx)).await,
            (false, true) => Err(Stop::untested(TokenKind::Valid.hint())),
            (false, false) => Err(open()),
        }
    }

    async fn try_out(cx: &Cx) -> Result<Self, Stop> {
        let (request, made_up) = (Guarded::choose(cx).await?, made_up_token());
        if !is_locked_out(cx) {
            request.on(cx.session()).await.precondition()?;
        }
        let (anonymous, forged) = if cx.transport == Transport::Sse {
            let anonymous = request.attempt_over_sse(cx, Credential::None).await?;
            (anonymous, request.attempt_over_sse(cx, Credential::Bearer(made_up)).await?)
        } else {
            let anonymous = request.attempt(cx, anonymously(cx).await).await?;
            (anonymous, request.attempt(cx, bearing(cx, &made_up).await).await?)
        };
        heard(&anonymous).and(heard(&forged))?;
        Ok(Self { request, anonymous, forged })
    }

    /// Of a server that guards the request, or that the target file says does.
    pub async fn closed(cx: &Cx) -> Result<Self, Stop> {
        if cx.revision < V2025_03_26 {
            return Err(Stop::not_applicable("this revision says nothing of authorization"));
        }
        let gate = Self::of(cx).await?;
        if !is_served(&gate.anonymous) || !is_served(&gate.forged) || gate.is_meant_to_guard(cx) {
            return Ok(gate);
        }
        Err(if states_tokens(cx.target()) { Stop::untested(NAME_A_CALL) } else { open() })
    }

    /// Of a closed server that takes OAuth tokens. API keys and other schemes break none of their rules.
    pub async fn oauth(cx: &Cx) -> Result<Self, Stop> {
        let gate = Self::closed(cx).await?;
        if takes_oauth_tokens(cx.target()) || gate.has_metadata(cx).await { Ok(gate) } else { Err(not_oauth()) }
    }

    /// Of a server that tells its clients that it uses OAuth.
    pub async fn advertised(cx: &Cx) -> Result<Self, Stop> {
        let gate = Self::oauth(cx).await?;
        if gate.advertises(cx).await { Ok(gate) } else { Err(not_oauth()) }
    }

    /// Of an OAuth server that looks at tokens at all, so that its answer to one of them means something.
    pub async fn verifying(cx: &Cx) -> Result<Self, Stop> {
        let gate = Self::oauth(cx).await?;
        if is_served(&gate.forged) {
            return Err(blocked_by("auth/invalid-token-401"));
        }
        cx.once("served for the token alone", gate.takes_the_token(cx)).await.map(|()| gate)
    }

    /// Where a key in a header is all that counts, a bad token's refusal proves nothing.
    async fn takes_the_token(&self, cx: &Cx) -> Verdict {
        let Ok(valid) = cx.token(TokenKind::Valid).await else { return Ok(()) };
        if other_credentials(cx).await.is_empty()
            || is_served(&self.request.attempt(cx, bearing(cx, &valid).await).await?)
        {
            return Ok(());
        }
        Err(Stop::untested(
            "the valid token is served only beside a key in the headers, which is served without it too",
        ))
    }

    /// Some requests may be public, so one that is served to all is a fault only if the target file says otherwise.
    pub fn is_meant_to_guard(&self, cx: &Cx) -> bool {
        let looks_at_nothing = self.request.is_tool_call() && is_served(&self.forged);
        cx.target().probes.contains_key("protected") || (states_tokens(cx.target()) && looks_at_nothing)
    }

    /// Passes if a caller with no credentials was turned away, which further checks of such callers build on.
    pub fn refuses_strangers(&self, cx: &Cx) -> Verdict {
        match (is_served(&self.anonymous), self.is_meant_to_guard(cx)) {
            (false, _) => Ok(()),
            (true, true) => Err(blocked_by("auth/missing-token-401")),
            (true, false) => Err(Stop::untested(NAME_A_CALL)),
        }
    }

    pub async fn advertises(&self, cx: &Cx) -> bool {
        (self.challenge().is_some() && takes_oauth_tokens(cx.target())) || self.has_metadata(cx).await
    }

    async fn has_metadata(&self, cx: &Cx) -> bool {
        self.metadata_url().is_some()
            || documents::well_known_resource(cx).await.is_some()
            || documents::authorization_server(cx).await.is_ok_and(|reply| documents::is_metadata(&reply))
    }

    /// The 401 that a client without a good token meets.
    pub fn unauthorized(&self) -> Result<&Reply, Stop> {
        let found = [&self.anonymous, &self.forged].into_iter().find(|reply| reply.status() == Some(401));
        found.ok_or_else(|| blocked_by("auth/missing-token-401"))
    }

    pub fn challenge(&self) -> Option<Challenge> {
        Challenge::of(self.unauthorized().ok()?)
    }

    pub fn metadata_url(&self) -> Option<String> {
        self.challenge()?.get("resource_metadata").map(str::to_owned)
    }
}

/// The server wants a token and there is none, so no session could be opened.
fn is_locked_out(cx: &Cx) -> bool {
    cx.session().greeting().is_none()
}

pub fn has_credentials(target: &Target) -> bool {
    let has_login = target.url.as_ref().and_then(|url| url.split('/').nth(2)).is_some_and(|host| host.contains('@'));
    states_tokens(target) || !target.headers.is_empty() || has_login
}

fn states_tokens(target: &Target) -> bool {
    target.uses_issuer() || !target.auth.tokens.is_empty() || is_signed_in(target)
}

/// Valid tokens may as well be API keys; the other kinds exist only in OAuth.
fn takes_oauth_tokens(target: &Target) -> bool {
    use TokenKind::{OtherTenant, OtherUser, Throwaway, Valid};
    target.uses_issuer()
        || is_signed_in(target)
        || target.auth.tokens.values().any(|source| matches!(source, TokenSource::Client(_)))
        || target.auth.tokens.keys().any(|kind| !matches!(kind, Valid | OtherUser | OtherTenant | Throwaway))
}

pub fn open() -> Stop {
    Stop::not_applicable("the server is open, and authorization is optional")
}

fn not_oauth() -> Stop {
    Stop::not_applicable("the server's own scheme is not OAuth")
}
