//! Waiting out a rate limit, so that other checks never report it as their own failure.

use std::time::Duration;

use super::Reply;

const TRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// The waits made for one request.
#[derive(Debug, Default)]
pub(super) struct Waits(u32);

impl Waits {
    /// How long to wait before trying again, if `reply` is a rate limit's refusal and tries are left.
    pub fn after(&mut self, reply: &Reply) -> Option<Duration> {
        self.0 += 1;
        let seconds = reply.header("retry-after").and_then(|seconds| seconds.parse().ok()).unwrap_or(1);
        (reply.is_throttled() && self.0 <= TRIES).then(|| Duration::from_secs(seconds).min(LONGEST_WAIT))
    }
}

impl Reply {
    /// Whether a rate limit turned the request away.
    pub fn is_throttled(&self) -> bool {
        self.status() == Some(429)
    }
}
