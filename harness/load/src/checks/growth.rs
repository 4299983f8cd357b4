//! Tells a leak from warm-up. A leak costs the same for each call to the end, while warm-up slows down.

use std::time::Instant;

use mcpgrill_core::check::Stop;

use crate::Level;
use crate::usage::Tree;

/// The calls are cut into so many equal parts. The first is taken for warm-up.
const PARTS: u64 = 5;
const FEWEST_READINGS: usize = 8;
const FEWEST_CALLS: u64 = 100;
/// No part of a leak gains less than this share of the mean.
const STEADINESS: f64 = 0.5;
/// A plain leak of memory gains at least this much for each call, and in all.
const PLAIN_LEAK: (f64, f64) = (1024.0, 8.0 * MIB);
/// A slow one gains less, and so must be steadier and last longer to be told from a heap that is settling.
const SLOW_LEAK: (f64, f64) = (32.0, MIB);
const SLOW_STEADINESS: f64 = 0.7;
const SLOW_READINGS: usize = 15;
/// A healthy heap that is collected lazily can gain this much, and just as steadily, before it levels off.
pub(super) const LAZY_HEAP: f64 = 128.0 * MIB;
/// The fewest files, threads or processes that make a leak. A pool may add some dozens, and some for each session.
const FEWEST_LEAKED: f64 = 16.0;
const LARGEST_POOL: usize = 64;
/// Under another load, growth goes on if it keeps this share of its pace.
const SAME_PACE: f64 = 0.7;
pub(super) const MIB: f64 = 1024.0 * 1024.0;

/// A watched server at one moment, with the calls and sessions so far.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reading {
    pub at: Instant,
    pub tree: Tree,
    pub calls: u64,
    pub sessions: u64,
    pub abandoned: u64,
    pub level: Level,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Resource {
    Memory,
    #[strum(to_string = "open files")]
    Files,
    Threads,
    Processes,
}

/// A steady gain, and what happened meanwhile.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Growth {
    pub resource: Resource,
    pub amount: f64,
    /// It is too small to be sure of.
    pub is_slow: bool,
    pub collects_lazily: bool,
    pub level: Level,
    pub seconds: f64,
    pub calls: f64,
    pub sessions: f64,
    pub abandoned: f64,
}

impl Resource {
    pub const ALL: [Self; 4] = [Self::Memory, Self::Files, Self::Threads, Self::Processes];

    fn points(self, readings: &[Reading]) -> Vec<(u64, u64)> {
        let amount = |Tree { usage, .. }: Tree| match self {
            Self::Memory => usage.memory_bytes,
            Self::Files => usage.open_files,
            Self::Threads => usage.threads,
            Self::Processes => usage.processes,
        };
        readings.iter().map(|reading| (reading.calls, amount(reading.tree))).collect()
    }
}

impl Growth {
    /// The first that is worth an experiment.
    pub fn any_in(readings: &[Reading]) -> Option<Self> {
        let all = Resource::ALL.into_iter().filter_map(|resource| Self::of(resource, readings).ok().flatten());
        all.filter(|growth| !growth.may_be_garbage()).min_by_key(|growth| growth.is_slow)
    }

    /// `None` if `resource` levels off.
    pub(super) fn of(resource: Resource, readings: &[Reading]) -> Result<Option<Self>, Stop> {
        // More load takes more rightly, so only what follows the last rise counts.
        let rate = |reading: &Reading| reading.level.rate.unwrap_or(f64::INFINITY);
        let is_rise =
            |pair: &[Reading]| pair[1].level.sessions > pair[0].level.sessions || rate(&pair[1]) > rate(&pair[0]);
        let steady = &readings[readings.windows(2).rposition(is_rise).map_or(0, |rise| rise + 1)..];
        let (Some((first, last)), true) = (steady.first().zip(steady.last()), steady.len() >= FEWEST_READINGS) else {
            return Err(too_short());
        };
        if last.calls - first.calls < FEWEST_CALLS {
            return Err(too_short());
        }
        let after_warm_up = |whole: f64| whole * (PARTS - 1) as f64 / PARTS as f64;
        let since = |count: fn(&Reading) -> u64| after_warm_up((count(last) - count(first)) as f64);
        let ((amount, steadiness), calls) = (gain(&resource.points(steady)), since(|reading| reading.calls));
        let reaches = |(each, in_all): (f64, f64)| amount >= in_all.max(each * calls);
        let is_slow = match resource {
            _ if steadiness < STEADINESS => return Ok(None),
            Resource::Memory if reaches(PLAIN_LEAK) => false,
            Resource::Memory
                if reaches(SLOW_LEAK) && steadiness >= SLOW_STEADINESS && steady.len() >= SLOW_READINGS =>
            {
                true
            }
            _ if resource == Resource::Memory || amount < FEWEST_LEAKED => return Ok(None),
            _ => amount < (LARGEST_POOL + 2 * first.level.sessions.min(last.sessions as usize)) as f64,
        };
        Ok(Some(Self {
            resource,
            amount,
            is_slow,
            collects_lazily: resource == Resource::Memory
                && readings.iter().any(|reading| reading.tree.collects_lazily),
            level: first.level,
            seconds: after_warm_up((last.at - first.at).as_secs_f64()),
            calls,
            sessions: since(|reading| reading.sessions),
            abandoned: since(|reading| reading.abandoned),
        }))
    }

    pub(super) fn may_be_garbage(&self) -> bool {
        self.collects_lazily && self.amount < LAZY_HEAP
    }

    /// Whether it kept its pace during `control`. `None` if that was too short to tell.
    pub fn goes_on_in(&self, control: &[Reading]) -> Option<bool> {
        let [first, .., before_last, last] = self.resource.points(control)[..] else { return None };
        // What a collector gave back by the last reading was never kept.
        let (gained, calls) = (before_last.1.min(last.1) as f64 - first.1 as f64, (before_last.0 - first.0) as f64);
        (calls > 0.0).then(|| gained / calls >= SAME_PACE * self.amount / self.calls)
    }
}

fn too_short() -> Stop {
    Stop::untested("hold the load steady for at least 8 s and 100 calls")
}

/// The gain after warm-up, and that of its weakest part as a share of the mean. `points` are the calls so far, and
/// the amount then.
fn gain(points: &[(u64, u64)]) -> (f64, f64) {
    let (first, last) = (points.first().map_or(0, |point| point.0), points.last().map_or(0, |point| point.0));
    let floors: Vec<_> = (1..=PARTS).map(|part| floor_from(points, first + (last - first) * part / PARTS)).collect();
    let amount = floors[floors.len() - 1] - floors[0];
    let weakest = floors.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min);
    (amount, if amount > 0.0 { weakest * (PARTS - 1) as f64 / amount } else { 0.0 })
}

/// The least amount at or after `calls`. What a collector gave back later was never kept.
fn floor_from(points: &[(u64, u64)], calls: u64) -> f64 {
    let (before, after) = points.split_at(points.partition_point(|point| point.0 < calls));
    let between = before.last().zip(after.first()).map(|(&(from, low), &(to, high))| {
        low as f64 + (high as f64 - low as f64) * (calls - from) as f64 / (to - from) as f64
    });
    after.iter().map(|point| point.1 as f64).chain(between).fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What twenty readings of 100 calls each show, with `kib` giving the growth at each.
    fn verdict(collects_lazily: bool, kib: fn(u64) -> u64) -> &'static str {
        let reading = |second| {
            let mut tree = Tree { collects_lazily, ..Tree::default() };
            tree.usage.memory_bytes = (60_000 + kib(second)) << 10;
            Reading {
                at: Instant::now(),
                tree,
                calls: 100 * second,
                sessions: 1,
                abandoned: 0,
                level: Level::paused(1),
            }
        };
        match Growth::of(Resource::Memory, &Vec::from_iter((1..=20).map(reading))).unwrap() {
            None => "level",
            Some(growth) if growth.may_be_garbage() => "garbage",
            Some(growth) if growth.is_slow => "slow",
            Some(_) => "leak",
        }
    }

    #[test]
    fn only_steady_growth_to_the_end_is_a_leak() {
        assert_eq!(verdict(false, |second| 2000 * second), "leak");
        assert_eq!(verdict(false, |second| 4000 * second + 3000 * (second % 3)), "leak");
        assert_eq!(verdict(false, |second| 20_000 * second.min(14)), "level");
        assert_eq!(verdict(false, |second| if second < 12 { 0 } else { 200_000 }), "level");
        assert_eq!(verdict(false, |second| 20_000 * (second % 7)), "level");
    }

    #[test]
    fn a_slow_leak_must_not_slow_down() {
        assert_eq!(verdict(false, |second| 80 * second), "slow");
        assert_eq!(verdict(false, |second| (1500.0 * (second as f64).ln()) as u64), "level");
        assert_eq!(verdict(false, |second| 10 * second), "level");
    }

    #[test]
    fn a_lazy_heap_must_grow_further_to_be_a_leak() {
        assert_eq!(verdict(true, |second| 2000 * second), "garbage");
        assert_eq!(verdict(true, |second| 10_000 * second), "leak");
    }
}
