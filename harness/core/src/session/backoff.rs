//! Waiting out a rate limit, so that no check reports it as its own failure.

use std::time::Duration;

use super::Reply;

pub(super) const SPENT: &str =
    "the server's rate limit or quota refused requests for longer than 10 s; raise it for the test";

const TRIES: u32 = 5;
/// The first wait where the server names none. Each further one is twice as long.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// All waits for one request together. A longer limit leaves the check untested.
const LONGEST_TOTAL: Duration = Duration::from_secs(10);
const SHORTEST_WAIT: Duration = Duration::from_millis(20);

/// The waits made for one request.
#[derive(Debug, Default)]
pub(super) struct Waits {
    count: u32,
    total: Duration,
}

impl Waits {
    /// How long to wait before trying again, if `reply` is a rate limit's refusal and waiting is still worth it.
    pub fn after(&mut self, reply: &Reply) -> Option<Duration> {
        if self.count >= TRIES || !reply.is_throttled() {
            return None;
        }
        let wait = reply.named_wait(None).unwrap_or(FIRST_WAIT * (1 << self.count)).max(SHORTEST_WAIT);
        self.count += 1;
        self.total = self.total.saturating_add(wait);
        (self.total <= LONGEST_TOTAL).then_some(wait)
    }
}

impl Reply {
    /// Whether a rate limit turned the request away.
    pub fn is_throttled(&self) -> bool {
        self.status() == Some(429) || (self.is_refusal() && self.refusal().is_rate_limit())
    }

    /// The wait that a rate limit's refusal names anywhere, under `key` or a common spelling.
    pub fn named_wait(&self, key: Option<&str>) -> Option<Duration> {
        self.refusal().wait_in_data(key).or(self.wait_in_header()).or(self.refusal().wait_in_result(key))
    }

    /// The wait that `Retry-After` names, as seconds or as a date.
    pub fn wait_in_header(&self) -> Option<Duration> {
        retry_after(self.header("retry-after")?)
    }
}

/// The wait in a value of `Retry-After`.
pub fn retry_after(header: &str) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64().max(0.0))
    };
    Duration::try_from_secs_f64(header.parse().ok().or_else(until_date)?).ok()
}
