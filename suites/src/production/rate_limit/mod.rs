//! The limit on calls in each window: that it holds, where it starts, and what its refusal says.

mod burst;
pub mod caps;

use std::time::Instant;

use mcpgrill_core::config::policy::{RateLimit, RefusalForm};

use self::burst::{Burst, LONGEST_WAIT, Quota, Repeated, is_limit};
use super::calls::{allowed, session_of};
use super::{PROMISED, blocked_by, stated};
use crate::completion::completable;
use crate::prelude::*;

pub const CHECKS: &[Check] = &[LIMITED, NEAR, ERROR_DATA, WAIT_WORKS, TENANTS, COMPLETIONS];

const CALLS_PROMISED: Need = Need::Promise {
    stated: |target| target.policy.rate_limit.calls.is_some(),
    hint: "state how many calls a second are allowed: policy.rate_limit.calls = 20",
};
const OF_CALLS: Check = Check { clauses: PROMISED, needs: &[CALLS_PROMISED, Need::Alone], ..CHECK };
/// Allows for a wait that is rounded down, and for timers that differ.
const WAIT_MARGIN: Duration = Duration::from_millis(50);

/// One burst of calls, and what followed it.
#[derive(Clone)]
struct Trial {
    quota: Quota,
    burst: Burst,
    other_tenant: Verdict,
    after_wait: Verdict,
}

/// A burst costs a window, so it is made once for each kind of revision.
async fn trial(cx: &Cx) -> Result<Trial, Stop> {
    cx.once_per_run(&format!("burst, stateless: {}", cx.revision.is_stateless()), make_trial(cx)).await
}

async fn make_trial(cx: &Cx) -> Result<Trial, Stop> {
    let limits = &cx.target().policy.rate_limit;
    let quota = Quota::new(limits, *stated(&limits.calls)?, limits.burst)?;
    let probe = match &limits.call {
        Some(call) => allowed(cx, call)?.clone(),
        None => cx.ok_call().await?,
    };
    let neighbour = session_of(cx, TokenKind::OtherTenant).await;
    let calls = Repeated { session: cx.session(), method: "tools/call", params: &|| probe.params() };
    let mut burst = calls.burst(quota).await?;
    if burst.refusal.is_some() && burst.served < quota.least() {
        // Earlier checks may have used up part of the allowance.
        tokio::time::sleep(quota.refill()).await;
        burst = calls.burst(quota).await?;
    }
    let (other_tenant, after_wait) = match refusal(&burst) {
        Ok(refusal) => (spares(neighbour, &calls, quota).await, serves_after_wait(limits, &calls, refusal).await),
        Err(stop) => (Err(stop.clone()), Err(stop)),
    };
    let_recover(cx, quota).await;
    Ok(Trial { quota, burst, other_tenant, after_wait })
}

/// A limit on all requests would otherwise refuse the checks that follow.
async fn let_recover(cx: &Cx, quota: Quota) {
    if cx.session().noop().without_backoff().await.is_throttled() {
        tokio::time::sleep(quota.refill()).await;
    }
}

fn refusal(burst: &Burst) -> Result<&Reply, Stop> {
    burst.refusal.as_ref().ok_or_else(|| match burst.was_limited() {
        Ok(()) => Stop::not_applicable("the server slows calls down, and refuses none"),
        Err(Stop::Fail(_)) => blocked_by(LIMITED.id),
        Err(other) => other,
    })
}

/// Passes if the neighbour is served while the first tenant, who keeps on calling, is refused.
async fn spares(neighbour: Result<Session, Stop>, calls: &Repeated<'_>, quota: Quota) -> Verdict {
    let theirs = Repeated { session: &neighbour?, ..*calls };
    let (own, others) = tokio::join!(calls.at_once(quota.wave()), theirs.at_once(quota.wave().div_ceil(4)));
    let Some(refused) = others.iter().find(|reply| !reply.is_success()) else {
        let is_still_limited = own.iter().any(is_limit) || calls.burst(quota).await?.refusal.is_some();
        return if is_still_limited { Ok(()) } else { Err(Stop::untested("the first tenant's limit did not last")) };
    };
    let is_alike = own.iter().any(|reply| is_limit(reply) && reply.to_string() == refused.to_string());
    let is_throttled = refused.is_throttled() || (is_alike && theirs.control(quota).await.is_ok());
    if !is_throttled {
        return Err(Stop::untested(format!("the second tenant's call got {refused}")));
    }
    Err(Stop::fail("service for a tenant that made no burst", "the limit's refusal").showing(refused))
}

/// Asks for a fresh refusal, waits as long as it says, and calls again.
async fn serves_after_wait(limits: &RateLimit, calls: &Repeated<'_>, first: &Reply) -> Verdict {
    let call = async || calls.session.request(calls.method, (calls.params)()).without_backoff().await;
    let mut refusal = Some(call().await).filter(is_limit).unwrap_or_else(|| first.clone());
    // The heartbeat may take the first slot of a limit on all requests, so there is a second try.
    for is_last in [false, true] {
        let wait = refusal
            .named_wait(limits.wait_key.as_deref())
            .ok_or_else(|| Stop::not_applicable("the refusal names no wait"))?;
        if wait > LONGEST_WAIT {
            return Err(Stop::untested(
                "the refusal names a wait of over two minutes; set a shorter window for testing",
            ));
        }
        let refused_at = refusal.exchange.ended_at().unwrap_or_else(Instant::now);
        tokio::time::sleep_until((refused_at + wait + WAIT_MARGIN).into()).await;
        let reply = call().await;
        if !is_limit(&reply) {
            return reply.precondition().map(drop);
        }
        if is_last || !calls.session.noop().without_backoff().await.is_throttled() {
            return Err(
                Stop::fail("service after the wait that the refusal names", "another refusal").showing(&refusal)
            );
        }
        refusal = reply;
    }
    Ok(())
}

const LIMITED: Check = Check {
    id: "tools/rate-limited",
    title: "Tool calls are subject to a rate limit",
    clauses: &[must(V2024_11_05, "server/tools#security-considerations")],
    needs: &[Need::Capability("tools"), CALLS_PROMISED, Need::Alone],
    sends: "A burst of one call, up to eight times policy.rate_limit.calls.",
    passes: "429, any JSON-RPC error, isError, or answers that slow down to the limit.",
    fix: "Count calls for each tenant and tool, and refuse those over the limit.",
    run: run!(limited),
    ..CHECK
};

async fn limited(cx: &Cx) -> Verdict {
    trial(cx).await?.burst.was_limited()
}

const NEAR: Check = Check {
    id: "rate-limit/starts-near-limit",
    title: "The limit starts near its stated figure",
    sends: "The same burst, again after a rest if it was refused early.",
    passes: "At least 70% of the allowance is served, and no more than it and the windows that the burst touched allow.",
    fix: "Make the limiter's figures agree with policy.rate_limit; state a bucket's size as burst.",
    run: run!(near),
    ..OF_CALLS
};

async fn near(cx: &Cx) -> Verdict {
    let Trial { quota, burst, .. } = trial(cx).await?;
    let expected = format!("a first refusal after about {} calls", quota.at_once);
    let refusal = refusal(&burst)?;
    ensure(burst.served >= quota.least(), &expected, "a refusal after far fewer").showing(refusal)?;
    ensure(!burst.is_excessive, expected, "a refusal only after far more").showing(refusal)
}

const ERROR_DATA: Check = Check {
    id: "rate-limit/error-data",
    title: "The refusal says what quota remains and how long to wait",
    sends: "The same burst.",
    passes: "Both figures in error.data, or a wait in the form that policy.rate_limit.refusal declares.",
    fix: "Refuse with data such as {\"remaining\": 0, \"retry_after_seconds\": 1.5}.",
    run: run!(error_data),
    ..OF_CALLS
};

async fn error_data(cx: &Cx) -> Verdict {
    let (burst, limits) = (trial(cx).await?.burst, &cx.target().policy.rate_limit);
    let (reply, wait_key) = (refusal(&burst)?, limits.wait_key.as_deref());
    let (holds, expected) = match limits.refusal {
        RefusalForm::ErrorData => (
            reply.refusal().wait_in_data(wait_key).is_some()
                && reply.refusal().remaining_in_data(limits.remaining_key.as_deref()).is_some(),
            "the remaining quota and the seconds to wait in error.data",
        ),
        RefusalForm::RetryAfter => {
            (reply.status() == Some(429) && reply.wait_in_header().is_some(), "429 with Retry-After")
        }
        RefusalForm::IsError => {
            (reply.refusal().wait_in_result(wait_key).is_some(), "an isError result that names a wait")
        }
    };
    ensure(holds, expected, "a refusal without that").showing(reply)
}

const WAIT_WORKS: Check = Check {
    id: "rate-limit/wait-works",
    title: "Waiting as long as the refusal says is enough",
    sends: "One more call after the wait.",
    passes: "It is served.",
    fix: "Work the wait out from the limiter's own state, and round it up.",
    run: run!(wait_works),
    ..OF_CALLS
};

async fn wait_works(cx: &Cx) -> Verdict {
    trial(cx).await?.after_wait
}

const TENANTS: Check = Check {
    id: "rate-limit/tenants-separate",
    title: "One tenant's burst does not throttle another",
    transports: HTTP_OR_SSE,
    needs: &[
        Need::Promise {
            stated: |target| target.policy.rate_limit.calls.is_some() && target.policy.tenants.is_some(),
            hint: "if each tenant has its own limit, state policy.rate_limit.calls and policy.tenants",
        },
        Need::Alone,
    ],
    sends: "A few calls as the second tenant, while the first is being refused.",
    passes: "All are served.",
    fix: "Key the limiter by the token's tenant, in place of one counter for the process or the address.",
    run: run!(tenants),
    ..OF_CALLS
};

async fn tenants(cx: &Cx) -> Verdict {
    trial(cx).await?.other_tenant
}

const COMPLETIONS: Check = Check {
    id: "completion/rate-limited",
    title: "Completion requests are subject to a rate limit",
    clauses: &[must(V2024_11_05, "server/utilities/completion#security")],
    needs: &[
        Need::Capability("completions"),
        Need::Promise {
            stated: |target| target.policy.rate_limit.completions.is_some(),
            hint: "state how many completions a second are allowed: policy.rate_limit.completions = 20",
        },
        Need::Alone,
    ],
    sends: "A burst of completion/complete for a prompt's argument, up to eight times the stated limit.",
    passes: "Any refusal, or answers that slow down to the limit.",
    fix: "Count completion requests too: a client sends one for each key that is pressed.",
    run: run!(completions),
    ..CHECK
};

async fn completions(cx: &Cx) -> Verdict {
    let limits = &cx.target().policy.rate_limit;
    let quota = Quota::new(limits, *stated(&limits.completions)?, None)?;
    let params =
        completable(cx).next().ok_or_else(|| Stop::untested("no prompt or resource template has an argument"))?;
    let burst = async {
        let requests = Repeated { session: cx.session(), method: "completion/complete", params: &|| params.clone() };
        let burst = requests.burst(quota).await?;
        let_recover(cx, quota).await;
        burst.was_limited()
    };
    cx.once_per_run(&format!("completions, stateless: {}", cx.revision.is_stateless()), burst).await
}
