//! Seeing through one tool what a call to another changed.

use std::sync::LazyLock;
use std::time::Instant;

use mcpgrill_protocol::words;
use regex::Regex;

use super::survey::{Surveyed, call};
use crate::content::pattern;
use crate::prelude::*;

const MOST_OBSERVERS: usize = 6;
/// Slower tools are left out, since each is called many times.
const QUICK: Duration = Duration::from_millis(200);
/// How often a change must follow a call.
const REPEATS: usize = 3;
/// A record of what the server did grows with every call, and rightly.
const BOOKKEEPING: &str = "stat statistic metric usage log history audit health status cache recent request call session \
                           export job activity event trace debug diagnostic quota time random info";

static CLOCKS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\d{4}-\d\d-\d\d[T ][\d:.]+|\d\d:\d\d:\d\d|\b1\d{9,12}\b|\d+\.\d+|\d+ ?ms\b"));

/// What an observer showed before and after a call, and went on showing while nothing was called.
#[derive(Debug)]
pub(super) struct Effect {
    pub before: Reply,
    pub cause: Reply,
    pub after: Reply,
}

pub(super) fn is_quick_and_works(tool: &Surveyed) -> bool {
    tool.base().worked() && tool.quickest() < QUICK
}

/// The tools that show the server's data, lists first. One that takes free text may only repeat it.
pub(super) fn observers(tools: &[Surveyed]) -> Vec<&Surveyed> {
    let shows = |tool: &&Surveyed| {
        tool.reads() && !tool.base().variant.call.is_marked() && !words::has_any(tool.name(), BOOKKEEPING)
    };
    let mut observers: Vec<_> = tools.iter().filter(|tool| is_quick_and_works(tool)).filter(shows).collect();
    observers.sort_by_key(|tool| (!words::has_any(tool.name(), "list all count"), tool.name()));
    observers.truncate(MOST_OBSERVERS);
    observers
}

pub(super) async fn look(session: &Session, observer: &Surveyed) -> Reply {
    call(session, observer.base().variant.params()).await
}

fn without_clocks(reply: &Reply) -> String {
    let shown = json!([reply.result()["content"], reply.result()["structuredContent"]]);
    CLOCKS.replace_all(&shown.to_string(), "").into_owned()
}

/// Whether two answers hold the same, in any order and at any time.
pub(super) fn is_same(one: &Reply, other: &Reply) -> bool {
    let sorted = |reply| {
        let text = without_clocks(reply);
        let mut words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect();
        words.retain(|word| !word.is_empty());
        words.sort_unstable();
        words
    };
    sorted(one) == sorted(other)
}

impl Effect {
    /// Makes the call of `params` once, and gives its effect, if it had one that `observer` shows.
    pub async fn of(session: &Session, observer: &Surveyed, params: &Value) -> Option<Self> {
        let before = Some(look(session, observer).await).filter(Reply::is_success)?;
        let started = Instant::now();
        let cause = call(session, params.clone()).await;
        let after =
            Some(look(session, observer).await).filter(|after| after.is_success() && !is_same(&before, after))?;
        // The control: for as long again, twice, nothing is called and nothing changes.
        let pause = started.elapsed();
        for _ in 0..2 {
            tokio::time::sleep(pause).await;
            if !is_same(&after, &look(session, observer).await) {
                return None;
            }
        }
        Some(Self { before, cause, after })
    }

    /// Whether further calls each have an effect too.
    pub async fn repeats(session: &Session, observer: &Surveyed, params: &Value) -> bool {
        for _ in 1..REPEATS {
            if Self::of(session, observer, params).await.is_none() {
                return false;
            }
        }
        true
    }

    /// Whether all that changed is that numbers grew, as counts of views and versions do.
    pub fn is_a_count(&self) -> bool {
        let (before, after) = (without_clocks(&self.before), without_clocks(&self.after));
        let [before, after] = [&before, &after].map(|text| Vec::from_iter(text.split(|c: char| !c.is_alphanumeric())));
        let has_grown = |(old, new): (&&str, &&str)| match (old.parse::<u64>(), new.parse::<u64>()) {
            (Ok(old), Ok(new)) => old <= new,
            _ => old == new,
        };
        before.len() == after.len() && before.iter().zip(&after).all(has_grown)
    }

    pub fn failure(&self, expected: &str, found: String) -> Verdict {
        Err(Stop::fail(expected, found).showing(&self.before).showing(&self.cause).showing(&self.after))
    }
}
