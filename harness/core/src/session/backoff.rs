//! Recognising a rate limit and waiting it out, so that other checks never report it as their own failure.

use std::time::Duration;

use serde_json::Value;

use super::Reply;

const TRIES: u32 = 5;
/// The first wait where the server names none. Each further one is twice as long.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// All waits for one request together. A longer limit leaves the check untested.
const PATIENCE: Duration = Duration::from_secs(10);
const SHORTEST_WAIT: Duration = Duration::from_millis(20);
/// A refusal says so at its start; further on may be an echo of the input.
const TELLING_BYTES: usize = 160;

const PHRASES: &[&str] =
    &["rate limit", "rate-limit", "rate_limit exceeded", "rate_limited", "too many requests", "throttled"];
/// Members are compared in lower case, without `_` and `-`.
const WAIT_KEYS: &[&str] = &["retryafter", "retryin", "retrydelay", "resetafter", "resetin", "wait", "waittime"];
const REMAINING_KEYS: &[&str] =
    &["remaining", "remainingquota", "quotaremaining", "remainingcalls", "remainingrequests", "ratelimitremaining"];
/// What may follow a wait's name or figure, and how many make a second.
const UNITS: &[(&str, f64)] = &[
    ("", 1.0),
    ("s", 1.0),
    ("sec", 1.0),
    ("secs", 1.0),
    ("second", 1.0),
    ("seconds", 1.0),
    ("ms", 1000.0),
    ("millis", 1000.0),
    ("milliseconds", 1000.0),
];

/// The waits made for one request.
#[derive(Debug, Default)]
pub(super) struct Waits {
    count: u32,
    total: Duration,
}

impl Waits {
    /// How long to wait before trying again, if `reply` is a rate limit's refusal and there is patience left.
    pub fn after(&mut self, reply: &Reply) -> Option<Duration> {
        if self.count >= TRIES || !reply.is_throttled() {
            return None;
        }
        let named = reply.wait_in_data(None).or(reply.wait_in_header()).or(reply.wait_in_result(None));
        let wait = named.unwrap_or(FIRST_WAIT * (1 << self.count)).max(SHORTEST_WAIT);
        self.count += 1;
        self.total = self.total.saturating_add(wait);
        (self.total <= PATIENCE).then_some(wait)
    }
}

impl Reply {
    /// Whether a rate limit turned the request away: 429, or a refusal that says so or whose data names a wait.
    pub fn is_throttled(&self) -> bool {
        let says_so = || Self::names_a_rate_limit(self.refusal_words());
        let names_quota = || self.wait_in_data(None).is_some() && self.remaining_in_data(None).is_some();
        self.status() == Some(429)
            || (self.is_refusal() && (self.error_code() == Some(429) || says_so() || names_quota()))
    }

    /// Whether the words of a refusal say that a rate limit is its cause.
    pub fn names_a_rate_limit(words: &str) -> bool {
        let start = words[..words.floor_char_boundary(TELLING_BYTES)].to_ascii_lowercase();
        PHRASES.iter().any(|phrase| start.contains(phrase))
    }

    /// The wait that `error.data` names, under `key` or a common spelling.
    pub fn wait_in_data(&self, key: Option<&str>) -> Option<Duration> {
        wait_in(&self.error()["data"], key)
    }

    /// The quota that `error.data` says is left, under `key` or a common spelling.
    pub fn remaining_in_data(&self, key: Option<&str>) -> Option<f64> {
        find_member(&self.error()["data"], &|name, value| {
            let is_it = key.map_or(REMAINING_KEYS.contains(&name), |key| plain(key) == name);
            number(value).filter(|_| is_it)
        })
    }

    /// The wait that `Retry-After` names, as seconds or as a date.
    pub fn wait_in_header(&self) -> Option<Duration> {
        let header = self.header("retry-after")?;
        let until_date = || {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
            Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64().max(0.0))
        };
        Duration::try_from_secs_f64(header.parse().ok().or_else(until_date)?).ok()
    }

    /// The wait that an `isError` result names: as a member, in JSON text, or in words such as "retry in 3 seconds".
    pub fn wait_in_result(&self, key: Option<&str>) -> Option<Duration> {
        let words = self.is_tool_error().then(|| self.refusal_words())?;
        let spelled = || wait_in(&serde_json::from_str(words).ok()?, key);
        wait_in(self.result(), key).or_else(spelled).or_else(|| wait_in_words(words))
    }

    fn refusal_words(&self) -> &str {
        self.error()["message"].as_str().or(self.result()["content"][0]["text"].as_str()).unwrap_or_default()
    }
}

fn wait_in(data: &Value, key: Option<&str>) -> Option<Duration> {
    find_member(data, &|name, value| {
        let per_second = match key {
            Some(key) if plain(key) != name => None,
            Some(_) => UNITS.iter().rfind(|(unit, _)| name.ends_with(unit)).map(|(_, per_second)| *per_second),
            None => WAIT_KEYS.iter().find_map(|key| per_second(name.strip_prefix(key)?)),
        };
        Duration::try_from_secs_f64(number(value)? / per_second?).ok()
    })
}

fn wait_in_words(words: &str) -> Option<Duration> {
    let words = words.to_ascii_lowercase();
    ["retry after ", "retry in ", "again in ", "again after ", "wait "].iter().find_map(|lead| {
        let (_, rest) = words.split_once(lead)?;
        let (figure, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let unit = rest.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next()?;
        Duration::try_from_secs_f64(figure.parse::<f64>().ok()? / per_second(unit)?).ok()
    })
}

fn per_second(unit: &str) -> Option<f64> {
    UNITS.iter().find(|(name, _)| *name == unit).map(|(_, per_second)| *per_second)
}

/// The first member, at any depth of objects, that `read` accepts. It is given each name in its plain form.
fn find_member<T>(object: &Value, read: &dyn Fn(&str, &Value) -> Option<T>) -> Option<T> {
    object.as_object()?.iter().find_map(|(name, value)| read(&plain(name), value).or_else(|| find_member(value, read)))
}

fn plain(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '-'], "")
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wait_is_read_in_its_common_spellings_and_units() {
        let half = Some(Duration::from_millis(500));
        assert_eq!(wait_in(&json!({"retryAfter": 0.5}), None), half);
        assert_eq!(wait_in(&json!({"limit": {"retry_after_ms": "500"}}), None), half);
        assert_eq!(wait_in(&json!({"wait_seconds": 0.5}), None), half);
        assert_eq!(wait_in(&json!({"cool_off_ms": 500, "wait": 9}), Some("cool_off_ms")), half);
        assert_eq!(wait_in_words("Slow down. Try again in 0.5 seconds."), half);
        assert_eq!(wait_in_words("Retry after 500ms"), half);
    }

    #[test]
    fn what_is_no_wait_is_not_taken_for_one() {
        assert_eq!(wait_in(&json!({"waiting_orders": 3, "retry_after": -1, "retry_in": 1e300}), None), None);
        assert_eq!(wait_in_words("Please wait for 3 approvals, or retry in 2 days"), None);
    }
}
