//! Tells a leak from warm-up. A leak costs the same for each call to the end, while warm-up slows down.

use std::time::Instant;

use mcpgrill_core::check::{Stop, Verdict};

use crate::Level;
use crate::usage::Tree;

/// The calls are cut into so many equal parts. The first is taken for warm-up.
const PARTS: u64 = 5;
const FEWEST_READINGS: usize = 8;
const FEWEST_CALLS: u64 = 100;
/// No part of a leak gains less than this share of the mean.
const STEADINESS: f64 = 0.5;
/// A leak gains at least this much for each call, and in all.
const LEAST_FOR_A_CALL: f64 = 1024.0;
const LEAST_GROWTH: f64 = 8.0 * MIB;
/// A healthy heap that is collected lazily can gain this much, and just as steadily, before it levels off.
const LAZY_HEAP: f64 = 128.0 * MIB;
const MIB: f64 = 1024.0 * 1024.0;

/// A launched server at one moment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reading {
    pub at: Instant,
    pub tree: Tree,
    /// All that were sent so far.
    pub calls: u64,
    pub level: Level,
}

pub(super) fn levels_off(readings: &[Reading]) -> Verdict {
    // More load takes more memory rightly, so only what follows the last rise counts.
    let rate = |reading: &Reading| reading.level.rate.unwrap_or(f64::INFINITY);
    let is_rise = |pair: &[Reading]| pair[1].level.sessions > pair[0].level.sessions || rate(&pair[1]) > rate(&pair[0]);
    let start = readings.windows(2).rposition(is_rise).map_or(0, |rise| rise + 1);
    let points: Vec<_> = readings[start..].iter().map(|at| (at.calls, at.tree.usage.memory_bytes)).collect();
    judge(&points, readings.iter().any(|reading| reading.tree.collects_lazily))
}

/// `points` are the calls so far, and the memory then.
fn judge(points: &[(u64, u64)], collects_lazily: bool) -> Verdict {
    let (first, last) = (points.first().map_or(0, |point| point.0), points.last().map_or(0, |point| point.0));
    if points.len() < FEWEST_READINGS || last - first < FEWEST_CALLS {
        return Err(Stop::untested("hold the load steady for at least 8 s and 100 calls"));
    }
    let floors: Vec<_> = (1..=PARTS).map(|part| floor_from(points, first + (last - first) * part / PARTS)).collect();
    let (bytes, calls) = (floors[floors.len() - 1] - floors[0], (last - first) * (PARTS - 1) / PARTS);
    let is_steady = floors.windows(2).all(|pair| pair[1] - pair[0] >= STEADINESS * bytes / (PARTS - 1) as f64);
    if !is_steady || bytes < LEAST_GROWTH.max(LEAST_FOR_A_CALL * calls as f64) {
        return Ok(());
    }
    let (mib, kib_each) = (bytes / MIB, bytes / calls as f64 / 1024.0);
    let found = format!("memory grew steadily, by {mib:.0} MiB in the last {calls} calls: {kib_each:.1} KiB for each");
    if collects_lazily && bytes < LAZY_HEAP {
        return Err(Stop::untested(format!("{found}; so does a garbage-collected heap at first, so run for longer")));
    }
    Err(Stop::fail("memory levels off after warm-up", found))
}

/// The least memory at or after `calls`. What a collector gave back later was never kept.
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

    /// The verdict on twenty readings of 100 calls each, with `mib` giving the growth at each.
    fn verdict(collects_lazily: bool, mib: fn(u64) -> u64) -> &'static str {
        let points: Vec<_> = (1..=20).map(|second| (100 * second, (60 + mib(second)) << 20)).collect();
        match judge(&points, collects_lazily) {
            Ok(()) => "pass",
            Err(Stop::Fail(_)) => "fail",
            Err(_) => "untested",
        }
    }

    #[test]
    fn only_steady_growth_to_the_end_is_a_leak() {
        assert_eq!(verdict(false, |second| 2 * second), "fail");
        assert_eq!(verdict(false, |second| 4 * second + 3 * (second % 3)), "fail");
        assert_eq!(verdict(false, |second| 20 * second.min(14)), "pass");
        assert_eq!(verdict(false, |second| if second < 12 { 0 } else { 200 }), "pass");
        assert_eq!(verdict(false, |second| 20 * (second % 7)), "pass");
        assert_eq!(verdict(false, |second| second / 4), "pass");
    }

    #[test]
    fn a_lazy_heap_must_grow_further_to_be_a_leak() {
        assert_eq!(verdict(true, |second| 2 * second), "untested");
        assert_eq!(verdict(true, |second| 10 * second), "fail");
    }
}
