//! A bounded burst of one request, and what it shows of a limit.

use std::num::NonZeroU32;
use std::time::Instant;

use mcpgrill_core::config::policy::RateLimit;

use crate::prelude::*;

/// No burst is longer than this, whatever the target file says.
const MOST_REQUESTS: u32 = 3000;
const MOST_AT_ONCE: u32 = 16;
/// A burst goes on to this many times the allowance, to tell a loose limit from none.
const OVERSHOOT: u32 = 8;
/// How far a limit may lie from its stated figure.
pub const TOLERANCE: f64 = 0.3;
pub const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A stated limit.
#[derive(Debug, Clone, Copy)]
pub struct Quota {
    pub each_window: u32,
    pub at_once: u32,
    pub window: Duration,
}

#[derive(Debug, Clone)]
pub struct Burst {
    pub served: u32,
    /// The last refusal of the wave that met the limit.
    pub refusal: Option<Reply>,
    /// More was served than the quota allows in the time that it took.
    pub is_excessive: bool,
    /// A wave took far longer than its requests would have one after another.
    pub was_slowed: bool,
}

/// A request to repeat.
pub struct Repeated<'a> {
    pub session: &'a Session,
    pub method: &'static str,
    pub params: &'a dyn Fn() -> Value,
}

impl Quota {
    pub fn new(limits: &RateLimit, each_window: NonZeroU32, at_once: Option<NonZeroU32>) -> Result<Self, Stop> {
        let window = limits.per.unwrap_or(Duration::from_secs(1));
        let quota = Self { each_window: each_window.get(), at_once: at_once.unwrap_or(each_window).get(), window };
        if quota.at_once > MOST_REQUESTS / 3 || window > LONGEST_WAIT || window.is_zero() {
            let (requests, seconds) = (MOST_REQUESTS / 3, LONGEST_WAIT.as_secs());
            return Err(Stop::untested(format!(
                "set a limit for testing of up to {requests} calls in up to {seconds}s"
            )));
        }
        Ok(quota)
    }

    /// How long an exhausted allowance takes to come back whole.
    pub fn refill(&self) -> Duration {
        self.window.mul_f64((f64::from(self.at_once) / f64::from(self.each_window)).max(1.0)).min(LONGEST_WAIT)
    }

    pub fn wave(&self) -> u32 {
        self.at_once.min(MOST_AT_ONCE)
    }

    pub fn least(&self) -> u32 {
        (f64::from(self.at_once) * (1.0 - TOLERANCE)) as u32
    }

    /// A fixed window may turn over just after the burst begins, hence the one more.
    fn most_within(&self, elapsed: Duration) -> f64 {
        let windows = 1.0 + elapsed.div_duration_f64(self.window);
        (f64::from(self.at_once) + windows * f64::from(self.each_window)) * (1.0 + TOLERANCE)
    }
}

impl Repeated<'_> {
    pub async fn at_once(&self, count: u32) -> Vec<Reply> {
        let send = |_| self.session.request(self.method, (self.params)()).without_backoff().into_future();
        join_all((0..count).map(send)).await
    }

    /// Shows that the request works, and how long it takes. An allowance that others used up is waited for.
    pub async fn control(&self, quota: Quota) -> Result<Duration, Stop> {
        let timed = async || {
            let start = Instant::now();
            (self.session.request(self.method, (self.params)()).without_backoff().await, start.elapsed())
        };
        let (mut reply, mut took) = timed().await;
        if reply.is_refusal() {
            tokio::time::sleep(quota.refill()).await;
            (reply, took) = timed().await;
        }
        reply.precondition().map(|_| took)
    }

    /// Sends waves until one meets a refusal, or the burst is as long as it may be.
    pub async fn burst(&self, quota: Quota) -> Result<Burst, Stop> {
        let (alone, start) = (self.control(quota).await?, Instant::now());
        let deadline = 3 * self.session.target().limits.timeout;
        let mut burst = Burst { served: 1, refusal: None, is_excessive: false, was_slowed: false };
        let longest = (quota.at_once * OVERSHOOT).min(MOST_REQUESTS - MOST_AT_ONCE);
        while burst.refusal.is_none() && burst.served < longest && start.elapsed() < deadline {
            let began = Instant::now();
            let (served, mut others): (Vec<_>, Vec<_>) =
                self.at_once(quota.wave()).await.into_iter().partition(Reply::is_success);
            burst.was_slowed |=
                began.elapsed() > (3 * quota.wave() * alone).max(quota.window / 2 * quota.wave() / quota.each_window);
            burst.served += served.len() as u32;
            if let Some(odd) = others.iter().find(|reply| !is_limit(reply)) {
                return Err(Stop::untested(format!("a request of the burst got {odd}")));
            }
            burst.refusal = others.pop();
        }
        burst.is_excessive = f64::from(burst.served) > quota.most_within(start.elapsed());
        Ok(burst)
    }
}

/// The same request has just been served, so any refusal but a crash is the limit's.
pub fn is_limit(reply: &Reply) -> bool {
    reply.is_throttled() || (reply.is_refusal() && reply.status() != Some(500))
}

impl Burst {
    /// Passes if the server refused or slowed the burst.
    pub fn was_limited(&self) -> Verdict {
        match (&self.refusal, self.is_excessive, self.was_slowed) {
            (Some(_), ..) | (None, false, true) => Ok(()),
            (None, true, _) => {
                Err(Stop::fail("a refusal or a delay past the stated limit", "every request was served"))
            }
            (None, false, false) => {
                Err(Stop::untested("the server is too slow to reach the limit; set a lower one for testing"))
            }
        }
    }
}
