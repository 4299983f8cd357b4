//! Recognising a rate limit's refusal, and the wait that it names.

use std::time::Duration;

use serde_json::Value;

/// A refusal says so at its start; further on may be an echo of the input.
const TELLING_BYTES: usize = 160;

/// What says by itself that a request was turned away, with `_` and `-` read as spaces.
const PHRASES: &[&str] = &["rate limited", "ratelimited", "too many requests", "too many calls", "throttled"];
/// A tool may be about these, so they count only beside a word of `SPENT`, or where nothing else is said.
const LIMITS: &[&str] = &["rate limit", "ratelimit", "request limit", "quota"];
const SPENT: &[&str] = &[
    "exceed",
    "exhausted",
    "limit reached",
    "reached the",
    "reached your",
    "limit hit",
    "hit the",
    "hit a",
    "hit your",
    "over the",
    "over your",
    "used up",
    "retry",
    "try again",
    "slow down",
    "please wait",
    "429",
    "limit error",
    " per ",
];
/// What shows an error to be about something else.
const OTHER_CAUSES: &[&str] =
    &["no such", "not found", "unknown", "invalid", "does not exist", "must be", "must not", "disk quota", "storage"];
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

/// The `result` and `error` of a response, either of which may turn a request down.
#[derive(Debug, Clone, Copy)]
pub struct Refusal<'a> {
    pub result: &'a Value,
    pub error: &'a Value,
}

impl<'a> Refusal<'a> {
    /// Whether it has the code 429, or says that a rate limit is its cause, or its data names a wait and a quota.
    pub fn is_rate_limit(&self) -> bool {
        self.error["code"] == 429
            || blames_a_limit(&self.words()[..self.words().floor_char_boundary(TELLING_BYTES)])
            || (self.wait_in_data(None).is_some() && self.remaining_in_data(None).is_some())
    }

    /// The wait that `error.data` names, under `key` or a common spelling.
    pub fn wait_in_data(&self, key: Option<&str>) -> Option<Duration> {
        wait_in(&self.error["data"], key)
    }

    /// The quota that `error.data` says is left, under `key` or a common spelling.
    pub fn remaining_in_data(&self, key: Option<&str>) -> Option<f64> {
        find_member(&self.error["data"], &|name, value| {
            let is_it = key.map_or(REMAINING_KEYS.contains(&name), |key| plain(key) == name);
            number(value).filter(|_| is_it)
        })
    }

    /// The wait that an `isError` result names: as a member, in JSON text, or in words such as "retry in 3 seconds".
    pub fn wait_in_result(&self, key: Option<&str>) -> Option<Duration> {
        let words = (self.result["isError"] == true).then(|| self.words())?;
        let spelled = || wait_in(&serde_json::from_str(words).ok()?, key);
        wait_in(self.result, key).or_else(spelled).or_else(|| wait_in_words(words))
    }

    /// The error's message, or the result's first text.
    pub fn words(&self) -> &'a str {
        self.error["message"].as_str().or(self.result["content"][0]["text"].as_str()).unwrap_or_default()
    }
}

fn blames_a_limit(words: &str) -> bool {
    let words = words.to_ascii_lowercase().replace(['_', '-'], " ");
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let is_all_it_says =
        || words.rsplit(':').next().is_some_and(|end| end.trim_matches([' ', '.', '!', '"', '}']) == LIMITS[0]);
    (has(PHRASES) || (has(LIMITS) && (has(SPENT) || is_all_it_says()))) && !has(OTHER_CAUSES)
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
    fn words_about_a_limit_are_no_refusal_by_it() {
        let refusals = [
            "Rate limit exceeded. Try again in 1 second.",
            "RATE_LIMITED",
            "Error: rate limit",
            "Daily quota exceeded",
        ];
        assert!(refusals.into_iter().all(blames_a_limit));
        let errors = [
            "no such rate limit policy",
            "Cannot delete the rate-limit rule",
            "Unknown state: throttled",
            "Disk quota exceeded",
        ];
        assert!(!errors.into_iter().any(blames_a_limit));
    }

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
