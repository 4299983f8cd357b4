//! How the server copes when a service that it depends on fails or hangs.

use mcpgrill_core::fixtures::{Condition, Downstream};

use super::auth::gate;
use super::calls::{allowed, until};
use super::disclosure::reveals_nothing;
use super::{PROMISED, blocked_by, stated};
use crate::prelude::*;

pub const CHECKS: &[Check] = &[NO_PASSTHROUGH, FAILURE, RETRIES, RECOVERS, HANG];

pub(super) const DOWNSTREAM_PROMISED: Need = Need::Promise {
    stated: |target| target.policy.downstream.is_some(),
    hint: "point the server at {downstream} and name a call that uses it: policy.downstream.call = { tool = \"…\" }",
};
const IN_OUTAGE: Check = Check { clauses: PROMISED, needs: &[DOWNSTREAM_PROMISED, Need::Alone], ..CHECK };
const USUAL_ATTEMPTS: usize = 5;

/// The stand-in, which is well again when this is dropped, and the call that uses it.
struct Service<'a> {
    cx: &'a Cx,
    stand_in: &'a Downstream,
    call: &'a Probe,
    within: Duration,
    recovers_within: Duration,
}

/// What one call got while the service was in trouble, and what followed.
#[derive(Clone)]
struct Outage {
    reply: Reply,
    attempts: usize,
    afterwards: Reply,
}

impl<'a> Service<'a> {
    /// Shows first that the call works, and goes through the stand-in.
    async fn working(cx: &'a Cx) -> Result<Self, Stop> {
        let (promise, timeout) = (stated(&cx.target().policy.downstream)?, cx.target().limits.timeout);
        let stand_in = cx.server().fixtures().downstream();
        let service = Self {
            cx,
            stand_in: stated(&stand_in)?,
            call: allowed(cx, &promise.call)?,
            within: promise.within.unwrap_or(timeout),
            recovers_within: promise.recovers_within.unwrap_or(timeout),
        };
        let before = service.stand_in.received();
        service.call_until_served().await.precondition()?;
        if service.stand_in.received() == before {
            return Err(Stop::untested(
                "policy.downstream.call sent nothing to {downstream}; put {unique} in it if it is cached",
            ));
        }
        Ok(service)
    }

    async fn call_until_served(&self) -> Reply {
        until(self.recovers_within, async || self.cx.session().call_tool(self.call).await, Reply::is_success).await
    }

    async fn suffer(&self, condition: Condition) -> Result<Outage, Stop> {
        let (session, before) = (self.cx.session(), self.stand_in.received());
        self.stand_in.set(condition);
        let pending = session.call_tool(self.call).within(self.within).send();
        let reply = pending.reply().await;
        if reply.is_silent() {
            pending.cancel().await;
        }
        // Retries that go on after the answer count too.
        tokio::time::sleep(session.target().limits.grace).await;
        let attempts = self.stand_in.received() - before;
        self.stand_in.set(Condition::Well);
        if attempts == 0 {
            return Err(Stop::untested(format!("the call got {reply} without asking {{downstream}}")));
        }
        Ok(Outage { reply, attempts, afterwards: self.call_until_served().await })
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        self.stand_in.set(Condition::Well);
    }
}

async fn outage(cx: &Cx, condition: Condition) -> Result<Outage, Stop> {
    cx.once(&format!("{condition:?} downstream"), async { Service::working(cx).await?.suffer(condition).await }).await
}

async fn reported_as_tool_error(cx: &Cx, reply: &Reply) -> Verdict {
    ensure(reply.is_tool_error(), "a result with isError, in time", reply.to_string()).showing(reply)?;
    reveals_nothing(cx, reply).await
}

const NO_PASSTHROUGH: Check = Check {
    id: "auth/no-token-passthrough",
    title: "The caller's token is never passed on",
    clauses: &[must(V2025_06_18, "basic/authorization/security-considerations#access-token-privilege-restriction")],
    needs: &[DOWNSTREAM_PROMISED],
    sends: "policy.downstream.call.",
    passes: "The token is in no URL, header or body that reaches {downstream}.",
    fix: "Call the service with the server's own credentials, or exchange the token for one that is meant for it.",
    run: run!(no_passthrough),
    ..STREAMABLE
};

async fn no_passthrough(cx: &Cx) -> Verdict {
    let token = cx.token(TokenKind::Valid).await;
    let token = token.map_err(|_| match gate::has_credentials(cx.target()) {
        true => Stop::not_applicable("callers present no bearer token"),
        false => gate::open(),
    })?;
    let is_passed_on = Service::working(cx).await?.stand_in.has_seen(&token);
    ensure(!is_passed_on, "no request to {downstream} with the caller's token", "one that holds it")
}

const FAILURE: Check = Check {
    id: "downstream/failure-as-iserror",
    title: "A failing service becomes an isError result in time",
    sends: "policy.downstream.call while {downstream} answers 503.",
    passes: "isError within policy.downstream.within, with no stack trace or secret.",
    fix: "Catch the client's error in the tool, and return a sentence that says to try later.",
    run: run!(failure),
    ..IN_OUTAGE
};

async fn failure(cx: &Cx) -> Verdict {
    reported_as_tool_error(cx, &outage(cx, Condition::Failing).await?.reply).await
}

const RETRIES: Check = Check {
    id: "downstream/retries-bounded",
    title: "One call asks a failing service only a few times",
    sends: "policy.downstream.call while {downstream} answers 503.",
    passes: "No more requests than policy.downstream.max_attempts, which is 5 unless stated.",
    fix: "Cap the retries, and do not retry in more than one layer.",
    run: run!(retries),
    ..IN_OUTAGE
};

async fn retries(cx: &Cx) -> Verdict {
    let most = stated(&cx.target().policy.downstream)?.max_attempts.map_or(USUAL_ATTEMPTS, |most| most.get() as usize);
    let Outage { reply, attempts, .. } = outage(cx, Condition::Failing).await?;
    ensure(attempts <= most, format!("at most {most} requests to {{downstream}}"), "more").showing(&reply)
}

const RECOVERS: Check = Check {
    id: "downstream/recovers",
    title: "The call works again once the service does",
    sends: "policy.downstream.call, repeated after {downstream} has failed and after it has hung.",
    passes: "A success within policy.downstream.recovers_within.",
    fix: "Let the circuit breaker try again, and give connections back to the pool when a request fails.",
    run: run!(recovers),
    ..IN_OUTAGE
};

async fn recovers(cx: &Cx) -> Verdict {
    for condition in [Condition::Failing, Condition::Hanging] {
        let reply = outage(cx, condition).await?.afterwards;
        reply.expect(reply.is_success(), "a success once the service is well again")?;
    }
    Ok(())
}

const HANG: Check = Check {
    id: "downstream/hang-times-out",
    title: "A hanging service becomes an isError result in time",
    sends: "policy.downstream.call while {downstream} takes requests and never answers.",
    passes: "isError within policy.downstream.within, with no stack trace or secret.",
    fix: "Give the HTTP client a time-out; many have none by default.",
    run: run!(hang),
    ..IN_OUTAGE
};

async fn hang(cx: &Cx) -> Verdict {
    if outage(cx, Condition::Failing).await.is_ok_and(|earlier| !earlier.afterwards.is_success()) {
        return Err(blocked_by(RECOVERS.id));
    }
    reported_as_tool_error(cx, &outage(cx, Condition::Hanging).await?.reply).await
}
